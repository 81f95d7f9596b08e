"""The fitted encoding of a table: from rows of raw cells to the network's inputs."""

from collections.abc import Collection, Iterator
from decimal import Decimal
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
from msgspec import Struct
from msgspec.structs import asdict, replace
from numpy.typing import NDArray

from epochal.data.protocols import Columns, Floats, Inputs, Measure, Source, TableSchema, Variable
from epochal.data.signature import Block, Graph, Tensor
from epochal.data.tables.encoding.features import BLANK, Category, Feature, Number, cells_of
from epochal.data.tables.encoding.lookout import Lookout, Usual
from epochal.data.tables.encoding.onnx_nodes import feature_nodes
from epochal.data.tables.encoding.relevance import ROWS_PER_FEATURE, relevance, signal_of
from epochal.data.tables.encoding.scorers import Scorer, Words
from epochal.data.tables.encoding.sparse import SparseEncoder
from epochal.data.tables.encoding.views import fit_views
from epochal.data.tables.reading.by_schema import quote
from epochal.data.view import View
from epochal.engine import Rows
from epochal.specs.dataset import Column, ColumnType, DatasetInfo, ReadOptions
from epochal.specs.sections import Numbers

_CATEGORIES_SHOWN = 200
_SOURCES = {
    "Number": ("number", "date"),
    "Category": ("number", "category", "text"),
    "Category Codes": ("number", "category", "text"),
    "Words": ("category", "text"),
}
"""The ways in which a column is read, and the types that allow each."""


class Input(Struct, frozen=True):
    """A column of the training table."""

    name: str
    type: ColumnType
    example: float | str | None
    notation: dict[str, Any]
    """The fields of its `Notation`: how the training table spelled its values."""
    usual: Usual = Usual()

    @classmethod
    def of(cls, column: Column, example: float | str | None = None) -> Self:
        notation = column.notation.model_dump(exclude_defaults=True)
        return cls(column.name, column.type, example, notation)

    def column(self, format_1: bool = False) -> Column:
        column = Column.model_validate(asdict(self) | {"missing": 0, "distinct": 0})
        if format_1 and self.type == "number":
            column.notation.dash_negates = True
        elif format_1 and self.type == "date":
            column.notation.year = int(str(self.example)[:4])
        return column

    def written(self) -> float | str | None:
        """The example, as text where an edited copy would otherwise be misread."""
        notation = self.column().notation
        percent = notation.sign == "%"
        if not isinstance(self.example, float) or not (percent or notation.decimal == ","):
            return self.example
        digits = Decimal(str(self.example)).scaleb(2 * percent).normalize()
        return f"{digits:f}".replace(".", notation.decimal) + "%" * percent


