"""A reply's predictions as a table, with the columns that a scoring run would give."""

import json
from typing import TYPE_CHECKING, Any

from epochal.client.replies import Json

if TYPE_CHECKING:
    import polars as pl

TITLES = {"lower": "lower", "upper": "upper", "sets": "set"}


def result_columns(reply: Json) -> dict[str, list[Any]]:
    columns = {"file": reply["files"]} if "files" in reply else {}
    columns["prediction"] = reply["predictions"]
    for place, label in enumerate(reply.get("classes", ())):
        title = label if isinstance(label, str) else json.dumps(label)
        columns[f"probability_{title}"] = [shares[place] for shares in reply["probabilities"]]
    columns |= {title: reply[name] for name, title in TITLES.items() if name in reply}
    for rank, reasons in enumerate(zip(*reply.get("reasons", ()), strict=True), 1):
        for part in "column", "value", "effect":
            columns[f"reason_{rank}_{part}"] = [reason[part] for reason in reasons]
    return columns


def polars_frame(reply: Json) -> "pl.DataFrame":
    import polars as pl

    def series(title: str, cells: list[Any]) -> pl.Series:
        if title.startswith("probability_"):
            return pl.Series(title, cells, pl.Float32)
        if title.endswith("_value"):  # They come from columns of every type.
            return pl.Series(title, [it if it is None else str(it) for it in cells], pl.String)
        return pl.Series(title, cells)

    return pl.DataFrame([series(*column) for column in result_columns(reply).items()])


def index_of(data: Any) -> Any:
    """The labels of the rows of a pandas frame, or of one row of it."""
    if not hasattr(type(data), "iloc"):
        return None
    if data.ndim == 2:
        return data.index
    return None if data.name is None else [data.name]
