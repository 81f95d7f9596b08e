"""Fitting a table's encoding to its training rows."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from epochal.data.protocols import LARGEST, Columns, Floats, TableSchema
from epochal.data.tables.encoding.features import (
    DAY,
    WEEK,
    YEAR,
    Category,
    Feature,
    Number,
    spelled,
)
from epochal.data.tables.encoding.fitted import Input, TableEncoding
from epochal.data.tables.encoding.knots import place_knots
from epochal.data.tables.encoding.relevance import ROWS_PER_FEATURE, relevance
from epochal.data.tables.encoding.timeline import NO_SCORE, along_time
from epochal.data.tables.encoding.usual import fit_usual
from epochal.errors import Invalid
from epochal.specs.dataset import Column

_MONDAY = 4 * DAY  # 5 January 1970

_GAIN = 0.5
"""Of knots and categories, beside standard scores: it sets how fast their weights learn."""
_FEW_KNOTTED = 12
_KNOT_SAMPLE = 50_000
_SIGNAL_CLASSES = 10
_MOST_SLOTS = 2_000
_MOST_VALUES = 50_000


def fit_table(
    columns: Columns, targets: NDArray[Any], schema: TableSchema, codes: list[str], time: str | None
) -> TableEncoding:
    """Fit on training rows, whose `targets` are class indices or standardised values.

    Columns that turn out to be constant in these rows are left out. `codes` are columns of numbers
    that stand for categories. Later rows will lie beyond these in the column `time`.
    """
    signal = _signal(targets)
    inputs: list[Input] = []
    features: list[Feature] = []
    for column in schema.wanted:
        cells: Any = columns[column.name]
        fitted: Sequence[Feature]
        if column.type in ("number", "date") and column.name not in codes:
            fit = _fit_date if column.type == "date" else _fit_number
            fitted = numbers = fit(column.name, cells, signal)
            if numbers and column.name == time:
                fitted = along_time(numbers, cells, signal)
        else:
            fitted = _fit_category(column.name, cells)
        if fitted:
            features += fitted
            inputs.append(Input.of(column, _example(column, cells, fitted[0])))
    if not features:
        raise Invalid("no column varies among the training rows. Hold out fewer rows.", "dataset")
    target = schema.target_column
    assert target
    file = dict(schema.options), list(schema.header)
    encoding = TableEncoding(
        inputs, features, list(schema.names), target.name, Input.of(target), *file
    )
    if len(targets) >= ROWS_PER_FEATURE * len(features):
        weights = [1.0] * len(features)
    else:
        ordered = [isinstance(feature, Number) for feature in features]
        weights = relevance(encoding.cells(columns), ordered, signal)
    usual = fit_usual(encoding, columns, signal)
    inputs = [replace(item, usual=its) for item, its in zip(inputs, usual, strict=True)]
    return replace(encoding, inputs=inputs, features=_weighted(features, weights))


def _weighted(features: list[Feature], weights: list[float]) -> list[Feature]:
    # The more columns have knots, the more room they give for noise, so the less each counts.
    knotted = sum(isinstance(feature, Number) and bool(feature.knots) for feature in features)
    knot_gain = _GAIN * math.sqrt(_FEW_KNOTTED / max(knotted, _FEW_KNOTTED))

    def gain(number: Number) -> float:
        return 1.0 if number.scale == NO_SCORE else knot_gain  # Its knots are all that it has.

    return [
        replace(feature, gain=gain(feature) * weight, scale=feature.scale / weight)
        if isinstance(feature, Number)
        else replace(feature, gain=_GAIN * weight)
        for feature, weight in zip(features, weights, strict=True)
    ]


def _signal(targets: NDArray[Any]) -> NDArray[Any]:
    """[rows, any]: the values, or whether each row is of each of the commonest classes."""
    if targets.dtype.kind == "f":
        return targets[:, None]
    commonest = np.argsort(-np.bincount(targets), kind="stable")[:_SIGNAL_CLASSES]
    return np.asarray(targets[:, None] == commonest)


def _fit_number(
    name: str, cells: Floats, signal: NDArray[Any], period: float = 0.0, origin: float = 0.0
) -> list[Number]:
    rows = np.flatnonzero(~np.isnan(cells))
    if not len(rows):
        return []
    # A date's own feature says whether it is missing, so its cycles need not.
    missing = float(len(rows) < len(cells) and not period)
    values = np.clip(cells[rows], -LARGEST, LARGEST)
    values = (values - origin) % period if period else values
    if values.min() == values.max():
        # Only its presence can say anything. An endless scale keeps its value from counting.
        return [Number(name, float(values[0]), 1e300, [], 0.0, 1.0)] if missing else []
    order = _sample(len(values))
    order = order[np.argsort(values[order], kind="stable")]
    knots = place_knots(values[order], signal[rows[order]].astype(np.float64))
    centre, scale = _centre_and_scale(np.sort(values))
    return [Number(name, centre, scale, knots.tolist(), _GAIN, missing, period, origin)]


def _sample(count: int) -> NDArray[np.intp]:
    if count <= _KNOT_SAMPLE:
        return np.arange(count)
    return np.random.default_rng(0).choice(count, _KNOT_SAMPLE, replace=False)


def _centre_and_scale(ordered: Floats) -> tuple[float, float]:
    """The mean and spread, with the outer hundredths pulled in so that outliers don't set them."""
    tail = -(-len(ordered) // 100)
    inner = np.clip(ordered, ordered[tail], ordered[-1 - tail]) if len(ordered) > 20 else ordered
    values = inner if inner[0] < inner[-1] else ordered
    return float(values.mean()), max(float(values.std()), 1 / LARGEST)


def _fit_date(name: str, cells: Floats, signal: NDArray[Any]) -> list[Number]:
    """The date itself, and its place in each cycle that the training rows span at least twice."""
    features = _fit_number(name, cells, signal)
    span = np.nanmax(cells) - np.nanmin(cells) if features else 0
    for period, origin in ((DAY, 0.0), (WEEK, _MONDAY), (YEAR, 0.0)):
        if span >= 1.9 * period:
            features += _fit_number(name, cells, signal, period, origin)
    return features


def _fit_category(name: str, cells: Any) -> list[Feature]:
    counts = Counter(spelled(cells)).most_common(_MOST_VALUES)
    if len(counts) < 2:
        return []
    common = min(sum(count > 1 for _, count in counts), _MOST_SLOTS)
    slots = [min(rank, common) for rank in range(len(counts))]
    return [Category(name, [value or "" for value, _ in counts], slots, _GAIN)]


def _example(column: Column, cells: Any, feature: Feature) -> float | str | None:
    """A typical value, for forms and sample requests."""
    if isinstance(feature, Category):
        commonest = next(filter(None, feature.values))
        return float(commonest) if column.type == "number" else commonest
    values = cells[~np.isnan(cells)]
    middle = float(np.partition(values, len(values) // 2)[len(values) // 2])
    if column.type == "number":
        return middle
    return str(np.datetime64(int(middle), "s")).removesuffix("T00:00:00")


def estimate_size(used: list[Column], codes: list[str]) -> tuple[int, int]:
    """About how many inputs these columns become, and how many of them a row sets."""
    inputs = per_row = 0
    for column in used:
        numbers = 0 if column.name in codes else {"number": 1, "date": 4}.get(column.type, 0)
        if column.type == "date" and all(len(str(end)) <= 10 for end in column.summary.values()):
            numbers -= 1  # Whole days have no place in the day.
        inputs += numbers * (2 + min(column.distinct, 32))
        inputs += 0 if numbers else 1 + min(column.distinct, _MOST_SLOTS)
        per_row += 3 * numbers or 1
    return inputs, per_row
