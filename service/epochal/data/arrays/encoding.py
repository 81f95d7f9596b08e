"""The fitted encoding of an array dataset: pixels are scaled, other numbers standardised."""

import math
from collections.abc import Collection, Iterator
from functools import cached_property
from typing import Any, Self

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from epochal.data.arrays.measures import measures_of
from epochal.data.protocols import (
    LARGEST,
    ArraySchema,
    Floats,
    Ground,
    Indices,
    Inputs,
    Measure,
    Oddities,
    Resize,
    Source,
)
from epochal.data.signature import Block, Graph, Tensor
from epochal.data.view import View
from epochal.engine import Rows
from epochal.errors import Invalid
from epochal.specs.sections import Numbers

BOUND = 100.0
"""Standard scores are clipped to this size."""
_REACH = 3.0  # as a multiple of the largest standard score in training
_LARGEST_FLOAT = np.finfo(np.float64).max
_BLOCK_CELLS = 1 << 20  # float64 work is done in blocks of this size, to bound its memory


class ArrayEncoding(Struct, frozen=True, dict=True, tag="arrays"):
    """Rows are flattened. Then:

    - With `pixels`, x becomes x / 255. A row whose largest value is at most 1 is taken to be
      scaled already, and is first multiplied by 255.
    - Otherwise x becomes (x - centre) * factor, within ±BOUND.
    """

    shape: list[int]
    pixels: bool
    centre: list[float] = []
    factor: list[float] = []
    """0 for an input that was constant in training."""
    digits: bool = False
    """Picture files are brought into MNIST's form, unless a request says otherwise."""
    reach: float | None = None
    """A standard score of more than this size is far outside training."""
    resize: Resize = "pad"
    ground: Ground | None = None

    target = None
    variables = ()

    def __post_init__(self) -> None:
        count = 0 if self.pixels else self.width
        if min(self.shape) < 1 or not len(self.centre) == len(self.factor) == count:
            raise ValueError("the shape does not fit the scales")
        if np.abs([self.centre, self.factor]).max(initial=0) > 2 * LARGEST:
            raise ValueError("a scale is out of range")
        if (self.digits or self.resize in ("centre", "trim")) and len(self.shape) != 2:
            raise ValueError("the rule of resizing does not fit the shape")

    @cached_property
    def width(self) -> int:
        return math.prod(self.shape)

    @cached_property
    def schema(self) -> ArraySchema:
        return ArraySchema(self.shape, self.pixels, self.digits, self.resize, self.ground)

    @property
    def axes(self) -> list[str] | None:
        return ["Input 1", "Input 2"] if self.width == 2 else None

    @property
    def picture(self) -> list[int] | None:
        return self.shape if self.pixels and len(self.shape) > 1 else None

    def describe(self) -> dict[str, Any]:
        rule = {"digits": self.digits, "resize": self.resize != "pad" and self.resize}
        return {"shape": self.shape, "pixels": self.pixels} | {
            name: value for name, value in rule.items() if value
        }

    def example(self) -> list[int]:
        return [0] * (self.width - 1) + [1]

    def read(self, source: Source) -> Inputs:
        """Take rows that are flat or of `shape`. Warn of far values, and of pixels from 0 to 1."""
        rows, warnings = source.numbers(self.schema)
        array = _as_numbers(rows)
        if array is None or list(array.shape[1:]) not in ([self.width], self.shape):
            rows = rows if array is None else array
            array = np.stack([self._read_row(row, number) for number, row in enumerate(rows, 1)])
        array = array.reshape(len(array), -1)
        if not self.pixels:
            return self._inspected(array, warnings)
        if array.dtype != np.uint8:
            self._check_values(array)
        return _brightened(array, warnings)

    def emphasis(self, values: NDArray[Any], targets: NDArray[Any]) -> NDArray[np.float64]:
        return np.ones(self.width)

    def views(
        self, values: NDArray[Any], count: int, kinds: Collection[Numbers]
    ) -> tuple[Self, dict[Numbers, View]]:
        return self, {}

    def encode(self, values: NDArray[Any]) -> Rows:
        if self.pixels:
            return Rows.from_pixels(values)
        return Rows.from_dense(self._standardise(values))

    def measures(self, values: NDArray[Any]) -> Iterator[Measure]:
        return measures_of(values, self.picture)

    def tensors(self, taken: Collection[str]) -> list[Tensor]:
        return [Tensor("input", "FP32", [-1, self.width])]

    def to_onnx(self, op: Graph) -> list[Block]:
        x = op.inputs[0].name
        if self.pixels:
            is_scaled = op("LessOrEqual", op("ReduceMax", x, axes=[1]), np.float32(1))
            x = op("Mul", x, op("Where", is_scaled, np.float32(1), np.float32(1 / 255)))
        else:
            scores = op("Mul", op("Sub", op.cast(x, "FP64"), self.centre), self.factor)
            x = op.cast(op("Clip", scores, -BOUND, BOUND), "FP32")
        return [Block(x, list(range(self.width)))]

    def _standardise(self, array: NDArray[Any]) -> NDArray[np.float32]:
        centre, factor = self._statistics
        scores = np.empty(array.shape, np.float32)
        step = max(1, _BLOCK_CELLS // self.width)
        for start in range(0, len(array), step):
            block = _bounded(array[start : start + step], LARGEST)
            scores[start : start + step] = _bounded((block - centre) * factor, BOUND)
        return scores

    @cached_property
    def _statistics(self) -> tuple[Floats, Floats]:
        return np.array(self.centre), np.array(self.factor)

    @cached_property
    def _limits(self) -> tuple[Floats, Floats]:
        centre, factor = self._statistics
        with np.errstate(divide="ignore", over="ignore"):
            distance = (self.reach or np.inf) / np.abs(factor)
        return centre - distance, centre + distance

    def _inspected(self, array: NDArray[Any], warnings: list[str]) -> Inputs:
        low, high = self._limits
        near = array > low
        step = 1 + _BLOCK_CELLS // self.width
        for start in range(0, len(array), step):  # Only a finite number is both.
            near[start : start + step] &= array[start : start + step] < high
        if not (count := array.size - np.count_nonzero(near)):
            return Inputs(array, warnings)
        self._check_values(array)
        row, place = divmod(int(near.argmin()), self.width)
        warning = (
            f"Row {row + 1}: value {place + 1} is {array[row, place]:g}, far outside the training "
            "range, so the prediction is a guess. Check its unit."
        ) + f" There are {count:,} such values." * bool(count > 1)
        return Inputs(array, [*warnings, warning], Oddities(out_of_range=int(count)))

    def _read_row(self, row: Any, number: int) -> NDArray[Any]:
        array = _as_numbers(row)
        if array is not None and list(array.shape) in ([self.width], self.shape):
            return array.ravel()
        wanted = f"a list of {self.width} numbers"
        if len(self.shape) > 1:
            wanted += f", flat or nested as {_dimensions(self.shape)}"
        if array is None:
            found = "it holds something else"
        elif array.ndim:
            found = f"it has {_dimensions(array.shape)}"
        else:
            found = "it is a single value. Put even one row inside a list of rows"
        raise Invalid(f"Row {number} must be {wanted}, but {found}.", "inputs")

    def _check_values(self, array: NDArray[Any]) -> None:
        low, high = (0, 255) if self.pixels else (-_LARGEST_FLOAT, _LARGEST_FLOAT)
        if low <= _least(array) and array.item(array.argmax()) <= high:  # NaN fails both
            return
        row, place = np.argwhere(~((array >= low) & (array <= high)))[0]
        value = array[row, place]
        rule = "Pixels run from 0 to 255" if self.pixels else "Each must be a finite number"
        shown = "missing" if np.isnan(value) else f"{value:g}"
        raise Invalid(f"Row {row + 1}: value {place + 1} is {shown}. {rule}.", "inputs")


def fit_arrays(inputs: NDArray[Any], rows: Indices, shape: list[int]) -> ArrayEncoding:
    """Fit on `rows` of `inputs`, which is [all rows, width]."""
    if inputs.dtype == np.uint8:
        return ArrayEncoding(shape, pixels=True)
    step = max(1, _BLOCK_CELLS // inputs.shape[1])
    parts = [rows[start : start + step] for start in range(0, len(rows), step)]
    total, squares, nonzero, least, most = np.zeros((5, inputs.shape[1]))
    origin = _bounded(inputs[rows[0]], LARGEST)  # keeps a large offset from swamping the spread
    for part in parts:
        block = _bounded(inputs[part], LARGEST)
        nonzero += np.count_nonzero(block, axis=0)
        block -= origin
        least, most = np.minimum(least, block.min(axis=0)), np.maximum(most, block.max(axis=0))
        total += block.sum(axis=0)
        squares += (block**2).sum(axis=0)
    mean = total / len(rows)
    spread = np.sqrt(np.maximum(squares / len(rows) - mean**2, 0))
    varies = spread > 1 / LARGEST
    # An input that is mostly zero is left uncentred, so that the engine can skip its zeros, and
    # is scaled by the size of its other values, so that a rare one does not become huge.
    share = nonzero / len(rows)
    sparse = share < 0.5 if nonzero.mean() < 0.4 * len(rows) else np.zeros_like(varies)
    centre = np.where(sparse, 0, mean + origin)
    factor = np.where(sparse, np.sqrt(share), 1) * varies / np.where(varies, spread, 1)
    largest = np.abs((origin - centre + [least, most]) * factor).max()
    return ArrayEncoding(
        shape, False, centre.tolist(), factor.tolist(), reach=float(np.ceil(_REACH * largest))
    )


def _brightened(pixels: NDArray[Any], warnings: list[str]) -> Inputs:
    brightest = np.maximum.reduce(pixels, axis=1)
    if _least(brightest) > 1 or not (dim := (brightest <= 1) & (brightest > 0)).any():
        return Inputs(pixels, warnings)
    pixels = pixels.astype(np.uint8 if pixels.dtype == np.uint8 else np.float32)
    pixels[dim] *= 255
    warning = (
        f"Pixels run from 0 to 255. Rows with no value above 1 ({dim.sum():,}, from row "
        f"{dim.argmax() + 1} on) were read as running from 0 to 1."
    )
    return Inputs(pixels, [*warnings, warning])


def _least(array: NDArray[Any]) -> float:
    """For one row, `min` takes several times as long."""
    return float(array.item(array.argmin()))


def _bounded(array: NDArray[Any], bound: float) -> Floats:
    bounded: Floats = np.minimum(array, bound, dtype=np.float64)
    return np.maximum(bounded, -bound, out=bounded)


def _as_numbers(values: Any) -> NDArray[Any] | None:
    if isinstance(values, np.ndarray) and values.dtype in (np.uint8, np.float32, np.float64):
        return values
    try:
        return np.asarray(values, np.float64)
    except (TypeError, ValueError, OverflowError):
        return None


def _dimensions(shape: Any) -> str:
    return " by ".join(map(str, shape))
