"""Everything between a dataset and the engine: split it, fit the encoding, encode."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from epochal.data.arrays.encoding import ArrayEncoding, fit_arrays
from epochal.data.dataset import Arrays, Dataset, Table
from epochal.data.tables import reading
from epochal.data.tables.encoding.fitting import fit_table
from epochal.data.tables.encoding.table import TableEncoding
from epochal.data.tables.reading.names import listed
from epochal.data.tables.selection import select_columns
from epochal.engine import Examples, Network, Rows
from epochal.errors import Invalid
from epochal.learning.evaluation import advice, scores
from epochal.learning.preparation.parts import Part, Parts, divide
from epochal.learning.training.run import Run
from epochal.model.answers import Classes, Quantity, Target, fit_quantity
from epochal.model.trained import Encoding, Model
from epochal.specs.job import JobSpec


@dataclass(frozen=True)
class Problem:
    spec: JobSpec
    parts: Parts
    encoding: Encoding
    target: Target
    train: Examples
    validation: Examples | None
    parent: Network | None
    warnings: list[str]

    def start(self, checkpoint: bytes | None = None) -> Run:
        return Run(
            self.spec,
            self.train,
            self.validation,
            self.target.width,
            start=self.parent,
            checkpoint=checkpoint,
            distort=self._distorter(),
            target_scale=self.target.scale if isinstance(self.target, Quantity) else 1.0,
        )

    def model(self, network: Network) -> Model:
        return Model(self.encoding, network, self.target)

    @property
    def holds_nothing_out(self) -> bool:
        """XOR's four rows are all the rows that there can be, so they also judge the model."""
        return self.spec.dataset == "xor"

    def validation_score(self, model: Model) -> float:
        """The spec's metric for any model, on this problem's raw validation rows."""
        part = self.parts.train if self.holds_nothing_out else self.parts.validation
        if not part.size:
            raise Invalid("The job has no validation rows to compare models on.")
        if model.task != self.spec.task:
            raise Invalid(f"The model is for {model.task}, and the job for {self.spec.task}.")
        if isinstance(model.encoding, TableEncoding) and model.encoding.target != self.spec.target:
            raise Invalid(f"The model predicts another column, {model.encoding.target!r}.")
        prediction = model.predict_table(part.dataset())
        if prediction.probabilities is None:
            return scores.rmse(np.array(prediction.predictions), part.targets)
        assert isinstance(model.target, Classes)
        assert isinstance(self.target, Classes)
        places = model.target.indices([*map(str, self.target.labels)])
        if (places < 0).all():
            raise Invalid("The model has none of the job's classes.")
        # A class that the model lacks has place -1: an added column of zeros.
        probabilities = np.pad(prediction.probabilities, ((0, 0), (0, 1)))
        score = scores.accuracy if self.spec.metric == "accuracy" else scores.log_loss
        return score(probabilities, places[part.targets])

    def _distorter(self) -> Callable[[int, int], Rows] | None:
        if not (augmentation := self.spec.training.augmentation):
            return None
        from epochal.data.images.augment import distorter

        images = self.parts.train.dataset()
        assert isinstance(images, Arrays)
        return distorter(images.inputs, augmentation, self.spec.seed, self.spec.training.epochs)


def prepare(spec: JobSpec, load: Callable[[str], Dataset], parent: Model | None = None) -> Problem:
    """Make a resolved spec ready to train. The same arguments give the same problem."""
    inherited = parent.target if parent else None
    parts = divide(spec, load, inherited if isinstance(inherited, Classes) else None)
    target = inherited or parts.classes or fit_quantity(parts.train.targets)
    encoding = parent.encoding if parent else _fit_encoding(spec, parts.train, target)
    if spec.training.augmentation and not getattr(encoding, "pixels", False):
        raise Invalid("it needs pixels of type uint8, from 0 to 255.", "training.augmentation")

    weights = _row_weights(spec, parts.train.targets, target)
    train = _examples(parts.train, encoding, target, weights)
    validation = _examples(parts.validation, encoding, target) if parts.validation.size else None
    warnings = [*parts.warnings, *advice.before_training(spec, parts, encoding)]
    network = parent.network if parent else None
    return Problem(spec, parts, encoding, target, train, validation, network, warnings)


def encode(part: Part, encoding: Encoding) -> Rows:
    """The part's rows, through the very code that prediction uses."""
    if isinstance(encoding, ArrayEncoding):
        return encoding.encode(encoding.read_dataset(part.dataset()))[0]
    # In two steps, so that the copy of the rows is freed before the largest arrays are made.
    return encoding.encode_cells(encoding.cells(encoding.read_dataset(part.dataset())))


def _fit_encoding(spec: JobSpec, train: Part, target: Target) -> Encoding:
    source = train.source
    if isinstance(source, Arrays):
        flat = source.inputs.reshape(len(source.inputs), -1)
        return fit_arrays(flat, train.rows, source.info.shape)
    table = train.dataset()
    assert isinstance(table, Table)
    assert spec.target
    used = select_columns(spec, source.info).used
    names = [column.name for column in source.info.columns]
    columns = reading.columns_from_table(table, used)
    encoding = fit_table(columns, _targets(train, target), used, names, spec.target)
    if not encoding.features:
        raise Invalid("no column varies among the training rows. Hold out fewer rows.", "dataset")
    return encoding


def _examples(
    part: Part, encoding: Encoding, target: Target, weights: NDArray[np.float32] | None = None
) -> Examples:
    return Examples(encode(part, encoding), _targets(part, target), weights)


def _targets(part: Part, target: Target) -> NDArray[Any]:
    return target.encode(part.targets) if isinstance(target, Quantity) else part.targets


def _row_weights(
    spec: JobSpec, targets: NDArray[Any], target: Target
) -> NDArray[np.float32] | None:
    """Scaled to a mean of 1, so that class weights leave the learning rate as it is."""
    if not spec.class_weights or not isinstance(target, Classes):
        return None
    if spec.class_weights == "balanced":
        weights = 1 / np.bincount(targets)[targets]
    else:
        names = [*map(str, target.labels)]
        if unknown := [name for name in spec.class_weights if name not in names]:
            message = f"there is no class {listed(unknown)}. The classes are {listed(names)}."
            raise Invalid(message, "class_weights")
        weights = np.array([spec.class_weights.get(name, 1.0) for name in names])[targets]
    return np.asarray(weights / weights.mean(), np.float32)
