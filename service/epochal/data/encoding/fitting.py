"""Fitting a table's encoding to its training rows."""

from collections import Counter
from typing import Any

import numpy as np

from epochal.data.encoding.features import LARGEST, Category, Feature, Floats, Number
from epochal.data.encoding.table import Input, TableEncoding
from epochal.data.reading import Columns
from epochal.specs.dataset import Column

DAY = 86_400.0
WEEK = 7 * DAY
YEAR = 365.2425 * DAY
_MONDAY = 4 * DAY  # 5 January 1970

_MOST_SLOTS = 2_000
_MOST_VALUES = 50_000


def fit_table(columns: Columns, used: list[Column], names: list[str], target: str) -> TableEncoding:
    """Fit on training rows. Columns that turn out to be constant there are left out."""
    inputs: list[Input] = []
    features: list[Feature] = []
    for column in used:
        cells: Any = columns[column.name]
        fit = {"number": _fit_number, "date": _fit_date}.get(column.type, _fit_category)
        if fitted := fit(column.name, cells):
            features += fitted
            example = _example(column, cells, fitted[0])
            notation = column.notation.model_dump(exclude_defaults=True)
            inputs.append(Input(column.name, column.type, example, notation))
    return TableEncoding(inputs, features, names, target)


def _fit_number(
    name: str, cells: Floats, period: float = 0.0, origin: float = 0.0
) -> list[Feature]:
    values = np.clip(cells[~np.isnan(cells)], -LARGEST, LARGEST)
    values = np.sort((values - origin) % period if period else values)
    if not len(values):
        return []
    missing = float(len(values) < len(cells))
    if values[0] == values[-1]:
        # Only its presence can say anything. An endless scale keeps its value from counting.
        return [Number(name, float(values[0]), 1e300, [], 0.0, 1.0)] if missing else []
    centre, scale = _centre_and_scale(values)
    knots, gain = _knots(values)
    return [Number(name, centre, scale, knots, gain, missing, period, origin)]


def _centre_and_scale(ordered: Floats) -> tuple[float, float]:
    """The mean and spread, with the outer hundredths pulled in so that outliers don't set them."""
    tail = -(-len(ordered) // 100)
    inner = np.clip(ordered, ordered[tail], ordered[-1 - tail]) if len(ordered) > 20 else ordered
    values = inner if inner[0] < inner[-1] else ordered
    return float(values.mean()), max(float(values.std()), 1 / LARGEST)


def _knots(ordered: Floats) -> tuple[list[float], float]:
    distinct = np.unique(ordered)
    if len(distinct) == 2:
        return [], 0.0
    if len(distinct) > 32:
        distinct = np.unique(ordered[np.linspace(0, len(ordered) - 1, 9).astype(int)])
    return distinct.tolist(), 0.5


def _fit_date(name: str, cells: Floats) -> list[Feature]:
    """The date itself, and its place in each cycle that the training rows span at least twice."""
    features = _fit_number(name, cells)
    span = np.nanmax(cells) - np.nanmin(cells) if features else 0
    for period, origin in ((DAY, 0.0), (WEEK, _MONDAY), (YEAR, 0.0)):
        if span >= 1.9 * period:
            features += _fit_number(name, cells[~np.isnan(cells)], period, origin)
    return features


def _fit_category(name: str, cells: Any) -> list[Feature]:
    counts = Counter(cells).most_common(_MOST_VALUES)
    if len(counts) < 2:
        return []
    common = min(sum(count > 1 for _, count in counts), _MOST_SLOTS)
    slots = [min(rank, common) for rank in range(len(counts))]
    return [Category(name, [value or "" for value, _ in counts], slots, 1.0)]


def _example(column: Column, cells: Any, feature: Feature) -> float | str | None:
    """A typical value, for forms and sample requests."""
    if isinstance(feature, Category):
        return next(filter(None, feature.values))
    values = cells[~np.isnan(cells)]
    middle = float(np.partition(values, len(values) // 2)[len(values) // 2])
    if column.type == "number":
        return middle
    return str(np.datetime64(int(middle), "s")).removesuffix("T00:00:00")


def estimate_size(used: list[Column], rows: int) -> tuple[int, int]:
    """At most how many inputs these columns become, and how many of them a row sets."""
    inputs = per_row = 0
    for column in used:
        numbers = {"number": 1, "date": 4}.get(column.type, 0)
        inputs += numbers * (2 + min(column.distinct, 32))
        inputs += 0 if numbers else 1 + min(column.distinct, _MOST_SLOTS)
        per_row += 3 * numbers or 1
    return inputs, per_row
