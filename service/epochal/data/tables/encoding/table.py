"""The fitted encoding of a table: from rows of raw cells to the network's inputs."""

from functools import cached_property
from typing import Any

import numpy as np
from msgspec import Struct
from msgspec.structs import asdict

from epochal.data.dataset import Dataset, Table
from epochal.data.tables import reading
from epochal.data.tables.encoding.features import UNSEEN, Category, Feature, Floats
from epochal.data.tables.encoding.sparse import SparseEncoder
from epochal.data.tables.reading import Columns
from epochal.data.tables.reading.cells import quoted
from epochal.engine import Rows
from epochal.errors import Invalid
from epochal.limits import Limits
from epochal.specs.dataset import Column, ColumnType

_WARNINGS_PER_COLUMN = 10
_CATEGORIES_SHOWN = 200


class Input(Struct, frozen=True):
    """A column that the model needs."""

    name: str
    type: ColumnType
    example: float | str | None
    notation: dict[str, Any]
    """The fields of its `Notation`: how the training table spelled its values."""


class TableEncoding(Struct, frozen=True, dict=True, tag="table"):
    """The network's inputs are those of `features`, side by side. A date has several features."""

    inputs: list[Input]
    features: list[Feature]
    names: list[str]
    """Every column of the training table, in order: the meaning of a row sent as a list."""
    target: str

    @property
    def width(self) -> int:
        return self._encoder.width

    def describe(self) -> dict[str, Any]:
        columns = {
            item.name: {"name": item.name, "type": item.type, "example": item.example}
            for item in self.inputs
        }
        for _, feature in self._categories:
            shown = sorted(filter(None, feature.values[:_CATEGORIES_SHOWN]))
            columns[feature.column] |= {"categories": shown}  # type: ignore[dict-item]
        return {"columns": list(columns.values())}

    def read_rows(self, rows: Any) -> Columns:
        """Take objects by column name, lists in column order, an array or a data frame."""
        if not isinstance(rows, list):
            rows = _as_list(rows)
        return reading.columns_from_rows(rows, self.wanted, self.names, self.target)

    def read_csv(self, body: bytes, limits: Limits) -> Columns:
        return reading.columns_from_csv(body, self.wanted, self.names, limits, self.target)

    def read_dataset(self, dataset: Dataset) -> Columns:
        if not isinstance(dataset, Table):
            raise Invalid("The model was trained on a table, but this dataset holds arrays.")
        return reading.columns_from_table(dataset, self.wanted)

    def encode(self, columns: Columns, first_row: int = 0) -> tuple[Rows, list[str]]:
        """The encoded rows, and warnings about values that training never saw."""
        cells = self.cells(columns)
        return self.encode_cells(cells), self._unseen(cells, columns, first_row)

    def cells(self, columns: Columns) -> Floats:
        """[features, rows]: numbers as they are, categories as their slots."""
        cells = np.empty((len(self.features), len(columns[self.inputs[0].name])))
        for index, feature in enumerate(self.features):
            column = columns[feature.column]
            cells[index] = feature.look_up(column) if isinstance(feature, Category) else column
        return cells

    def encode_cells(self, cells: Floats) -> Rows:
        return self._encoder.encode(cells)

    def _unseen(self, cells: Floats, columns: Columns, first_row: int) -> list[str]:
        warnings: list[str] = []
        if not (cells == UNSEEN).any():
            return warnings
        for index, feature in self._categories:
            name, rows = feature.column, np.flatnonzero(cells[index] == UNSEEN)
            warnings += [
                f"Row {first_row + row + 1}, column {name!r}: training never saw "
                f"{quoted(columns[name][row])}, so the prediction rests on the other columns."
                for row in rows[:_WARNINGS_PER_COLUMN].tolist()
            ]
            if (more := len(rows) - _WARNINGS_PER_COLUMN) > 0:
                warnings.append(f"Column {name!r}: {more:,} more rows hold values never seen.")
        return warnings

    @cached_property
    def _encoder(self) -> SparseEncoder:
        return SparseEncoder(self.features)

    @cached_property
    def _categories(self) -> list[tuple[int, Category]]:
        return [(i, item) for i, item in enumerate(self.features) if isinstance(item, Category)]

    @cached_property
    def wanted(self) -> list[Column]:
        return [
            Column.model_validate(asdict(item) | {"missing": 0, "distinct": 0})
            for item in self.inputs
        ]


def _as_list(rows: Any) -> list[Any]:
    if hasattr(rows, "to_dicts"):  # Polars
        return list(rows.to_dicts())
    if hasattr(rows, "notna"):  # pandas, whose several missing markers become None
        return list(rows.astype(object).where(rows.notna(), None).to_dict("records"))
    return list(rows.tolist() if isinstance(rows, np.ndarray) else rows)
