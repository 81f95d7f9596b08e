"""Predictions as a table, for CSV replies and scoring runs."""

import io
from collections.abc import Sequence

import numpy as np
import polars as pl

from epochal.data.dataset import Dataset, Table
from epochal.data.tables.reading.names import column_names
from epochal.model.trained import Prediction
from epochal.specs.dataset import Column

DAY = 86_400


def results_frame(prediction: Prediction, kept: pl.DataFrame | None = None) -> pl.DataFrame:
    """The `kept` columns, `prediction`, and `probability_<label>` for each class."""
    columns = kept.get_columns() if kept is not None else []
    columns.append(pl.Series("prediction", prediction.predictions))
    if prediction.classes is not None and prediction.probabilities is not None:
        for label, shares in zip(prediction.classes, prediction.probabilities.T, strict=True):
            columns.append(pl.Series(f"probability_{label}", np.ascontiguousarray(shares)))
    names = column_names(column.name for column in columns)
    return pl.DataFrame(dict(zip(names, columns, strict=True)))


def kept_columns(dataset: Dataset, names: Sequence[str]) -> pl.DataFrame:
    """Columns in the form that users know them in: 17, not 17.0, and dates as dates."""
    if not isinstance(dataset, Table):  # whose one column is the target
        return pl.DataFrame(dict.fromkeys(names, dataset.targets))
    columns = {column.name: column for column in dataset.info.columns}
    return pl.DataFrame([_restored(dataset.frame[name], columns[name]) for name in names])


def _restored(cells: pl.Series, column: Column) -> pl.Series:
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
