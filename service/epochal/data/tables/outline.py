"""Which of a table's columns can be learned from, told from their summaries alone."""

import difflib
import re
from collections.abc import Mapping
from typing import Any

from epochal.data.dataset import Selection, Traits
from epochal.data.protocols import TableSchema
from epochal.data.tables.encoding.fitting import estimate_size
from epochal.data.tables.reading.names import match_names
from epochal.errors import Invalid
from epochal.specs.dataset import Column, DatasetInfo, Roles
from epochal.wording import listed

_ID_WORDS = frozenset(
    ["id", "uid", "uuid", "guid", "index", "idx", "key", "pk", "row", "rowid", "serial", "unnamed"]
)
_NUMBERING_WORDS = frozenset(["no", "nr", "number"])
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_FEW_COLUMNS = 4
_OPENING = ("encoding", "separator", "header", "sheet")


class TableOutline:
    traits = Traits("records")

    def __init__(self, info: DatasetInfo) -> None:
        self.info = info
        self._columns = {column.name: column for column in info.columns}

    def select(self, roles: Roles) -> Selection:
        if not roles.target:
            raise Invalid(f"name the column to predict: one of {listed(self._columns)}.", "target")
        self._check(roles)
        skipped = {roles.target, *roles.ignore}
        offered = [column for column in self.info.columns if column.name not in skipped]
        left_out = {c.name: why for c in offered if (why := self._flaw(c, c.name in roles.keep))}
        if not (used := [column for column in offered if column.name not in left_out]):
            reasons = "".join(f" {name!r} is {why}." for name, why in list(left_out.items())[:20])
            raise Invalid(
                f"no column is left to learn from.{reasons} Ignore fewer, or name some in `keep`.",
                "ignore" if roles.ignore else "dataset",
            )
        target = self._columns[roles.target]
        opened_with = {k: v for k, v in (self.info.options or {}).items() if k in _OPENING}
        schema = TableSchema(
            used, list(self._columns), target.name, target, opened_with, self.info.header
        )
        needed = [*used, target, self._columns.get(roles.time_column or "", target)]
        doubt = next(filter(None, (column.doubt for column in needed)), None)
        width, set_per_row = estimate_size(used)
        row_bytes = 8 * set_per_row + 24 * len(self._columns)
        return Selection(target, used, left_out, schema, width, row_bytes, doubt)

    def offering(self, inputs: Mapping[str, Any], target: str | None = None) -> "TableOutline":
        if "columns" not in inputs:
            takes = f"arrays of shape {inputs['shape']}"
            raise Invalid(f"the model takes {takes}, but this dataset holds a table.")
        wanted = [*(column["name"] for column in inputs["columns"]), *filter(None, [target])]
        names = dict(
            zip(match_names(wanted, self._columns, where="the dataset"), wanted, strict=True)
        )
        columns = [
            c.model_copy(update={"name": names.get(c.name, c.name)}) for c in self.info.columns
        ]
        return TableOutline(self.info.model_copy(update={"columns": columns}))

    def _check(self, roles: Roles) -> None:
        columns = self._columns
        for field, names in roles.by_field().items():
            for name in names:
                if name not in columns:
                    close = difflib.get_close_matches(name, list(columns), 1)
                    hint = f"Did you mean {close[0]!r}?" if close else f"It has {listed(columns)}."
                    raise Invalid(f"the dataset has no column {name!r}. {hint}", field)
        if roles.target in roles.ignore:
            raise Invalid(f"{roles.target!r} is the target. Take it off the list.", "ignore")
        if both := [name for name in roles.keep if name in roles.ignore]:
            raise Invalid(f"{listed(both)} can't be both kept and ignored.", "keep")
        if roles.time_column and columns[roles.time_column].type not in ("date", "number"):
            raise Invalid(f"{roles.time_column!r} holds neither dates nor numbers.", "time_column")

    def _flaw(self, column: Column, kept: bool) -> str | None:
        if column.distinct + bool(column.missing) < 2:
            return "constant" if column.distinct else "empty"
        if kept:
            return None
        if _is_id(column, self.info):
            return "an id"
        return "free text" if column.type == "text" else None


def _is_id(column: Column, info: DatasetInfo) -> bool:
    present = info.rows - column.missing
    if column.type == "date" or present < 10 or column.distinct < 0.9 * present:
        return False
    words = [word.lower() for word in _WORD.findall(column.name)] or ["id"]  # such as "#"
    if column.type != "number":
        return column.type == "category" or words[-1] in _ID_WORDS
    if not column.integer:
        return False
    if words[-1] in _ID_WORDS | _NUMBERING_WORDS or words[0] == "id":
        return True
    # Beside few other columns, a count such as 0, 1, 2 is more likely to be the x of a curve.
    counts_rows = (column.summary.get("min"), column.summary.get("max")) in (
        (0, info.rows - 1),
        (1, info.rows),
    )
    return counts_rows and column.distinct == info.rows and len(info.columns) > _FEW_COLUMNS
