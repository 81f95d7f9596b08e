"""The stage after the network: from its outputs to the user's labels or units.

`decode` gives estimates, which are probabilities or values, and `answer` makes a reply of them.
`encode` goes the other way, from the targets of training rows to what the network should output.
"""

import re
from typing import Any, ClassVar, NamedTuple

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from epochal.data.protocols import LARGEST, Floats
from epochal.data.signature import Graph, Tensor
from epochal.data.tables.reading.cells import plain
from epochal.errors import Invalid
from epochal.specs.job import Task

Label = bool | int | str
Outputs = NDArray[np.float32]

_DATATYPES = {bool: "BOOL", int: "INT64", str: "BYTES"}
_PLAIN_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")


class Prediction(NamedTuple):
    predictions: list[Any]
    """A label or a number for each row."""
    classes: list[Label] | None
    probabilities: NDArray[np.float32] | None
    """[rows, classes]"""
    warnings: list[str]


class Classes(Struct, frozen=True, tag="classes"):
    """Output i of the network is the probability of `labels[i]`."""

    labels: list[Label]
    """Sorted. Booleans if the data had them, integers if all are plain ones, else strings."""

    task: ClassVar[Task] = "classification"
    scale: ClassVar[float] = 1.0

    def __post_init__(self) -> None:
        if len(set(map(type, self.labels))) > 1 or len(set(self.labels)) < len(self.labels):
            raise ValueError("the labels repeat, or differ in type")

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

    def decode(self, outputs: Outputs) -> Outputs:
        return outputs

    def choose(self, estimates: NDArray[Any]) -> NDArray[np.intp]:
        """The class that is served for each row."""
        return np.asarray(estimates.argmax(axis=1))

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
        return [op("Gather", labels, op("ArgMax", outputs, axis=1, keepdims=0)), outputs]


class Quantity(Struct, frozen=True, tag="quantity"):
    """The prediction is the network's output times `scale`, plus `centre`."""

    centre: float
    scale: float

    task: ClassVar[Task] = "regression"
    labels: ClassVar[None] = None
    width: ClassVar[int] = 1

    def encode(self, values: NDArray[Any]) -> NDArray[Any]:
        return np.asarray(np.clip((values - self.centre) / self.scale, -1e12, 1e12), np.float32)

    def decode(self, outputs: Outputs) -> Floats:
        return outputs[:, 0].astype(np.float64) * self.scale + self.centre

    def answer(self, estimates: NDArray[Any], warnings: list[str]) -> Prediction:
        return Prediction(estimates.tolist(), None, None, warnings)

    def tensors(self) -> list[Tensor]:
        return [Tensor("value", "FP64", [-1])]

    def to_onnx(self, op: Graph, outputs: str) -> list[str]:
        value = op.cast(op("Squeeze", outputs, [1]), "FP64")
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


def fit_quantity(values: Floats) -> Quantity:
    if np.abs(values).max() > LARGEST:
        raise Invalid(f"Some values are larger than {LARGEST:g}. Use smaller units.", "target")
    spread = float(values.std())
    return Quantity(float(values.mean()), spread if spread > 1 / LARGEST else 1.0)
