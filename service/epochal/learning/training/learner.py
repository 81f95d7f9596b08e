"""The networks of a run that learn from the same rows: one fold's, or all where there are none."""

import math
import time
from collections.abc import Callable

import numpy as np

from epochal.engine import Examples, Network, Rows, Scorer, Stem, Trainer
from epochal.learning.training.checkpoint import Place
from epochal.specs.job import JobSpec

Distort = Callable[[int, int], Rows]

_SAMPLE = 256


class Learner:
    """In each epoch, every member in turn passes over the training rows; then they are scored.

    It shares nothing that it changes with another learner, so each can have a thread.
    """

    def __init__(
        self,
        spec: JobSpec,
        train: Examples,
        validation: Examples | None,
        outputs: int,
        stem: Stem | None,
        distort: Distort | None,
        gains: np.ndarray | None = None,
    ) -> None:
        """It trains on inputs times `gains`, but takes and gives weights for the plain ones."""
        self._gains = gains
        if gains is not None:
            train, validation = _scaled(train, gains), validation and _scaled(validation, gains)
        model, widths = spec.model, (train.rows.width, *spec.model.hidden, outputs)
        self._spec, self._train, self._distort = spec, train, distort
        self._count, self._members = len(train.rows), model.ensemble
        self.network = Network.untrained(
            widths, model.activation, model.output, model.init, model.ensemble, spec.seed, stem
        )
        self.trainer = Trainer(self.network, train, model, spec.training, spec.seed)
        self.scorer = self._scorer_of(validation) if validation and len(validation.rows) else None
        self.at = Place()
        self._begun = False
        self._scored_rows = 0
        # Guessed low at first, then measured.
        self._rows_per_second = 1e9 / self.network.multiplications(widths[0])

    @property
    def share(self) -> float:
        """Of the epoch's training that is done, to the last whole batch."""
        rows = self.at.row - self.at.row % self.trainer.batch
        return (self.at.member + rows / self._count) / self._members

    @property
    def complete(self) -> bool:
        """Whether the epoch is trained and scored."""
        to_score = self.scorer.count if self.scorer else 0
        return (self.at.member, self._scored_rows) == (self._members, to_score)

    @property
    def train_loss(self) -> float:
        return float(self.trainer.state.loss[0]) / (self._count * self._members)

    def set_out(self, start: np.ndarray | None) -> float:
        """Take `start` as the first weights. Returns the greater loss: with them, or untrained."""
        parameters = self.network.parameters
        sample = self._scorer_of(
            subset(self._train, np.arange(0, self._count, -(-self._count // _SAMPLE)))
        )
        sample.mark(parameters, 0, sample.count)
        loss = sample.loss()
        if start is not None:
            parameters[:] = start
            if self._gains is not None:
                self._rescale(parameters, 1 / self._gains)
            sample.mark(parameters, 0, sample.count)
        self.trainer.scored_parameters[:] = parameters
        return max(loss, sample.loss())

    def work(self, epoch: int, seconds: float, until: float = math.inf) -> None:
        """Train for about this long, or to the `share` `until`; once that is done, score."""
        at, count = self.at, self._count
        budget = max(1, int(seconds * self._rows_per_second))
        if at.member == self._members:
            self.mark(self._scored_rows, self._scored_rows + max(64, 2 * budget // self._members))
            return
        if not self._begun:
            rows = self._distort(epoch + 1, at.member) if self._distort else self._train.rows
            self.trainer.begin(rows, epoch, at.member)
            self._begun = True
        goal = min(count, (until * self._members - at.member) * count)
        started, first = time.perf_counter(), at.row
        at.row = self.trainer.train(first, max(first + 1, min(first + budget, int(goal))))
        self._rows_per_second = (at.row - first) / (time.perf_counter() - started + 1e-9)
        if at.row == count:
            at.member, at.row, self._begun = at.member + 1, 0, False

    def mark(self, first: int, last: int) -> None:
        assert self.scorer
        self._scored_rows = min(last, self.scorer.count)
        self.scorer.mark(self.trainer.scored_parameters, first, self._scored_rows)

    def mark_all(self) -> None:
        """With the weights as they are now, which need not be those of the epoch's end."""
        if self.scorer:
            self.scorer.mark(self.trainer.scored_parameters, 0, self.scorer.count)

    def end_epoch(self) -> None:
        self.at.member, self._scored_rows, self.trainer.state.loss[0] = 0, 0, 0.0

    def copy_weights(self, parameters: np.ndarray) -> None:
        """Those to score and serve."""
        parameters[:] = self.trainer.scored_parameters
        if self._gains is not None:
            self._rescale(parameters, self._gains)

    def _rescale(self, parameters: np.ndarray, factors: np.ndarray) -> None:
        for member in parameters:
            first_weights, _ = self.network.layout.unpadded(member)[0]
            first_weights *= factors[:, None]

    def _scorer_of(self, examples: Examples) -> Scorer:
        spec = self._spec
        return Scorer(self.network, examples, spec.model, spec.training, spec.metric)


def _scaled(examples: Examples, gains: np.ndarray) -> Examples:
    storage, width = examples.rows.storage, examples.rows.width
    factors = np.tile(gains, len(examples.rows)) if storage.dense else gains[storage.indices]
    return examples._replace(rows=Rows(storage._replace(values=storage.values * factors), width))


def subset(examples: Examples, chosen: np.ndarray) -> Examples:
    rows, targets, weights, logarithmic = examples
    weights = None if weights is None else weights[chosen]
    return Examples(rows.take(chosen), targets[chosen], weights, logarithmic)
