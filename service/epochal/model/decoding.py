"""The stage after the network: from its outputs to the user's labels or units.

`decode` gives estimates, which are probabilities or values, and `answer` makes a reply of them.
`encode` goes the other way, from the targets of training rows to what the network should output.
"""

import math
import re
from collections.abc import Iterable, Iterator
from itertools import accumulate
from typing import Any, ClassVar, NamedTuple

import numpy as np
from msgspec import Struct
from msgspec.structs import replace
from numpy.typing import NDArray

from epochal.data.protocols import LARGEST, Floats
from epochal.data.signature import Graph, Tensor
from epochal.data.tables.reading.cells import plain
from epochal.errors import Invalid
from epochal.specs.extras import Reason
from epochal.specs.job import Task

Label = bool | int | str
Outputs = NDArray[np.float32]

LEAST_OUTPUT = 1e-30
"""The engine gives no smaller probability."""
MOST_POWER = 8.0
_LONG_TAIL = 2.0
"""The skewness from which a tail is long: that of an exponential distribution."""
_FEWEST_FOR_A_TAIL = 30
_HEADROOM = 2.0

_SHARED = ("classes", "warnings")
_DATATYPES = {bool: "BOOL", int: "INT64", str: "BYTES"}
_PLAIN_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")


class Prediction(NamedTuple):
    predictions: list[Any]
    """A label or a number for each row."""
    classes: list[Label] | None
    probabilities: NDArray[np.float32] | None
    """[rows, classes]"""
    warnings: list[str]
    lower: list[float] | None = None
    upper: list[float] | None = None
    """With `coverage`, for regression: each row's interval."""
    sets: list[list[Label]] | None = None
    """With `coverage`, for classification: each row's labels, the likeliest first."""
    reasons: list[list[Reason]] | None = None
    """With `explain`: for each row, the columns that moved its prediction most."""

    def by_row(self) -> dict[str, Any]:
        """The fields that have an item for each row."""
        fields = zip(self._fields, self, strict=True)
        return {name: it for name, it in fields if it is not None and name not in _SHARED}

    def split(self, sizes: Iterable[int]) -> Iterator["Prediction"]:
        """Into runs of so many rows each."""
        start, fields = 0, list[Any](self)
        places = [self._fields.index(name) for name in self.by_row()]
        for end in accumulate(sizes):
            for place in places:
                fields[place] = self[place][start:end]  # type: ignore[index]
            yield Prediction(*fields)
            start = end


