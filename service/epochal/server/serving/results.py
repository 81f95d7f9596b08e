"""Predictions as a table, for CSV replies and scoring runs."""

import io
from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from epochal.data.tables.reading.names import column_names
from epochal.model.decoding import Prediction, spell


def result_columns(prediction: Prediction) -> dict[str, Any]:
    """`prediction`, and `probability_<label>` for each class."""
    names, columns = ["prediction"], list[Any]([prediction.predictions])
    if prediction.classes is not None and prediction.probabilities is not None:
        names += [f"probability_{spell(label)}" for label in prediction.classes]
        columns.extend(np.ascontiguousarray(prediction.probabilities.T))
    return dict(zip(column_names(names), columns, strict=True))


def results_frame(prediction: Prediction, kept: pl.DataFrame) -> pl.DataFrame:
    """The `kept` columns, then the prediction's."""
    own = (pl.Series(name, cells) for name, cells in result_columns(prediction).items())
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
