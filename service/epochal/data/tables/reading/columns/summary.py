"""What the upload's reply says of a column."""

import math
from typing import Any

import numpy as np
import polars as pl

from epochal.data.tables.reading.dates import iso
from epochal.data.tables.reading.words import mean_words
from epochal.specs.dataset import Column, ColumnType, Notation

_SAMPLE, _LONGEST = 300, 2_000


def describe(name: str, kind: ColumnType, values: pl.Series, notation: Notation) -> Column:
    present = values.drop_nulls()
    summary: dict[str, Any] = {}
    integer, words = False, None
    if kind in ("category", "text"):
        counts = present.rename("text").value_counts()
        top = counts.lazy().sort(["count", "text"], descending=[True, False]).head(5).collect()
        distinct = len(counts)
        summary = {"top": top["text"].str.slice(0, 200).to_list()}
        some = present[:: 1 + len(present) // _SAMPLE].unique()
        words = mean_words(some.cast(pl.String).str.slice(0, _LONGEST).to_list())
    else:
        ordered = np.sort(present.to_numpy())
        distinct = int((ordered[1:] != ordered[:-1]).sum()) + bool(len(ordered))
        if distinct and kind == "date":
            summary = {"min": iso(ordered[0]), "max": iso(ordered[-1])}
        elif distinct:
            integer = bool((ordered == ordered.round()).all())
            middle = ordered[(len(ordered) - 1) // 2] / 2 + ordered[len(ordered) // 2] / 2
            mean = float(pl.Series(ordered).sum()) / len(ordered)
            summary = {
                "min": float(ordered[0]),
                "median": float(middle),
                "mean": float(f"{mean:.12g}") if math.isfinite(mean) else None,
                "max": float(ordered[-1]),
            }
    return Column(
        name=name,
        type=kind,
        missing=values.null_count(),
        distinct=distinct,
        integer=integer,
        words=words,
        summary=summary,
        notation=notation,
    )