class Classes(Struct, frozen=True, tag="classes"):
    """The probability of `labels[i]` goes by output i, `unfloored`, to a `power`, `restored`."""

    labels: list[Label]
    """Sorted. Booleans if the data had them, integers if all are plain ones, else strings."""
    floor: float = 0.0
    power: float = 1.0
    weights: list[float] | None = None
    """The label is the class with the largest weight times probability. None for equal ones."""
    thinning: list[float] | None = None
    """For each class, how many rows a training row stood for. None if they were not sampled."""
    positive: int | None = None
    """Of two classes, the place of the one that matters. Models of format 1 don't say."""
    threshold: float | None = None
    """That one is the label from this probability on. Without it, the likeliest is."""

    task: ClassVar[Task] = "classification"
    scale: ClassVar[float] = 1.0
    logarithmic: ClassVar[bool] = False

    def __post_init__(self) -> None:
        if len(set(map(type, self.labels))) > 1 or len(set(self.labels)) < len(self.labels):
            raise ValueError("the labels repeat, or differ in type")
        if not (0 <= self.floor <= 10 and 1 / MOST_POWER <= self.power <= MOST_POWER):
            raise ValueError("the calibration is out of range")
        for factors in self.weights, self.thinning:
            if factors is not None and (
                len(factors) != self.width or not all(0 < each < LARGEST for each in factors)
            ):
                raise ValueError("each class needs one positive weight")
        if self.positive is not None and (self.width != 2 or self.positive not in (0, 1)):
            raise ValueError("the positive class is not one of two")
        if self.threshold is not None and (self.positive is None or not 0 <= self.threshold <= 1):
            raise ValueError("the threshold is not a probability of the positive class")

    @property
    def width(self) -> int:
        return len(self.labels)

    @property
    def spellings(self) -> list[str]:
        return [*map(spell, self.labels)]

    def indices(self, spellings: list[str]) -> NDArray[np.int32]:
        """The class of each spelling, or -1 if it is none of the labels."""
        index = {text: i for i, text in enumerate(self.spellings)}
        index = {plain(text): i for text, i in index.items()} | index  # True is true
        return np.array(
            [index.get(text, index.get(plain(text), -1)) for text in spellings], np.int32
        )

    def lacking(self, spellings: list[str]) -> list[str]:
        return [text for text, i in zip(spellings, self.indices(spellings), strict=True) if i < 0]

    def encode(self, indices: NDArray[Any]) -> NDArray[Any]:
        return indices

    def unfloored(self, chances: Floats) -> Floats:
        """Those under the `floor` fade away. Subtracting it would leave zeros."""
        return chances * (chances / (chances + self.floor)) ** 2 if self.floor else chances

    def restored(self, chances: Floats) -> Floats:
        """[rows, classes], as if training had seen each class in its true share."""
        return chances * self.thinning if self.thinning else chances

    @property
    def _is_raw(self) -> bool:
        return (self.floor, self.power, self.thinning) == (0, 1, None)

    def decode(self, outputs: Outputs) -> Outputs:
        if self._is_raw:
            return outputs
        raised = self.restored(self.unfloored(outputs.astype(np.float64)) ** self.power)
        return np.asarray(raised / raised.sum(axis=1, keepdims=True), np.float32)

    def weigh(self, estimates: NDArray[Any]) -> NDArray[Any]:
        return estimates * self.weights if self.weights else estimates

    def choose(self, estimates: NDArray[Any]) -> NDArray[np.intp]:
        """The class that is served for each row."""
        if self.threshold is None or self.positive is None:
            return np.asarray(self.weigh(estimates).argmax(axis=1))
        reached = estimates[:, self.positive].astype(np.float64) >= self.threshold
        return np.where(reached, self.positive, 1 - self.positive)

    def explained(self, estimates: NDArray[Any]) -> NDArray[np.intp]:
        """The class whose chance each row's reasons are about."""
        if self.positive is None:
            return self.choose(estimates)
        return np.full(len(estimates), self.positive, np.intp)

    def answer(self, estimates: NDArray[Any], warnings: list[str]) -> Prediction:
        chosen = [self.labels[index] for index in self.choose(estimates).tolist()]
        return Prediction(chosen, self.labels, estimates, warnings)

    def tensors(self) -> list[Tensor]:
        return [
            Tensor("label", _DATATYPES[type(self.labels[0])], [-1]),
            Tensor("probabilities", "FP32", [-1, self.width]),
        ]

    def to_onnx(self, op: Graph, outputs: str) -> list[str]:
        labels = np.array(self.labels, object if isinstance(self.labels[0], str) else None)
        if not self._is_raw:
            chances = op("Max", op.cast(outputs, "FP64"), LEAST_OUTPUT)
            kept = op("Div", chances, op("Add", chances, float(self.floor)))
            raised = op("Pow", op("Mul", chances, op("Mul", kept, kept)), float(self.power))
            raised = op("Mul", raised, self.thinning) if self.thinning else raised
            outputs = op.cast(op("Div", raised, op("ReduceSum", raised, [1])), "FP32")
        return [op("Gather", labels, self._choice(op, outputs)), outputs]

    def _choice(self, op: Graph, estimates: str) -> str:
        """`choose`."""
        if self.threshold is not None and self.positive is not None:
            chances = op.cast(op("Gather", estimates, self.positive, axis=1), "FP64")
            reached = op("GreaterOrEqual", chances, float(self.threshold))
            return op("Where", reached, self.positive, 1 - self.positive)
        if self.weights:
            estimates = op("Mul", op.cast(estimates, "FP64"), self.weights)
        return op("ArgMax", estimates, axis=1, keepdims=0)


