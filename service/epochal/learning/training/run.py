"""A training run that can stop anywhere, be saved, and go on to the very same result."""

import math
import time
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from epochal.engine import Examples, Network, Rows, Scorer, Trainer
from epochal.errors import Diverged, Invalid
from epochal.learning.training.checkpoint import Progress, dump_checkpoint, restore_checkpoint
from epochal.learning.training.stopping import BLOW_UP, diverged, stops_early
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
    """In each epoch, every member in turn passes over the training rows; then they are scored.

    `start` gives the first weights, and competes as epoch 0. `distort(epoch, member)` gives the
    training rows of an epoch, counted from 1. The score is of what `serve` makes of the validation
    rows' outputs, and an RMSE is reported times `target_scale`.
    `last_epoch` ends the run before its schedule does.
    """

    def __init__(
        self,
        spec: JobSpec,
        train: Examples,
        validation: Examples | None,
        outputs: int,
        *,
        start: Network | None = None,
        checkpoint: bytes | None = None,
        distort: Callable[[int, int], Rows] | None = None,
        serve: Callable[[np.ndarray], np.ndarray] | None = None,
        target_scale: float = 1.0,
        last_epoch: int | None = None,
    ) -> None:
        model = spec.model
        if model.output == "linear" and model.loss == "cross_entropy":
            raise Invalid("a linear output needs the loss squared_error.", "model.loss")
        self._spec, self._rows, self._distort, self._serve = spec, train.rows, distort, serve
        self._last_epoch = last_epoch or spec.training.epochs
        self._count, self._members = len(train.rows), model.ensemble
        self._score_scale = float(target_scale) if spec.metric == "rmse" else 1.0
        widths = (train.rows.width, *model.hidden, outputs)
        self._network = network = Network.untrained(
            widths, model.activation, model.output, model.init, model.ensemble, spec.seed
        )
        self._trainer = Trainer(network, train, model, spec.training, spec.seed)
        self._scorer = self._scorer_of(validation) if validation and len(validation.rows) else None
        self._best_parameters = np.zeros_like(network.parameters)
        self._best: Best | None = None
        self._failure: Diverged | None = None
        self._begun = False
        self._scored_rows = 0
        # Guessed low at first, then measured.
        self._rows_per_second = 1e9 / network.parameters.size
        self._arrays = {**self._trainer.state._asdict(), "best": self._best_parameters}
        if checkpoint is None:
            self._at = Progress()
            self._set_out(train, start)
        else:
            self._at = restore_checkpoint(checkpoint, self._arrays)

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
        at = self._at
        rows = at.row - at.row % self._trainer.batch
        within = (at.member + rows / self._count) / self._members
        return min(at.epoch + within, math.nextafter(at.epoch + 1, 0))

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
        at, like = self._at, self._network
        if self._best is None and at.best_epoch is not None:
            network = Network(like.widths, like.activation, like.output, self._best_parameters)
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
                elif not math.isfinite(self._trainer.state.loss[0]):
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
        return self._score(self._trainer.scored_parameters)[1]

    def stop(self) -> None:
        """End the run now. If no epoch was completed, the weights so far are its best."""
        if self._at.epoch == 0 and (self._at.member or self._at.row or self._at.best_epoch is None):
            parameters = self._trainer.scored_parameters
            self._consider(parameters, *self._score(parameters))
        self._at.finished = True

    def _scorer_of(self, examples: Examples) -> Scorer:
        spec = self._spec
        return Scorer(self._network, examples, spec.model, spec.training, spec.metric)

    def _set_out(self, train: Examples, start: Network | None) -> None:
        parameters, count = self._network.parameters, self._count
        chosen = np.arange(0, count, -(-count // 256))
        rows, targets = train.rows.take(chosen), train.targets[chosen]
        sample = self._scorer_of(Examples(rows, targets, logarithmic=train.logarithmic))
        sample.mark(parameters, 0, sample.count)
        self._at.untrained_loss = max(0.01, sample.loss())
        if start is not None:
            if (start.widths, start.members) != (self._network.widths, self._members):
                raise Invalid("that model's layers differ from this job's.", "init_from")
            parameters[:] = start.parameters
            sample.mark(parameters, 0, sample.count)
            self._at.untrained_loss = max(self._at.untrained_loss, sample.loss())
            self._consider(parameters, *self._score(parameters))
            self._at.checked_score = self._at.best_score
        self._trainer.scored_parameters[:] = parameters

    def _work(self, seconds: float, until: float) -> bool:
        """Train or score for about this long. Returns whether the epoch's work is complete."""
        at, count = self._at, self._count
        budget = max(1, int(seconds * self._rows_per_second))
        if at.member < self._members:
            if not self._begun:
                rows = self._distort(at.epoch + 1, at.member) if self._distort else self._rows
                self._trainer.begin(rows, at.epoch, at.member)
                self._begun = True
            goal = min(count, ((until - at.epoch) * self._members - at.member) * count)
            started, first = time.perf_counter(), at.row
            at.row = self._trainer.train(first, max(first + 1, min(first + budget, int(goal))))
            self._rows_per_second = (at.row - first) / (time.perf_counter() - started + 1e-9)
            if at.row == count:
                at.member, at.row, self._begun = at.member + 1, 0, False
            return at.member == self._members and self._scorer is None
        assert self._scorer is not None
        first = self._scored_rows
        last = min(self._scorer.count, first + max(64, 2 * budget // self._members))
        self._scorer.mark(self._trainer.scored_parameters, first, last)
        self._scored_rows = last % self._scorer.count
        return last == self._scorer.count

    def _score(self, parameters: np.ndarray) -> tuple[float | None, float | None]:
        if self._scorer:
            self._scorer.mark(parameters, 0, self._scorer.count)
        return self._totals()

    def _totals(self) -> tuple[float | None, float | None]:
        if self._scorer is None:
            return None, None
        loss = self._scorer.loss()
        score = self._scorer.score(self._serve) if math.isfinite(loss) else loss
        if not math.isfinite(loss + score):
            raise self._diverged()
        return loss, score * self._score_scale

    def _end_epoch(self) -> EpochResult:
        at, state = self._at, self._trainer.state
        train_loss = state.loss.item() / (self._count * self._members)
        if not train_loss <= BLOW_UP * at.untrained_loss:
            raise self._diverged()
        val_loss, val_score = self._totals()
        self._consider(self._trainer.scored_parameters, val_loss, val_score, at.epoch + 1)
        at.epoch, at.member, state.loss[0] = at.epoch + 1, 0, 0.0
        at.finished = at.epoch >= self._last_epoch or (
            val_score is not None and stops_early(self._spec, at, val_score)
        )
        seconds, at.epoch_began = at.seconds - at.epoch_began, at.seconds
        return EpochResult(at.epoch, train_loss, val_loss, val_score, seconds)

    def _consider(
        self, parameters: np.ndarray, loss: float | None, score: float | None, epoch: int = 0
    ) -> None:
        """Keep these weights unless the best so far is better."""
        at, metric = self._at, self._spec.metric
        if score is None:
            if not np.isfinite(parameters).all():
                raise self._diverged()
        elif at.best_score is None or is_better(metric, score, at.best_score):
            at.improved_epoch = epoch
        elif score != at.best_score:
            return
        self._best_parameters[:] = parameters
        at.best_epoch, at.best_loss, at.best_score, self._best = epoch, loss, score, None

    def _diverged(self) -> Diverged:
        return diverged(self._spec.training, self._at.epoch + 1)
