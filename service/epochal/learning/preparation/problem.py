"""Everything between a dataset and the engine: split it, fit the encoding, encode."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from epochal.data.dataset import Selection
from epochal.data.protocols import Encoding
from epochal.engine import Examples, Network, Rows
from epochal.errors import Invalid
from epochal.learning.labelled import Labelled
from epochal.learning.lineage import NOTHING, Ancestor, Learned
from epochal.learning.preparation.gathering import Loader, gather
from epochal.learning.preparation.leaks import find_leaks, leak_warnings
from epochal.learning.preparation.notices import notices
from epochal.learning.preparation.parts import Parts, divide
from epochal.learning.preparation.periods import in_time
from epochal.learning.preparation.recording import record
from epochal.learning.training.run import Run
from epochal.model.decoding import Decoding, fit_quantity
from epochal.model.trained import Model
from epochal.specs.job import JobSpec


@dataclass(frozen=True)
class Problem:
    spec: JobSpec
    parts: Parts
    encoding: Encoding
    decoding: Decoding
    train: Examples
    validation: Examples | None
    parent: Model | None
    warnings: list[str]
    leaks: list[str]
    """Columns that seem to give the target away, and that the user has not vouched for."""
    selection: Selection
    last_epoch: int | None = None
    learned: Learned = NOTHING
    """The record of the job's own model: a problem `on` other rows has none."""

    def start(self, checkpoint: bytes | None = None) -> Run:
        return Run(
            self.spec,
            self.train,
            self.validation,
            self.decoding.width,
            start=self.parent.network if self.parent else None,
            checkpoint=checkpoint,
            distort=self._distorter(),
            target_scale=self.decoding.scale,
            last_epoch=self.last_epoch,
        )

    def on(self, parts: Parts, spec: JobSpec | None = None) -> "Problem":
        """The same task, fitted afresh to other rows."""
        return _pose(spec or self.spec, self.selection, parts, self.parent)

    def model(self, network: Network) -> Model:
        return Model(self.encoding, network, self.decoding)

    def _distorter(self) -> Callable[[int, int], Rows] | None:
        if not (augmentation := self.spec.training.augmentation):
            return None
        from epochal.data.images.augment import distorter

        train = self.parts.train
        images = train.read(self.encoding).reshape(-1, *train.source.info.shape)
        return distorter(images, augmentation, self.spec.seed, self.spec.training.epochs)


def prepare(spec: JobSpec, load: Loader, ancestor: Ancestor | None = None) -> Problem:
    """Make a resolved spec ready to train. The same arguments give the same problem."""
    parent, before = ancestor or (None, None)
    selection, _, _, warnings = gathered = gather(spec, load, parent)
    parts = divide(spec, gathered, ancestor)
    if spec.time_column:
        parts = Parts(*(in_time(part, spec.time_column) for part in parts))
    problem = _pose(spec, selection, parts, parent)
    warnings += notices(spec, selection, problem.parts, problem.encoding)
    leaks = find_leaks(problem.parts.train, problem.encoding)
    warnings += leak_warnings(leaks, spec.keep)
    suspects = [column for column in leaks if column not in spec.keep]
    learned = record(parts, selection, problem.encoding, before)
    return replace(problem, warnings=warnings, leaks=suspects, learned=learned)


def _pose(spec: JobSpec, selection: Selection, parts: Parts, parent: Model | None) -> Problem:
    dataset = parts.train.source
    inherited = parent.decoding if parent else None
    decoding = inherited or parts.train.classes or fit_quantity(parts.train.targets)
    targets = decoding.encode(parts.train.targets)
    encoding = dataset.fit(
        selection, parts.train.rows, targets, parent.encoding if parent else None
    )
    if spec.training.augmentation and not encoding.picture:
        raise Invalid("it needs pixels of type uint8, from 0 to 255.", "training.augmentation")

    def examples(part: Labelled, weights: NDArray[np.float32] | None = None) -> Examples:
        rows = encoding.encode(part.read(encoding))
        return Examples(rows, decoding.encode(part.targets), weights)

    train = examples(parts.train, _row_weights(spec, parts.train))
    validation = examples(parts.validation) if parts.validation.size else None
    return Problem(spec, parts, encoding, decoding, train, validation, parent, [], [], selection)


def _row_weights(spec: JobSpec, train: Labelled) -> NDArray[np.float32] | None:
    """Scaled to a mean of 1, so that class weights leave the learning rate as it is."""
    if not spec.class_weights or not train.classes:
        return None
    targets, classes = train.targets, train.classes
    if spec.class_weights == "balanced":
        weights = 1 / np.bincount(targets)[targets]
    else:
        by_class = np.ones(classes.width)
        by_class[classes.indices([*spec.class_weights])] = [*spec.class_weights.values()]
        weights = by_class[targets]
    return np.asarray(weights / weights.mean(), np.float32)