class Quantity(Struct, frozen=True, tag="quantity"):
    """The prediction is the network's output times `scale`, plus `centre`."""

    centre: float
    scale: float
    ceiling: float | None = None
    """Set for a long tail. The output is then a logarithm, and is cut off at this."""

    task: ClassVar[Task] = "regression"
    labels: ClassVar[None] = None
    positive: ClassVar[None] = None
    threshold: ClassVar[None] = None
    width: ClassVar[int] = 1

    def __post_init__(self) -> None:
        if self.ceiling is not None and not (abs(self.ceiling) < 50 and 0 < self.scale <= LARGEST):
            raise ValueError("the target's scale is out of range")

    @property
    def logarithmic(self) -> bool:
        return self.ceiling is not None

    def encode(self, values: NDArray[Any]) -> NDArray[Any]:
        """What `unfold` should give."""
        return np.asarray(np.clip((values - self.centre) / self.scale, -1e12, 1e12), np.float32)

    def unfold(self, outputs: NDArray[Any]) -> NDArray[Any]:
        return outputs if self.ceiling is None else np.exp(np.minimum(outputs, self.ceiling))

    def decode(self, outputs: Outputs) -> Floats:
        unfolded: Floats = self.unfold(outputs[:, 0].astype(np.float64))
        return unfolded * self.scale + self.centre

    def explained(self, estimates: NDArray[Any]) -> NDArray[np.intp]:
        return np.zeros(len(estimates), np.intp)

    def answer(self, estimates: NDArray[Any], warnings: list[str]) -> Prediction:
        return Prediction(estimates.tolist(), None, None, warnings)

    def tensors(self) -> list[Tensor]:
        return [Tensor("value", "FP64", [-1])]

    def to_onnx(self, op: Graph, outputs: str) -> list[str]:
        value = op.cast(op("Squeeze", outputs, [1]), "FP64")
        if self.ceiling is not None:
            value = op("Exp", op("Min", value, self.ceiling))
        return [op("Add", op("Mul", value, self.scale), self.centre)]


Decoding = Classes | Quantity


def spell(value: Any) -> str:
    """A label as text. Whole numbers lose their decimal point."""
    if isinstance(value, bool):
        return str(value).lower()
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)


def fit_classes(spellings: list[str], boolean: bool) -> Classes:
    if boolean:
        return Classes([text == "true" for text in sorted(spellings)])
    if all(map(_PLAIN_INTEGER.fullmatch, spellings)):
        return Classes([*sorted(map(int, spellings))])
    return Classes([*sorted(spellings)])


def fit_quantity(values: Floats, parent: Quantity | None = None) -> Quantity:
    """A `parent` keeps its scale, which its network has learned."""
    if np.abs(values).max() > LARGEST:
        raise Invalid(f"Some values are larger than {LARGEST:g}. Use smaller units.", "target")
    if parent and parent.ceiling is not None:
        return replace(parent, ceiling=max(parent.ceiling, _ceiling(values, parent)))
    if parent:
        return parent
    mean, spread = float(values.mean()), float(values.std())
    if spread <= 1 / LARGEST:
        return Quantity(mean, 1.0)
    standard = (values - mean) / spread
    # Far from zero, a logarithm is a straight line, and would only flatten the differences.
    reaches_zero = len(values) >= _FEWEST_FOR_A_TAIL and values.min() >= 0 and spread > mean / 2
    if reaches_zero and np.mean(standard**3) > _LONG_TAIL:
        return Quantity(0.0, mean, _ceiling(values, Quantity(0.0, mean)))
    return Quantity(mean, spread)


def _ceiling(values: Floats, quantity: Quantity) -> float:
    """An exponential would turn one odd row into a prediction far beyond any target."""
    return math.log(_HEADROOM * max(1.0, float(quantity.encode(values).max())))
