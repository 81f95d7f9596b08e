"""Everything between a dataset and the engine: split it, fit the encoding, encode."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from epochal.data.protocols import Encoding
from epochal.engine import Examples, Network, Rows
from epochal.errors import Invalid
from epochal.learning.labelled import Labelled
from epochal.learning.preparation.gathering import Loader, gather
from epochal.learning.preparation.leaks import find_leaks, leak_warnings
from epochal.learning.preparation.notices import notices
from epochal.learning.preparation.parts import Parts, divide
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
    parent: Network | None
    warnings: list[str]
    leaks: list[str]
    """Columns that seem to give the target away, and that the user has not vouched for."""

    def start(self, checkpoint: bytes | None = None) -> Run:
        return Run(
            self.spec,
            self.train,
            self.validation,
            self.decoding.width,
            start=self.parent,
            checkpoint=checkpoint,
            distort=self._distorter(),
            target_scale=self.decoding.scale,
        )

    def model(self, network: Network) -> Model:
        return Model(self.encoding, network, self.decoding)

    def _distorter(self) -> Callable[[int, int], Rows] | None:
        if not (augmentation := self.spec.training.augmentation):
            return None
        from epochal.data.images.augment import distorter

        train = self.parts.train
        images = train.read(self.encoding).reshape(-1, *train.source.info.shape)
        return distorter(images, augmentation, self.spec.seed, self.spec.training.epochs)


def prepare(spec: JobSpec, load: Loader, parent: Model | None = None) -> Problem:
    """Make a resolved spec ready to train. The same arguments give the same problem."""
    selection, whole, _, warnings = gathered = gather(spec, load, parent)
    dataset, parts = whole.source, divide(spec, gathered)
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
    warnings += notices(spec, selection, parts, encoding)
    leaks = find_leaks(parts.train, encoding)
    warnings += leak_warnings(leaks, spec.keep)
    suspects = [column for column in leaks if column not in spec.keep]
    network = parent.network if parent else None
    return Problem(spec, parts, encoding, decoding, train, validation, network, warnings, suspects)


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
