"""The fitted encoding of the target: between the user's labels or units and the network's."""

import re
from typing import Any

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from epochal.data.tables.encoding.features import LARGEST, Floats
from epochal.errors import Invalid

_PLAIN_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")


class Classes(Struct, frozen=True, tag="classes"):
    """Output i of the network is the probability of `labels[i]`."""

    labels: list[int | str]
    """Sorted. Integers if all are plain integers, else strings."""

    @property
    def width(self) -> int:
        return len(self.labels)

    def indices(self, spellings: list[str]) -> NDArray[np.int32]:
        """The class of each spelling, or -1 if it is none of the labels."""
        index = {str(label): i for i, label in enumerate(self.labels)}
        return np.array([index.get(text, -1) for text in spellings], np.int32)


class Quantity(Struct, frozen=True, tag="quantity"):
    """The prediction is the network's output times `scale`, plus `centre`."""

    centre: float
    scale: float

    @property
    def width(self) -> int:
        return 1

    def encode(self, values: Floats) -> NDArray[np.float32]:
        return np.clip((values - self.centre) / self.scale, -1e12, 1e12).astype(np.float32)

    def decode(self, outputs: NDArray[np.float32]) -> Floats:
        return outputs[:, 0].astype(np.float64) * self.scale + self.centre


Target = Classes | Quantity


def spell(value: Any) -> str:
    """A label as text. Whole numbers lose their decimal point."""
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)


def fit_classes(spellings: list[str]) -> Classes:
    if all(map(_PLAIN_INTEGER.fullmatch, spellings)):
        return Classes([*sorted(map(int, spellings))])
    return Classes([*sorted(spellings)])


def fit_quantity(values: Floats) -> Quantity:
    if np.abs(values).max() > LARGEST:
        raise Invalid(f"Some values are larger than {LARGEST:g}. Use smaller units.", "target")
    spread = float(values.std())
    return Quantity(float(values.mean()), spread if spread > 1 / LARGEST else 1.0)