class TableEncoding(Struct, frozen=True, dict=True, tag="table"):
    """The network's inputs are those of `features`, side by side. A date has several features."""

    inputs: list[Input]
    features: list[Feature]
    names: list[str]
    """Every column of the training table."""
    target: str
    target_column: Input | None = None
    options: dict[str, Any] = {}
    header: list[str] = []
    """As in `TableSchema`."""
    scorers: list[Scorer] = []

    picture = None

    def __post_init__(self) -> None:
        types = {column.name: column.type for column in self.schema.wanted}
        ways: dict[str, set[str]] = {}
        for reader in (*self.plain_features, *self.scorers):
            ways.setdefault(reader.column, set()).add(type(reader).__name__)
        fitting = all(
            types.get(name) in _SOURCES.get(" ".join(sorted(way)), ()) for name, way in ways.items()
        )
        given = [(it.column, score) for it in self.scorers for score in range(it.width)]
        taken = [(it.column, it.score) for it in self.features if _is_score(it)]  # type: ignore[union-attr]
        counts = {len(ways), len(types), len(self.inputs)}
        if not fitting or given != taken or len(counts) > 1 or types.keys() - self.names:
            raise ValueError("the features don't fit the columns")
        if len(self.header) not in (0, len(self.names)):
            raise ValueError("the header does not fit the columns")
        ReadOptions.model_validate(self.options)

    @cached_property
    def width(self) -> int:
        return sum(feature.width for feature in self.features)

    @property
    def plain_features(self) -> list[Feature]:
        """Those that need no scorer."""
        return [feature for feature in self.features if not _is_score(feature)]

    @property
    def variables(self) -> list[Variable]:
        return [
            Variable(it.column, True, bool(it.period), learned=_is_score(it))
            if isinstance(it, Number)
            else Variable(
                it.column, False, False, it.look_up([None])[0], pooled=it.common is not None
            )
            for it in self.features
        ]

    @property
    def axes(self) -> list[str] | None:
        is_plane = [item.type for item in self.inputs] == ["number", "number"] and not self.scorers
        return [item.name for item in self.inputs] if is_plane else None

    def describe(self) -> dict[str, Any]:
        columns = {
            item.name: {"name": item.name, "type": item.type, "example": item.example}
            for item in self.inputs
        }
        for _, feature in self._categories:
            shown = sorted(filter(None, feature.values[:_CATEGORIES_SHOWN]))
            columns[feature.column] |= {"categories": shown}  # type: ignore[dict-item]
        return {"columns": list(columns.values())} | (
            {"options": self.options} if self.options else {}
        )

    def example(self) -> dict[str, Any]:
        return {item.name: item.written() for item in self.inputs}

    def continued(self, info: DatasetInfo, schema: TableSchema) -> Self:
        """The same features, for a model that goes on to learn from a table written otherwise."""
        assert schema.target_column
        notations = {column.name: Input.of(column).notation for column in info.columns}
        changes = {
            "inputs": [replace(item, notation=notations[item.name]) for item in self.inputs],
            "target_column": replace(Input.of(schema.target_column), name=self.target),
            "options": self.options | dict(schema.options),
        }
        if "columns" in (info.options or {}):  # Else rows without names keep their order.
            changes |= {"names": list(schema.names), "header": list(schema.header)}
        return replace(self, **changes)

    def read(self, source: Source) -> Inputs:
        """A value for each feature, and warnings about cells that training had nothing like."""
        columns, warnings = source.columns(self.schema)
        cells = self.cells(columns)
        warnings, oddities = self._lookout.inspect(cells, columns, warnings)
        return Inputs(cells.T, warnings, oddities, partial(quote, columns))

    def emphasis(self, values: Floats, targets: NDArray[Any]) -> Floats:
        if len(targets) >= ROWS_PER_FEATURE * len(self.features):
            return np.ones(self.width)
        ordered = [isinstance(feature, Number) for feature in self.features]
        weights = relevance(values.T, ordered, signal_of(targets))
        return np.repeat(weights, [feature.width for feature in self.features])

    def views(
        self, values: NDArray[Any], count: int, kinds: Collection[Numbers]
    ) -> tuple[Self, dict[Numbers, View]]:
        features, views = fit_views(self.features, values, count, kinds)
        return replace(self, features=features), views

    def encode(self, values: Floats) -> Rows:
        return self._encoder.encode(np.ascontiguousarray(values.T))

    def measures(self, values: Floats) -> Iterator[Measure]:
        for item, place in zip(self.inputs, self.places, strict=True):
            feature, cells = self.features[place], values[:, place]
            if isinstance(feature, Category):
                is_shared = len(feature.values) > feature.slot_count
                labels = feature.values[: feature.slot_count - is_shared]
                present = np.where(cells % 1 == BLANK, np.nan, cells)
                yield Measure(item.name, "category", present, labels)
            elif isinstance(words := self._scorers.get(item.name), Words):
                yield Measure(item.name, "text", values[:, place : place + words.width].max(axis=1))
            else:
                kind: Any = item.type
                yield Measure(item.name, kind, cells, limits=item.usual.limits)

    def tensors(self, taken: Collection[str]) -> list[Tensor]:
        """One for each of `inputs`, in order."""
        names, tensors = {*taken, *(item.name for item in self.inputs)}, []
        for item in self.inputs:
            name = item.name
            while item.name in taken and name in names:
                name += "_input"
            tensors.append(
                Tensor(name, "FP64" if item.type in ("number", "date") else "BYTES", [-1])
            )
        return tensors

    def to_onnx(self, op: Graph) -> list[Block]:
        return feature_nodes(op, self.schema.wanted, self.features, self.scorers)

    def cells(self, columns: Columns) -> Floats:
        scores = {name: it.score(columns[name]) for name, it in self._scorers.items()}
        return cells_of(self.features, columns, scores)

    def score_places(self, column: str) -> list[int]:
        return [at for at, it in enumerate(self.features) if it.column == column and _is_score(it)]

    @cached_property
    def _scorers(self) -> dict[str, Scorer]:
        return {scorer.column: scorer for scorer in self.scorers}

    @cached_property
    def places(self) -> list[int]:
        """For each of `inputs`, the feature whose cells are its values."""
        first = {item.column: place for place, item in reversed([*enumerate(self.features)])}
        return [first[item.name] for item in self.inputs]

    @cached_property
    def _lookout(self) -> Lookout:
        usual = [item.usual for item in self.inputs]
        return Lookout(self.schema.wanted, usual, self.places, self.variables)

    @cached_property
    def _encoder(self) -> SparseEncoder:
        return SparseEncoder(self.features)

    @cached_property
    def _categories(self) -> list[tuple[int, Category]]:
        return [(i, item) for i, item in enumerate(self.features) if isinstance(item, Category)]

    @cached_property
    def schema(self) -> TableSchema:
        wanted = [item.column(format_1=not self.target_column) for item in self.inputs]
        target = self.target_column.column() if self.target_column else None
        return TableSchema(wanted, self.names, self.target, target, self.options, self.header)


def _is_score(feature: Feature) -> bool:
    return isinstance(feature, Number) and feature.score is not None
