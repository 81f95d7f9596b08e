"""Everything between a dataset and the engine: split it, fit the encoding, encode."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from epochal.data.dataset import Selection
from epochal.data.protocols import Encoding
from epochal.data.view import View
from epochal.engine import Examples, Network
from epochal.errors import Invalid
from epochal.learning.labelled import Labelled
from epochal.learning.lineage import NOTHING, Ancestor, Learned
from epochal.learning.preparation.calibration import calibrate
from epochal.learning.preparation.gathering import Loader, clusters_of, gather, is_familiar
from epochal.learning.preparation.leaks import find_leaks
from epochal.learning.preparation.mistyped import without_mistyped
from epochal.learning.preparation.notices import notices
from epochal.learning.preparation.parts import Parts, divide
from epochal.learning.preparation.periods import in_time
from epochal.learning.preparation.recording import record
from epochal.learning.preparation.thresholds import with_positive, with_threshold
from epochal.learning.preparation.trends import find_trend, inherited_trend, without
from epochal.learning.training.folds import Folds
from epochal.learning.training.learner import Distort
from epochal.learning.training.run import Run
from epochal.model.background import fit_background, sample_size
from epochal.model.blend import Blend, Share
from epochal.model.decoding import Classes, Decoding, Outputs, Quantity, fit_quantity
from epochal.model.trained import Model
from epochal.model.trend import Trend
from epochal.specs.job import JobSpec
from epochal.specs.sections import Numbers

_SAMPLE = 1_000
_VIEWED = 10_000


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
    trend: Trend | None = None
    """The examples are without it."""
    last_epoch: int | None = None
    learned: Learned = NOTHING
    """The record of the job's own model: a problem `on` other rows has none."""
    setting: int = 0
    """The place in the portfolio of the setting that `start` trains."""
    views: Mapping[Numbers, View] = field(default_factory=dict)
    """What networks see of the examples while they train. Without any, all of the inputs."""

    @cached_property
    def folds(self) -> Folds | None:
        spec, train = self.spec, self.parts.train
        if train.folds is None:
            return None
        # Networks that know later rows can't judge a forecast, nor thinned classes the true ones.
        judge = not (self.validation or spec.time_column or spec.samples_per_class)
        folds = Folds(spec.folds, train.own_folds, judge)
        # The encoding turned up the columns that follow the targets of all rows, if only by chance.
        # Each fold turns them by its own rows instead, or those that it leaves out would seem easy.
        values, targets = train.read(self.encoding), _evened(self.decoding, self.train.targets)
        emphasis = self.encoding.emphasis
        own = np.array([emphasis(values[rows], targets[rows]) for rows, _ in folds.sides()])
        gains = (own / emphasis(values, targets)).astype(np.float32)
        return folds if (gains == 1).all() else folds._replace(gains=gains)

    @cached_property
    def held(self) -> Labelled:
        """The rows that choose epochs, weights and calibration: out of fold, or for validation."""
        train, validation, _ = self.parts
        if self.folds and self.folds.judge:
            return train._replace(rows=train.rows[self.folds.held])
        return validation

    @cached_property
    def held_targets(self) -> NDArray[Any]:
        """As the networks learn them."""
        if self.validation:
            return self.validation.targets
        return self.train.targets[self.folds.held if self.folds else slice(0)]

    def held_outputs(self, network: Network) -> Outputs:
        if self.validation:
            return network.predict(self.validation.rows)
        if self.folds and self.folds.judge:
            return self.folds.predict(network, self.train.rows)
        return np.empty((0, self.decoding.width), np.float32)

    def start(self, checkpoint: bytes | None = None) -> Run:
        train, validation, folds = self.train, self.validation, self.folds
        if view := self._view:
            train, validation = view.of(train), validation and view.of(validation)
            if folds and folds.gains is not None:
                folds = folds._replace(gains=view.gains(folds.gains))
        return Run(
            self._own_spec,
            train,
            validation,
            self.decoding.width,
            shape=self.parts.train.source.info.shape,
            folds=folds,
            start=self.parent.blend.network_of(self.setting) if self.parent else None,
            checkpoint=checkpoint,
            distort=self._distorter(),
            serve=self._serve,
            target_scale=self.decoding.scale,
            last_epoch=self.last_epoch,
        )

    def of_setting(self, setting: int) -> "Problem":
        problem = replace(self, setting=setting)
        vars(problem)["folds"] = self.folds  # Not worked out again.
        return problem

    def on(self, parts: Parts, spec: JobSpec | None = None) -> "Problem":
        """The same task, fitted afresh to other rows."""
        spec = spec or self.spec
        if isinstance(classes := self.decoding, Classes) and classes.positive is not None:
            # Among other rows, the other class may be the rarer.
            spec = spec.model_copy(update={"positive_class": classes.labels[classes.positive]})
        return _pose(spec, self.selection, parts, self.parent)

    def model(self, network: Network) -> Model:
        """Of one setting's networks alone, as its run leaves them."""
        network = self._view.folded(network) if self._view else network
        outputs = self.held_outputs(network) if isinstance(self.decoding, Classes) else None
        return self.served(Blend((Share(network, 1.0, self.setting),)), outputs)

    def served(self, blend: Blend, outputs: Outputs | None) -> Model:
        """Calibrated by its `outputs` for the `held` rows, if there are any."""
        decoding = self.decoding
        if isinstance(decoding, Classes) and outputs is not None:
            if not len(outputs):
                count = len(self.train.rows)
                sample = np.arange(0, count, -(-count // _SAMPLE))
                outputs = blend.predict(self.train.rows.take(sample))
            decoding = self.calibrated(outputs, self.held_targets)
            if self.spec.goal:
                held = decoding.decode(outputs[: len(self.held_targets)])
                decoding = with_threshold(self.spec, decoding, held, self.held_targets)
        return self._with_background(Model(self.encoding, blend, decoding, self.trend))

    def _with_background(self, model: Model) -> Model:
        if not (variables := self.encoding.variables):
            return model
        sample = self.parts.train.sample(sample_size(variables)).read(self.encoding)
        return replace(model, background=fit_background(sample, variables, model.estimate))

    def calibrated(self, outputs: Outputs, targets: NDArray[Any]) -> Decoding:
        """Without targets, this only undoes what training did to the classes' shares."""
        if not (isinstance(self.decoding, Classes) and len(outputs)):
            return self.decoding
        smoothing = self._own_spec.training.label_smoothing
        known = targets if len(targets) else None
        return calibrate(self.decoding, outputs, known, smoothing, _thinning(self.spec, self.parts))

    @cached_property
    def _own_spec(self) -> JobSpec:
        return self.spec.settings[self.setting]

    @property
    def _view(self) -> View | None:
        return self.views.get(self._own_spec.model.numbers)

    def _serve(self, outputs: Outputs) -> NDArray[Any]:
        """What the metric is taken of, so that an epoch's score is that of its `model`."""
        decoding, by_label = self.decoding, self.spec.metric == "accuracy"
        if isinstance(decoding, Quantity):
            return decoding.unfold(outputs)
        if by_label and not (decoding.weights or decoding.thinning or self.spec.samples_per_class):
            return outputs  # Calibration then keeps their order.
        probabilities = self.calibrated(outputs, self.held_targets).decode(outputs)
        return decoding.weigh(probabilities) if by_label else probabilities

    def _distorter(self) -> Distort | None:
        spec = self._own_spec
        if not (augmentation := spec.training.augmentation):
            return None
        from epochal.data.images.augment import distorter

        train = self.parts.train
        images = train.read(self.encoding).reshape(-1, *train.source.info.shape)
        return distorter(images, augmentation, spec.seed, spec.training.epochs)


def prepare(spec: JobSpec, load: Loader, ancestor: Ancestor | None = None) -> Problem:
    """Make a resolved spec ready to train. The same arguments give the same problem."""
    parent, before = ancestor or (None, None)
    selection, _, _, warnings = gathered = gather(spec, load, parent)
    parts = divide(spec, gathered, ancestor)
    selection = selection._replace(familiar=is_familiar(parts.train, ancestor))
    if not parts.train.classes:
        source, rows = parts.train.source, parts.train.rows
        # Only to read the inputs of suspects, so it need not know the targets.
        reader = cache(lambda: source.fit(selection, rows, np.zeros(len(rows), np.float32), None))
        parts = without_mistyped(parts, reader, warnings)
    if spec.time_column:
        parts = Parts(*(in_time(part, spec.time_column) for part in parts))
    problem = _pose(spec, selection, parts, parent)
    warnings += notices(spec, selection, problem.parts, problem.encoding)
    if problem.decoding.logarithmic and problem.train.targets.min() < 0:
        warnings.append(
            "Some targets are negative, and the model of init_from never predicts below zero. "
            "They were learned as 0. Train without init_from to predict them."
        )
    leaks = find_leaks(
        problem.parts.train, problem.encoding, [spec.time_column, selection.sure_entity]
    )
    warnings += leaks.warnings(spec.keep)
    learned = record(parts, selection, problem.encoding, before)
    return replace(problem, warnings=warnings, leaks=leaks.suspects(spec.keep), learned=learned)


def _pose(spec: JobSpec, selection: Selection, parts: Parts, parent: Model | None) -> Problem:
    problem, trend = _encode(spec, selection, parts, parent), None
    if parent:
        trend = inherited_trend(parts, parent)
    elif spec.time_column and spec.task == "regression":
        trend = find_trend(parts, problem.encoding, spec.time_column)
    if not trend:
        return problem
    level = Parts(*(without(trend, part, problem.encoding) for part in parts))
    del problem  # Its rows are large.
    return replace(_encode(spec, selection, level, parent), parts=parts, trend=trend)


def _encode(spec: JobSpec, selection: Selection, parts: Parts, parent: Model | None) -> Problem:
    dataset = parts.train.source
    decoding = _decoding(spec, parts, parent)
    targets = _evened(decoding, decoding.encode(parts.train.targets))
    inherited, clusters = parent.encoding if parent else None, clusters_of(parts.train)
    encoding = dataset.fit(selection, parts.train.rows, targets, inherited, clusters)
    if spec.training.augmentation and not encoding.picture:
        raise Invalid("it needs pixels of type uint8, from 0 to 255.", "training.augmentation")

    kinds, views = {each.model.numbers for each in spec.settings}, dict[Numbers, View]()
    # A parent's first layers are in terms of its encoding, so they go on with all of its inputs.
    if kinds != {"knots"} and not parent:
        values = parts.train.sample(_VIEWED).read(encoding)
        encoding, views = encoding.views(values, parts.train.size, kinds)

    def examples(part: Labelled) -> Examples:
        rows = encoding.encode(part.read(encoding))
        return Examples(rows, decoding.encode(part.targets), logarithmic=decoding.logarithmic)

    train = examples(parts.train)
    validation = examples(parts.validation) if parts.validation.size else None
    return Problem(
        spec, parts, encoding, decoding, train, validation, parent, [], [], selection, views=views
    )


def _evened(decoding: Decoding, targets: NDArray[Any]) -> NDArray[Any]:
    """For the encoding. In a long tail, a few large values would otherwise judge every column."""
    if not decoding.logarithmic:
        return targets
    return fit_quantity(roots := np.sqrt(targets.clip(0), dtype=np.float64)).encode(roots)


def _decoding(spec: JobSpec, parts: Parts, parent: Model | None) -> Decoding:
    """All of it but the calibration, which needs the trained network."""
    if classes := parts.train.classes:
        drawn = np.bincount(parts.train.targets, minlength=classes.width)
        classes = with_positive(spec, classes, drawn * np.array(_thinning(spec, parts) or 1))
        return msgspec.structs.replace(classes, weights=_class_weights(spec, classes, parts))
    inherited = parent.decoding if parent and isinstance(parent.decoding, Quantity) else None
    return fit_quantity(parts.train.targets, inherited)


def _thinning(spec: JobSpec, parts: Parts) -> list[float] | None:
    """How many of its class's rows, the test rows apart, each training row stands for."""
    train, _, test = parts
    if not (spec.samples_per_class and train.classes):
        return None
    known = np.delete(train.all_targets, test.rows if test.source is train.source else [])
    there, drawn = (
        np.bincount(targets, minlength=train.classes.width)
        for targets in (known[known >= 0], train.targets)
    )
    return list(np.divide(there, drawn, out=np.ones(len(drawn)), where=drawn > 0).tolist())


def _class_weights(spec: JobSpec, classes: Classes, parts: Parts) -> list[float] | None:
    if not spec.class_weights:
        return None
    weights = np.ones(classes.width)
    if spec.class_weights == "balanced":
        drawn = np.bincount(parts.train.targets, minlength=classes.width)
        counts = drawn * np.array(_thinning(spec, parts) or 1)
        # A class without rows has only a stray probability, which must not be magnified.
        np.divide(counts.max(), counts, out=weights, where=counts > 0)
    else:
        weights[classes.indices([*spec.class_weights])] = [*spec.class_weights.values()]
    return list(weights.tolist())
