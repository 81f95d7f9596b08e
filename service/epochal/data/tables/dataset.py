"""A table in memory, and its stored form, which is Parquet. Polars is loaded on first use."""

import io
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import TYPE_CHECKING, Any, NoReturn, Self

import numpy as np
from numpy.typing import NDArray

from epochal.data import storage
from epochal.data.dataset import Selection
from epochal.data.fingerprints import Fingerprints, named, of_cells, of_texts
from epochal.data.protocols import (
    ArraySchema,
    Columns,
    Encoding,
    Floats,
    Indices,
    Schema,
    TableSchema,
)
from epochal.data.storage import Opener
from epochal.data.tables.encoding.fitted import TableEncoding
from epochal.data.tables.encoding.fitting import fit_table, relearn
from epochal.data.tables.outline import TableOutline
from epochal.data.tables.reading.names import loosely, match_names
from epochal.errors import Invalid
from epochal.specs.dataset import Column, DatasetInfo

if TYPE_CHECKING:
    import polars as pl

    from epochal.data.tables.original import Original

_ROUGH_BITS = 36
"""Shared among the fractions of a row, these tell a million rows apart."""


@dataclass(frozen=True)
class Table:
    """Numbers are Float64, dates Float64 Unix seconds, the rest String. Missing is null."""

    info: DatasetInfo
    frame: "pl.DataFrame"
    original: Opener | None = None
    """Opens the file that it was read from, if that is stored."""
    taken: Indices | None = None
    """Which of that file's rows these are, unless they are all."""
    test_rows = validation_rows = originals = None

    @property
    def outline(self) -> TableOutline:
        return TableOutline(self.info)

    def columns(self, schema: TableSchema) -> tuple[Columns, list[str]]:
        """A model that reads its columns as this table does has nothing to read again."""
        own = {column.name: column for column in self.info.columns}
        if all(_read_alike(column, own.get(column.name)) for column in schema.wanted):
            return {column.name: self._values_of(column) for column in schema.wanted}, []
        # What this table has set aside as missing is no reason to refuse another model its rows.
        wanted = [_forgiving(column, own.get(column.name)) for column in schema.wanted]
        options = {**schema.options, "sheet": None}  # Its rows are those of its own sheet.
        return self.as_sent().columns(schema._replace(wanted=wanted, options=options))

    def numbers(self, schema: ArraySchema) -> NoReturn:
        raise Invalid(
            f"the model takes arrays of shape {schema.shape}, but this dataset is a table."
        )

    def as_sent(self) -> "Original":
        from epochal.data.tables.original import Original

        return Original(self)

    def read_as(self, schema: Schema) -> tuple["Table", list[str]]:
        if isinstance(schema, ArraySchema):
            self.numbers(schema)
        return self.as_sent().as_table(schema)

    def take(self, rows: Indices) -> Self:
        taken = rows if self.taken is None else self.taken[rows]
        return replace(self, frame=self.frame[rows], taken=taken)

    def values(self, name: str | None) -> NDArray[Any]:
        return self.column(name).to_numpy()

    def levels(self, name: str | None) -> tuple[list[Any], Indices]:
        cells = self.column(name)
        levels = cells.drop_nulls().unique().sort().to_list()
        return levels, cells.rank("dense").fill_null(len(levels) + 1).to_numpy().astype(np.intp) - 1

    def fingerprints(self, schema: Schema, steps: Floats | None = None) -> Fingerprints:
        if isinstance(schema, ArraySchema):
            self.numbers(schema)
        readings = [(column.name, column.type, column.notation) for column in schema.wanted]
        if (key := repr([readings, steps is None or steps.tolist()])) not in self._fingerprints:
            self._fingerprints[key] = reduce(np.add, self.cell_prints(schema, steps))
        return self._fingerprints[key]

    def cell_prints(self, schema: Schema, steps: Floats | None = None) -> Iterable[Fingerprints]:
        for place, (name, cells) in enumerate(self._inputs(schema)):
            if steps is not None and steps[place]:
                # An odd offset keeps round numbers away from the edge of a step.
                with np.errstate(over="ignore"):
                    cells = np.floor(cells / steps[place] + 0.37)
            yield named(loosely(name), _cell_prints(cells))

    def grain(self, schema: Schema) -> Floats:
        spreads = np.array([_spread_of_fractions(cells) for _, cells in self._inputs(schema)])
        return np.asarray(spreads / 2 ** max(1, _ROUGH_BITS / (np.count_nonzero(spreads) or 1) - 2))

    def _inputs(self, schema: Schema) -> list[tuple[str, Any]]:
        assert isinstance(schema, TableSchema)
        columns, _ = self.columns(schema)
        return [(column.name, columns[column.name]) for column in schema.wanted]

    def fit(
        self,
        selection: Selection,
        rows: Indices,
        targets: NDArray[Any],
        parent: Encoding | None,
        clusters: Indices | None = None,
    ) -> Encoding:
        schema = selection.schema
        assert isinstance(schema, TableSchema)
        if isinstance(parent, TableEncoding):
            encoding = parent.continued(self.info, schema)
            if not encoding.scorers:
                return encoding
            columns = self.take(rows).columns(encoding.schema)[0]
            encoding, scores = relearn(encoding, columns, targets, selection.familiar, clusters)
        else:
            columns = self.take(rows).columns(schema)[0]
            encoding, scores = fit_table(columns, targets, selection, clusters)
        places = np.full(len(self.frame) if scores else 0, -1, np.int32)
        for scorer in encoding.scorers:
            places[rows] = np.arange(len(rows))
            self._out_of_fold[scorer.column, scorer.weights] = places, scores[scorer.column]
        return encoding

    def read(self, encoding: Encoding, rows: Indices) -> NDArray[Any]:
        values = encoding.read(self.take(rows)).values
        assert isinstance(encoding, TableEncoding)
        for scorer in encoding.scorers:
            if found := self._out_of_fold.get((scorer.column, scorer.weights)):
                places, scores = found
                learned = np.flatnonzero(places[rows] >= 0)
                cells = np.ix_(learned, np.array(encoding.score_places(scorer.column)))
                values[cells] = scores.T[places[rows[learned]]]
        return values

    def same_cells(self, other: object) -> bool:
        return isinstance(other, Table) and self.as_sent().cells().equals(other.as_sent().cells())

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
    def restore(cls, info: DatasetInfo, content: bytes, original: Opener | None) -> Self:
        import polars as pl

        storage.check_format(int(pl.read_parquet_metadata(io.BytesIO(content))[storage.FORMAT_KEY]))
        return cls(info, pl.read_parquet(content), original)

    def column(self, name: str | None) -> "pl.Series":
        """Nameless, since Polars takes a name such as ^a.*$ for a pattern."""
        if name not in self._names:
            (name,) = match_names([name or ""], self._names, where="The dataset")
        return self.frame[name].alias("")

    @cached_property
    def _names(self) -> dict[str, None]:
        return dict.fromkeys(self.frame.columns)

    @cached_property
    def _fingerprints(self) -> dict[str, Fingerprints]:
        """A job asks for the same ones to split, to keep its record and to contest an alias."""
        return {}

    @cached_property
    def _out_of_fold(self) -> dict[tuple[str, bytes], tuple[NDArray[np.int32], Floats]]:
        """For each scorer fitted here: each row's place among its scores or -1, and those."""
        return {}

    def _values_of(self, column: Column) -> Any:
        cells = self.column(column.name)
        return cells.to_numpy() if cells.dtype.is_float() else cells


