"""A training run that can stop anywhere, be saved, and go on to the very same result."""

import math
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from epochal.engine import Examples, Network, Stem, score_of
from epochal.errors import Diverged, Invalid
from epochal.learning.training.checkpoint import Progress, dump_checkpoint, restore_checkpoint
from epochal.learning.training.folds import Folds
from epochal.learning.training.learner import Distort, Learner, subset
from epochal.learning.training.stopping import BLOW_UP, diverged, stops_early, ties
from epochal.specs.job import JobSpec, is_better

SLICE_SECONDS = 0.05
"""About the longest stretch between looks at the clock."""


class EpochResult(NamedTuple):
    epoch: int
    train_loss: float
    val_loss: float | None
    val_score: float | None
    seconds: float


class Best(NamedTuple):
    epoch: int
    network: Network
    val_loss: float | None
    val_score: float | None


class Run:
    """The networks of one setting, trained epoch by epoch and scored together.

    With `folds` there is a learner for each, and they keep in step. So one epoch is chosen for
    all, by every row's out-of-fold prediction, where each fold's own choice would flatter it.

    `start` gives the first weights, and competes as epoch 0. `distort(epoch, member)` gives the
    training rows of an epoch, counted from 1. The score is of what `serve` makes of the validation
    rows' outputs, and an RMSE is reported times `target_scale`.
    `last_epoch` ends the run before its schedule does. Convolutions need the rows' `shape`.
    """

    def __init__(
        self,
        spec: JobSpec,
        train: Examples,
        validation: Examples | None,
        outputs: int,
        *,
        shape: Sequence[int] = (),
        folds: Folds | None = None,
        start: Network | None = None,
        checkpoint: bytes | None = None,
        distort: Distort | None = None,
        serve: Callable[[np.ndarray], np.ndarray] | None = None,
        target_scale: float = 1.0,
        last_epoch: int | None = None,
    ) -> None:
        model = spec.model
        if model.output == "linear" and model.loss == "cross_entropy":
            raise Invalid("a linear output needs the loss squared_error.", "model.loss")
        self._spec, self._serve = spec, serve
        self._last_epoch = last_epoch or spec.training.epochs
        self._score_scale = float(target_scale) if spec.metric == "rmse" else 1.0
        self._stem = Stem.of(model.convolutions, shape)
        self._threads = 1
        self._pool: ThreadPoolExecutor | None = None
        self._targets = validation.targets if validation else train.targets[:0]
        self._order: np.ndarray | None = None
        """Puts the folds' outputs back in the order of their rows."""
        if folds:
            self._learners = self._bag(train, validation, outputs, folds, distort)
        else:
            self._learners = [Learner(spec, train, validation, outputs, self._stem, distort)]
        self._network = self._learners[0].network
        self._best_parameters = np.concatenate([it.network.parameters for it in self._learners])
        self._best: Best | None = None
        self._failure: Diverged | None = None
        self._arrays = {"best": self._best_parameters}
        for fold, learner in enumerate(self._learners):
            state = learner.trainer.state._asdict()
            self._arrays |= {f"{name}.{fold}" if fold else name: state[name] for name in state}
        if checkpoint is None:
            self._at = Progress(places=[learner.at for learner in self._learners])
            self._set_out(start)
        else:
            self._at = restore_checkpoint(checkpoint, self._arrays)
            for learner, place in zip(self._learners, self._at.places, strict=True):
                learner.at = place

    @property
    def finished(self) -> bool:
        return self._at.finished

    @property
    def epoch(self) -> int:
        """Epochs completed."""
        return self._at.epoch

    @property
    def position(self) -> float:
        """Epochs done, to the last whole batch. An epoch is not done until it is scored."""
        within = min(learner.share for learner in self._learners)
        return min(self.epoch + within, math.nextafter(self.epoch + 1, 0))

    @property
    def progress(self) -> float:
        return 1.0 if self.finished else self.position / self._last_epoch

    @property
    def seconds(self) -> float:
        """Time spent in `advance`, before any resume too."""
        return self._at.seconds

    @property
    def best_epoch(self) -> int | None:
        return self._at.best_epoch

    @property
    def best(self) -> Best | None:
        at = self._at
        if self._best is None and at.best_epoch is not None:
            network = self._network.like(self._best_parameters)
            self._best = Best(at.best_epoch, network, at.best_loss, at.best_score)
        return self._best

    def checkpoint(self) -> bytes:
        return dump_checkpoint(self._at, self._arrays)

    def advance(self, seconds: float, until: float = math.inf) -> list[EpochResult]:
        """Train for about this long, or to the `position` `until`; return the epochs completed.

        If the run diverges after completing some, the next call raises the error.
        """
        at, results = self._at, []
        now = time.perf_counter()
        deadline = now + seconds
        while not (at.finished or self._failure) and (
            until > at.epoch + 1 or self.position < until
        ):
            complete = self._work(min(deadline - now, SLICE_SECONDS), until)
            before, now = now, time.perf_counter()
            at.seconds += now - before
            try:
                if complete:
                    results.append(self._end_epoch())
                elif not math.isfinite(sum(learner.train_loss for learner in self._learners)):
                    raise self._diverged()
            except Diverged as error:
                self._failure = error
            if now >= deadline:
                break
        if self._failure and not results:
            raise self._failure
        return results

    def score(self) -> float | None:
        """The validation score of the weights as they are now."""
        return self._score()[1]

    def stop(self) -> None:
        """End the run now. If no epoch was completed, the weights so far are its best."""
        at = self._at
        if at.epoch == 0 and (
            any(it.member or it.row for it in at.places) or at.best_epoch is None
        ):
            self._consider(*self._score())
        at.finished = True

    def _bag(
        self,
        train: Examples,
        validation: Examples | None,
        outputs: int,
        folds: Folds,
        distort: Distort | None,
    ) -> list[Learner]:
        spec, sides, learners = self._spec, [*folds.sides()], []
        # A thread to a fold needs no waiting within a batch.
        self._threads = min(spec.training.threads, folds.number)
        if self._threads > 1:
            self._pool = ThreadPoolExecutor(self._threads, "epochal-fold")
        training = spec.training.model_copy(update={"threads": 1})
        if folds.judge:
            self._targets = train.targets[folds.held]
            self._order = np.argsort(np.concatenate([left_out for _, left_out in sides]))
        for fold, (learned, left_out) in enumerate(sides):
            seed = int(np.random.SeedSequence([spec.seed, fold]).generate_state(1)[0])
            own = spec.model_copy(update={"training": training, "seed": seed})
            judges = subset(train, left_out) if folds.judge and len(left_out) else validation
            gains = None if folds.gains is None else folds.gains[fold]
            rows, distorted = subset(train, learned), distort and _only(learned, distort)
            learners.append(Learner(own, rows, judges, outputs, self._stem, distorted, gains))
        return learners

    def _set_out(self, start: Network | None) -> None:
        learners, members = self._learners, len(self._best_parameters)
        if start and (start.stem, start.widths, start.members) != (
            self._stem,
            self._network.widths,
            members,
        ):
            raise Invalid("that model's layers differ from this job's.", "init_from")
        starts = np.split(start.parameters, len(learners)) if start else [None] * len(learners)
        self._at.untrained_loss = max(0.01, *map(Learner.set_out, learners, starts))
        if start:
            self._consider(*self._score())
            self._at.checked_score = self._at.best_score

    def _work(self, seconds: float, until: float) -> bool:
        """Train or score for about this long. Returns whether the epoch's work is complete."""
        epoch, goal = self.epoch, until - self.epoch
        due = [it for it in self._learners if not it.complete and (goal >= 1 or it.share < goal)]
        # Rounding may leave the position short of `until` although every share has reached it.
        due = due or [it for it in self._learners if not it.complete]
        seconds /= -(-len(due) // self._threads)
        spread = self._pool.map if self._pool else map
        list(spread(lambda learner: learner.work(epoch, seconds, goal), due))
        return all(learner.complete for learner in self._learners)

    def _score(self) -> tuple[float | None, float | None]:
        for learner in self._learners:
            learner.mark_all()
        return self._totals()

    def _totals(self) -> tuple[float | None, float | None]:
        if not (scorers := [learner.scorer for learner in self._learners if learner.scorer]):
            return None, None
        rows = sum(scorer.count for scorer in scorers)
        loss = score = sum(scorer.loss() * (scorer.count / rows) for scorer in scorers)
        if math.isfinite(loss):
            each = [scorer.outputs for scorer in scorers]
            if self._order is None:
                outputs = sum(each[1:], each[0]) / len(each) if each[1:] else each[0]
            else:
                outputs = np.concatenate(each)[self._order]
            served = self._serve(outputs) if self._serve else outputs
            score = score_of(self._spec.metric, served, self._targets)
        if not math.isfinite(loss + score):
            raise self._diverged()
        return loss, score * self._score_scale

    def _end_epoch(self) -> EpochResult:
        at, losses = self._at, [learner.train_loss for learner in self._learners]
        if not all(loss <= BLOW_UP * at.untrained_loss for loss in losses):
            raise self._diverged()
        train_loss, (val_loss, val_score) = sum(losses) / len(losses), self._totals()
        self._consider(val_loss, val_score, at.epoch + 1)
        at.epoch += 1
        for learner in self._learners:
            learner.end_epoch()
        at.finished = at.epoch >= self._last_epoch or (
            val_score is not None and stops_early(self._spec, at, val_score)
        )
        seconds, at.epoch_began = at.seconds - at.epoch_began, at.seconds
        return EpochResult(at.epoch, train_loss, val_loss, val_score, seconds)

    def _consider(self, loss: float | None, score: float | None, epoch: int = 0) -> None:
        """Keep the weights as they are now, unless the best so far is better."""
        at, metric = self._at, self._spec.metric
        parameters = [learner.trainer.scored_parameters for learner in self._learners]
        if score is None:
            if not all(np.isfinite(each).all() for each in parameters):
                raise self._diverged()
        elif at.top_score is None or is_better(metric, score, at.top_score):
            at.improved_epoch, at.top_score = epoch, score
        elif not ties(self._spec, score, at.top_score, len(self._targets)):
            return
        rooms = np.split(self._best_parameters, len(self._learners))
        for learner, room in zip(self._learners, rooms, strict=True):
            learner.copy_weights(room)
        at.best_epoch, at.best_loss, at.best_score, self._best = epoch, loss, score, None

    def _diverged(self) -> Diverged:
        return diverged(self._spec.training, self._at.epoch + 1)


def _only(rows: np.ndarray, distort: Distort) -> Distort:
    return lambda epoch, member: distort(epoch, member).take(rows)
