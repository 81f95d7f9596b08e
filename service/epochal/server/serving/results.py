"""Predictions as a table, for CSV replies and scoring runs."""

import io
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
import orjson
import polars as pl

from epochal.data.protocols import Cell
from epochal.data.tables.reading.names import column_names
from epochal.model.decoding import Label, Prediction, spell

Format = Literal["csv", "parquet"]


def result_columns(prediction: Prediction, format: Format) -> dict[str, Any]:
    """`prediction`, `probability_<label>` for each class, and what else was asked for."""
    named: list[tuple[str, Any]] = [("prediction", prediction.predictions)]
    if prediction.classes is not None and prediction.probabilities is not None:
        names = (f"probability_{spell(label)}" for label in prediction.classes)
        named += zip(names, np.ascontiguousarray(prediction.probabilities.T), strict=True)
    if prediction.lower is not None:
        named += [("lower", prediction.lower), ("upper", prediction.upper)]
    if prediction.sets is not None:
        named.append(("set", _sets(prediction.sets, prediction.classes, format)))
    for rank, reasons in enumerate(zip(*prediction.reasons or (), strict=True), 1):
        # With its type, since a part may hold only missing values.
        values = pl.Series([_as_text(reason["value"]) for reason in reasons], dtype=pl.String)
        named += [
            (f"reason_{rank}_column", [reason["column"] for reason in reasons]),
            (f"reason_{rank}_value", values),
            (f"reason_{rank}_effect", [reason["effect"] for reason in reasons]),
        ]
    titles, columns = zip(*named, strict=True)
    return dict(zip(column_names(titles), columns, strict=True))


def _sets(sets: list[list[Label]], classes: list[Label] | None, format: Format) -> Any:
    """In CSV they are JSON, since a label may hold any separator."""
    if format == "csv":
        return [orjson.dumps(labels).decode() for labels in sets]
    return pl.Series(sets, dtype=pl.List(pl.Series(classes).dtype))


def _as_text(value: Cell) -> str | None:
    """With no exponent, which would make a negative number look like a formula."""
    if isinstance(value, float):
        return np.format_float_positional(value, trim="-")
    return None if value is None else str(value)


def results_frame(prediction: Prediction, kept: pl.DataFrame, format: Format) -> pl.DataFrame:
    """The `kept` columns, then the prediction's."""
    own = (pl.Series(name, cells) for name, cells in result_columns(prediction, format).items())
    columns = [*kept.get_columns(), *own]
    names = column_names(column.name for column in columns)
    return pl.DataFrame(dict(zip(names, columns, strict=True)))


def with_short_times(frame: pl.DataFrame) -> pl.DataFrame:
    """For CSV, where each time would otherwise end in a fraction of zeros."""
    return frame.with_columns(
        pl.col(pl.Datetime).dt.to_string("%FT%T%.f"), pl.col(pl.Time).dt.to_string("%T%.f")
    )


def to_parquet(frame: pl.DataFrame) -> bytes:
    file = io.BytesIO()
    frame.write_parquet(file, compression_level=1)
    return file.getvalue()


def join_parquet(parts: Sequence[bytes]) -> bytes:
    file = io.BytesIO()
    pl.scan_parquet(list(parts)).sink_parquet(file, compression_level=1)
    return file.getvalue()
