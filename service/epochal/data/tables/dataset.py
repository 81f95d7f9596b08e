"""A table in memory, and its stored form, which is Parquet. Polars is loaded on first use."""

import io
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NoReturn, Self

import numpy as np
from numpy.typing import NDArray

from epochal.data import storage
from epochal.data.dataset import Selection
from epochal.data.protocols import ArraySchema, Columns, Encoding, Indices, TableSchema
from epochal.data.tables.encoding.fitting import DAY, fit_table
from epochal.data.tables.outline import TableOutline
from epochal.data.tables.reading.names import match_names
from epochal.errors import Invalid
from epochal.specs.dataset import Column, DatasetInfo

if TYPE_CHECKING:
    import polars as pl


@dataclass(frozen=True)
class Table:
    """Numbers are Float64, dates Float64 Unix seconds, the rest String. Missing is null."""

    info: DatasetInfo
    frame: "pl.DataFrame"
    test_rows = validation_rows = None

    @property
    def outline(self) -> TableOutline:
        return TableOutline(self.info)

    def columns(self, schema: TableSchema) -> Columns:
        from epochal.data.tables.reading.batches import columns_from_table

        return columns_from_table(self, schema.wanted)

    def numbers(self, schema: ArraySchema) -> NoReturn:
        raise Invalid("The model was trained on arrays, but this dataset is a table.")

    def take(self, rows: Indices) -> Self:
        return replace(self, frame=self.frame[rows])

    def values(self, name: str | None) -> NDArray[Any]:
        return self._column(name).to_numpy()

    def levels(self, name: str | None) -> tuple[list[Any], Indices]:
        cells = self._column(name)
        levels = cells.drop_nulls().unique().sort().to_list()
        return levels, cells.rank("dense").fill_null(len(levels) + 1).to_numpy().astype(np.intp) - 1

    def hashes(self, selection: Selection) -> NDArray[Any]:
        names = match_names([column.name for column in selection.used], self.frame.schema)
        return self.frame[names].hash_rows().to_numpy()

    def varieties(self, selection: Selection) -> Iterable[int]:
        return (column.distinct + bool(column.missing) for column in selection.used)

    def fit(
        self, selection: Selection, rows: Indices, targets: NDArray[Any], parent: Encoding | None
    ) -> Encoding:
        schema = TableSchema(selection.used, self.frame.columns, selection.target.name)
        return parent or fit_table(self.take(rows).columns(schema), targets, schema)

    def shown(self, names: Sequence[str]) -> "pl.DataFrame":
        import polars as pl

        columns = {column.name: column for column in self.info.columns}
        return pl.DataFrame([_shown(self.frame[name], columns[name]) for name in names])

    def dump(self) -> bytes:
        output = io.BytesIO()
        self.frame.rechunk().write_parquet(
            output,
            compression_level=1,
            statistics=False,
            row_group_size=100_000,
            metadata={storage.FORMAT_KEY: str(storage.FORMAT)},
        )
        return output.getvalue()

    @classmethod
    def restore(cls, info: DatasetInfo, content: bytes) -> Self:
        import polars as pl

        storage.check_format(int(pl.read_parquet_metadata(io.BytesIO(content))[storage.FORMAT_KEY]))
        return cls(info, pl.read_parquet(content))

    def _column(self, name: str | None) -> "pl.Series":
        return self.frame[match_names([name or ""], self.frame.schema, where="The dataset")[0]]


def _shown(cells: "pl.Series", column: Column) -> "pl.Series":
    import polars as pl

    if column.type == "date":
        moments = (cells * 1e6).round().cast(pl.Int64).cast(pl.Datetime("us"))
        return moments.dt.date() if (cells % DAY == 0).all() else moments
    if column.type != "number":
        return cells
    if column.notation.clock and cells.is_between(0, DAY, closed="left").all():
        return (cells * 1e9).round().cast(pl.Int64).cast(pl.Time)
    if column.integer and (cells.abs() < 2**53).all():
        cells = cells.cast(pl.Int64)
    return cells.cast(pl.String) + column.notation.unit if column.notation.unit else cells
