"""How a model meets rows. Tables and arrays each have an `Encoding`; each way in is a `Source`."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Protocol, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from epochal.data.signature import Block, Graph, Tensor
from epochal.specs.dataset import Column
from epochal.specs.sections import Numbers

if TYPE_CHECKING:
    import polars as pl

    from epochal.data.view import View
    from epochal.engine import Rows

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]
Columns: TypeAlias = dict[str, "Floats | Sequence[str | None] | pl.Series"]
"""Numbers and dates as arrays, where NaN is missing; categories as strings or None."""
Cell = int | float | str | None
Resize = Literal["pad", "stretch", "centre", "trim"]
"""How a picture's file gets a model's size: `images/pictures.py`. Models of 0.1.0 pad."""
Ground = Literal["dark", "light"]

LARGEST = 1e150
"""Numbers are first clipped to this size, so that no square or difference overflows."""


class TableSchema(NamedTuple):
    wanted: Sequence[Column]
    """The columns to read, each with the type and notation that it had in training."""
    names: Sequence[str]
    """Every column of the training table, in order: the meaning of a row without names."""
    target: str | None = None
    target_column: Column | None = None
    """How the targets were written, where that is known."""
    options: Mapping[str, Any] = MappingProxyType({})
    """Those that the training file had to be opened with."""
    header: Sequence[str] = ()
    """That file's own names, if `names` replaced them."""

    @property
    def optional(self) -> set[str]:
        """The columns that rows may leave out, so long as they hold any that is wanted."""
        return {it.name for it in self.wanted if it.type == "text" and it.name != self.target}

    def labelled(self) -> "TableSchema":
        """For rows that are trained on or scored, which need their targets too."""
        known = [self.target_column] if self.target_column else []
        return self._replace(wanted=[*self.wanted, *known])


class ArraySchema(NamedTuple):
    shape: Sequence[int]
    pixels: bool = False
    digits: bool = False
    """Pictures are digits, to be brought into MNIST's form."""
    resize: Resize = "stretch"
    ground: Ground | None = None
    """What every picture in training was set against, if they agreed."""

    def labelled(self) -> "ArraySchema":
        return self


Schema = TableSchema | ArraySchema


class Source(Protocol):
    """Rows as they arrive. An encoding asks for the view that it needs, which may be refused.

    Each view comes with its warnings.
    """

    def columns(self, schema: TableSchema) -> tuple[Columns, list[str]]: ...

    def numbers(self, schema: ArraySchema) -> tuple[Any, list[str]]:
        """An array or a list, with an item for each row. The encoding checks them."""


class Oddities(NamedTuple):
    """How many values are missing, are categories that training never saw, or lie far outside."""

    missing: int = 0
    unseen: int = 0
    out_of_range: int = 0


class Inputs(NamedTuple):
    """Rows that an encoding has read and checked."""

    values: NDArray[Any]
    """[rows, any]"""
    warnings: list[str]
    oddities: Oddities = Oddities()
    quote: Callable[[int, str], Cell] | None = None
    """For a table: what the user wrote in this row and column. None if it is missing."""

    def part(self, first: int, count: int) -> "Inputs":
        values, quote = self.values[first : first + count], self.quote
        shifted = (lambda row, column: quote(first + row, column)) if quote else None
        return Inputs(values, self.warnings, quote=shifted)


class Variable(NamedTuple):
    """What one place in a row of `Inputs.values` stands for."""

    column: str
    ordered: bool
    """A quantity. Otherwise only equal values are alike."""
    cyclic: bool
    blank: float = np.nan
    """What an empty cell is read as."""
    learned: bool = False
    """It is a score, learned from targets for the column's words or rare values."""
    pooled: bool = False
    """It is a category of so many values that most set no input of their own."""


class Measure(NamedTuple):
    """Something that each row has, by which two sets of rows can be compared."""

    name: str
    kind: Literal["number", "date", "category", "text"]
    values: Floats
    """NaN if missing. A category is its place in `labels`: past the end if rare, -1 if unseen.

    A text is its highest score, which is 0 if it holds no term that has a weight.
    """
    labels: Sequence[str] = ()
    limits: tuple[float, float] | None = None
    """Values beyond these are far outside training."""


class Encoding(Protocol):
    """From raw rows to the network's inputs. It is fitted once, and is plain data."""

    @property
    def width(self) -> int:
        """How many inputs the network gets."""

    @property
    def schema(self) -> Schema: ...

    @property
    def target(self) -> str | None:
        """The name of the column that held the targets, if they had one."""

    @property
    def variables(self) -> Sequence[Variable]:
        """One for each of a row's values, or none if those have no names."""

    @property
    def axes(self) -> Sequence[str] | None:
        """The names of a row's values, if it is a point in a plane."""

    @property
    def picture(self) -> Sequence[int] | None:
        """The shape of a row, if it is a picture."""

    def describe(self) -> dict[str, Any]:
        """What a row must hold, as the API shows it."""

    def example(self) -> Any:
        """A row to try, as JSON."""

    def read(self, source: Source) -> Inputs: ...

    def encode(self, values: NDArray[Any]) -> "Rows": ...

    def emphasis(self, values: NDArray[Any], targets: NDArray[Any]) -> Floats:
        """How much each input would be made to count, if it were fitted to these rows."""

    def views(
        self, values: NDArray[Any], count: int, kinds: Collection[Numbers]
    ) -> tuple[Self, dict[Numbers, "View"]]:
        """With any more inputs that they need. `values` are of some of `count` training rows."""

    def measures(self, values: NDArray[Any]) -> Iterator[Measure]:
        """Of these `Inputs.values`: each column, or what stands in for columns."""

    def tensors(self, taken: Collection[str]) -> list[Tensor]:
        """The inputs of /v2 and ONNX. None has a name that is `taken`."""

    def to_onnx(self, op: Graph) -> list[Block]:
        """`read` and `encode`, as nodes that start from `tensors`."""