def _spread_of_fractions(cells: Any) -> float:
    """The distance between the quartiles, unless the cells have no digits to lose."""
    if not isinstance(cells, np.ndarray):
        return 0
    some = cells[:: 1 + len(cells) // 2_000]
    some = some[np.abs(some) < 2**50]
    return float(np.ptp(np.percentile(some, [25, 75]))) if (some != np.rint(some)).any() else 0


def _cell_prints(cells: Any) -> Fingerprints:
    import polars as pl

    if isinstance(cells, np.ndarray):
        return of_cells(cells)
    texts = pl.Series("", cells, pl.String).fill_null("")
    distinct = texts.unique()
    return texts.replace_strict(distinct, pl.Series(of_texts(distinct))).to_numpy()


def _read_alike(column: Column, own: Column | None) -> bool:
    if own is None or own.doubt:
        return False
    unused = set() if own.notation.unix else {"year"}
    notations = [each.notation.model_dump(exclude=unused) for each in (own, column)]
    return own.type == column.type and notations[0] == notations[1]


def _forgiving(column: Column, own: Column | None) -> Column:
    faults = [*column.notation.faults, *(own.notation.tolerated if own else [])]
    notation = column.notation.model_copy(update={"faults": faults})
    return column.model_copy(update={"notation": notation})
