"""Which of a table's columns can be learned from, told from their summaries alone."""

import difflib
from collections.abc import Collection, Mapping
from typing import Any

from epochal.data.dataset import Selection, Traits
from epochal.data.protocols import TableSchema
from epochal.data.tables.encoding.sizes import estimate_size, word_bytes
from epochal.data.tables.ids import (
    is_code,
    is_label,
    is_prose,
    is_row_id,
    leading_date,
    names_entities,
    possible_ids,
    repeated_id,
    row_id,
)
from epochal.data.tables.reading.names import loosely, match_present
from epochal.errors import Invalid
from epochal.specs.dataset import Column, ColumnType, DatasetInfo, Roles
from epochal.wording import listed

_OPENING = ("encoding", "separator", "header", "sheet")
_FEW = 20
"""A target of more numbers than this is taken for a quantity, in estimates."""


class TableOutline:
    traits = Traits("records")

    def __init__(self, info: DatasetInfo, inputs: Collection[str] = ()) -> None:
        """`inputs` are a model's, which are not left out whatever they look like."""
        self.info, self._inputs = info, inputs
        self._columns = {column.name: column for column in info.columns}

    @property
    def left_out(self) -> dict[str, str]:
        """The reason by column name, for a job that neither keeps nor ignores any."""
        return {c.name: why for c in self.info.columns if (why := self._flaw(c, kept=False))}

    def select(self, roles: Roles) -> Selection:
        if not roles.target:
            raise Invalid(f"name the column to predict: one of {listed(self._columns)}.", "target")
        self._check(roles)
        skipped = {roles.target, roles.group_column, *roles.ignore}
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
        codes = [c.name for c in used if is_code(c, self.info) and c.name != roles.time_column]
        texts = [c.name for c in used if is_prose(c, self.info) or is_label(c, self.info)]
        classes = target.distinct if target.type != "number" or target.distinct <= _FEW else 0
        width, row_bytes = estimate_size(used, codes, texts, self.info.rows, classes)
        row_bytes += 24 * len(self._columns)
        others = [c for c in self.info.columns if c.name not in (target.name, roles.time_column)]
        ids = [] if roles.group_column else others  # The groups say what belongs together.
        date = leading_date(others, self.info)
        return Selection(
            *(target, used, left_out, schema, width, row_bytes, doubt),
            codes=codes,
            texts=texts,
            word_bytes=word_bytes(used, texts),
            kept=roles.keep,
            time=roles.time_column or date,
            entity=repeated_id(ids, self.info),
            sure_entity=repeated_id([c for c in ids if names_entities(c, self.info)], self.info),
            possible_ids=possible_ids(ids, self.info),
            date=date,
            id_column=row_id(ids, self.info),
        )

    def offering(self, inputs: Mapping[str, Any]) -> "TableOutline":
        types = _types(inputs)
        optional = [name for name, kind in types.items() if kind == "text"]
        found = match_present([*types], optional, self._columns, (), "the dataset")
        return TableOutline(self.info, [*found.values()])

    def assuming(
        self, inputs: Mapping[str, Any], target: str | None, task: str | None
    ) -> "TableOutline":
        types = _types(inputs) | {target or "": "number" if task == "regression" else "category"}
        columns = dict(self._columns)
        spare = {loosely(name): name for name in columns if name not in types}
        for name, kind in types.items():
            own = name if name in columns else spare.pop(loosely(name), "")
            column = columns.pop(own, Column(name=name, type=kind, missing=0, distinct=2))
            facts = {"name": name, "type": kind, "distinct": max(2, column.distinct)}
            columns[name] = column.model_copy(update=facts)
        return TableOutline(self.info.model_copy(update={"columns": [*columns.values()]}), types)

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
        if group := roles.group_column:
            if group == roles.target or group in roles.keep:
                raise Invalid(f"{group!r} can't also be the target or in `keep`.", "group_column")
            if columns[group].distinct < 2:
                raise Invalid(f"{group!r} never varies, so it forms no groups.", "group_column")
        if roles.time_column and columns[roles.time_column].type not in ("date", "number"):
            raise Invalid(f"{roles.time_column!r} holds neither dates nor numbers.", "time_column")

    def _flaw(self, column: Column, kept: bool) -> str | None:
        if column.distinct + bool(column.missing) < 2:
            return "constant" if column.distinct else "empty"
        if kept or column.name in self._inputs:
            return None
        return "an id" if is_row_id(column, self.info) or is_label(column, self.info) else None


def _types(inputs: Mapping[str, Any]) -> dict[str, ColumnType]:
    if "columns" not in inputs:
        takes = f"arrays of shape {inputs['shape']}"
        raise Invalid(f"the model takes {takes}, but this dataset holds a table.")
    return {column["name"]: column["type"] for column in inputs["columns"]}
