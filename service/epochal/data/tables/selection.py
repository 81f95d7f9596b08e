"""Which of a table's columns can be learned from, told from their summaries alone."""

import re
from typing import NamedTuple

from epochal.specs.dataset import Column, DatasetInfo
from epochal.specs.job import JobSpec

_ID_WORDS = frozenset(
    ["id", "uid", "uuid", "guid", "index", "idx", "key", "pk", "row", "rowid", "serial", "unnamed"]
)
_NUMBERING_WORDS = frozenset(["no", "nr", "number"])
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_FEW_COLUMNS = 4


class Selection(NamedTuple):
    used: list[Column]
    left_out: dict[str, str]
    """The reason, by column name."""


def select_columns(spec: JobSpec, info: DatasetInfo) -> Selection:
    skipped = {spec.target, *spec.ignore}
    offered = [column for column in info.columns if column.name not in skipped]
    selection = Selection([], {})
    for column in offered:
        kept = column.name in spec.keep
        if column.distinct + bool(column.missing) < 2:
            selection.left_out[column.name] = "constant" if column.distinct else "empty"
        elif not kept and _is_id(column, info):
            selection.left_out[column.name] = "an id"
        elif not kept and column.type == "text":
            selection.left_out[column.name] = "free text"
        else:
            selection.used.append(column)
    return selection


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
