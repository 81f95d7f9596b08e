"""Fitting a table's encoding to its training rows."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from epochal.data.dataset import Selection
from epochal.data.protocols import LARGEST, Columns, Floats, Indices, TableSchema
from epochal.data.tables.encoding.crossfit import Fit, count_scores
from epochal.data.tables.encoding.features import (
    DAY,
    WEEK,
    YEAR,
    Category,
    Feature,
    Number,
    cells_of,
    spelled,
)
from epochal.data.tables.encoding.fitted import Input, TableEncoding
from epochal.data.tables.encoding.knots import place_knots
from epochal.data.tables.encoding.relevance import ROWS_PER_FEATURE, relevance, signal_of
from epochal.data.tables.encoding.scorers import Scorer, Words
from epochal.data.tables.encoding.scoring import fit_scorers
from epochal.data.tables.encoding.terms import FEWEST_ROWS
from epochal.data.tables.encoding.timeline import NO_SCORE, along_time
from epochal.data.tables.encoding.usual import fit_usual
from epochal.data.tables.encoding.vocabulary import (
    blank_codes,
    blank_words,
    example_text,
    with_weights_of,
)
from epochal.errors import Invalid
from epochal.specs.dataset import Column

_MONDAY = 4 * DAY  # 5 January 1970

_GAIN = 0.5
"""Of knots and categories, beside standard scores: it sets how fast their weights learn."""
_FEW_KNOTTED = 12
_KNOT_SAMPLE = 50_000
MOST_INPUTS = 500
COMMON = 30
"""Among more than `MOST_INPUTS` values, one needs this many rows for an input of its own."""
_MOST_SLOTS = 2_000
"""The values that drift and leaks tell apart."""
_MOST_VALUES = 50_000


class Fitted(NamedTuple):
    encoding: TableEncoding
    scores: dict[str, Floats]
    """By column, [scores, rows]: what the training rows get in place of its scorer's own."""


def fit_table(
    columns: Columns, targets: NDArray[Any], selection: Selection, clusters: Indices | None
) -> Fitted:
    """Fit on training rows, whose `targets` are class indices or standardised values.

    Columns that turn out to be constant in these rows are left out, and so is text of no use.
    """
    schema, signal = selection.schema, signal_of(targets)
    assert isinstance(schema, TableSchema)
    assert schema.target_column
    own = {it.name: _fit_column(it, columns[it.name], signal, selection) for it in schema.wanted}
    fits = _fit_scorers(own, columns, targets, selection, clusters)
    inputs: list[Input] = []
    features: list[Feature] = []
    for column in schema.wanted:
        fitted = own[column.name]
        if fit := fits.get(column.name):
            fitted = [*fitted, *_fit_scores(column.name, fit.scores)]
        if fit or (fitted and column.type != "text"):
            features += fitted
            inputs.append(Input.of(column, _example(column, columns[column.name], fitted[0])))
    if not any(feature.width for feature in features):
        cause = "no column varies among the training rows"
        if selection.texts:
            cause += f", and no word is in {FEWEST_ROWS} of them"
        raise Invalid(f"{cause}. Give more rows, or hold out fewer.", "dataset")
    target, file = schema.target_column, (dict(schema.options), list(schema.header))
    scorers, scores = [it.scorer for it in fits.values()], {k: it.scores for k, it in fits.items()}
    encoding = TableEncoding(
        inputs, features, list(schema.names), target.name, Input.of(target), *file, scorers
    )
    if len(targets) >= ROWS_PER_FEATURE * len(features):
        weights = [1.0] * len(features)
    else:
        ordered = [isinstance(feature, Number) for feature in features]
        weights = relevance(cells_of(features, columns, scores), ordered, signal)
    usual = fit_usual(encoding, columns, scores, signal)
    inputs = [replace(item, usual=its) for item, its in zip(inputs, usual, strict=True)]
    return Fitted(replace(encoding, inputs=inputs, features=_weighted(features, weights)), scores)


def relearn(
    parent: TableEncoding,
    columns: Columns,
    targets: NDArray[Any],
    is_familiar: bool,
    clusters: Indices | None,
) -> Fitted:
    """The same inputs, from scorers that have also learned these rows.

    A scorer knows the targets of familiar rows, and would seem surer than it is. It starts afresh.
    """
    starts, grown = [], {}
    for scorer in parent.scorers:
        name = scorer.column
        blank: Scorer | None
        if isinstance(scorer, Words):
            blank = blank_words(name, columns[name], scorer.width, scorer)
        else:
            (category,) = (it for it in parent.plain_features if it.column == name)
            assert isinstance(category, Category)
            grown[name] = _with_values_of(columns[name], category)
            blank = blank_codes(grown[name], scorer.width)
        assert blank
        afresh = is_familiar and len(scorer.lacking(columns[name])) < len(targets)
        starts.append(blank if afresh else with_weights_of(scorer, blank))
    fits = fit_scorers(starts, parent.plain_features, columns, targets, clusters)
    features = [
        grown.get(it.column, it) if isinstance(it, Category) else it for it in parent.features
    ]
    encoding = replace(parent, features=features, scorers=[fit.scorer for fit in fits])
    return Fitted(encoding, {fit.scorer.column: fit.scores for fit in fits})


def _fit_column(
    column: Column, cells: Any, signal: NDArray[Any], selection: Selection
) -> Sequence[Feature]:
    """Its features, but for those of a scorer."""
    if column.name in selection.texts:
        return []
    if column.type not in ("number", "date") or column.name in selection.codes:
        return _fit_category(column, cells)
    numbers = (_fit_date if column.type == "date" else _fit_number)(column.name, cells, signal)
    return (
        along_time(numbers, cells, signal) if numbers and column.name == selection.time else numbers
    )


def _fit_scorers(
    own: dict[str, Sequence[Feature]],
    columns: Columns,
    targets: NDArray[Any],
    selection: Selection,
    clusters: Indices | None,
) -> dict[str, Fit]:
    """Those that help or that the user has asked for; or all, if there is nothing else."""
    width = count_scores(0 if targets.dtype.kind == "f" else int(targets.max()) + 1)
    blanks: list[Scorer | None] = []
    for name, fitted in own.items():
        if name in selection.texts:
            blanks.append(blank_words(name, columns[name], width))
        elif fitted and isinstance(category := fitted[0], Category) and category.common is not None:
            blanks.append(blank_codes(category, width))
    plain = [feature for fitted in own.values() for feature in fitted if feature.width]
    fits = fit_scorers([*filter(None, blanks)], plain, columns, targets, clusters)
    chosen = [fit for fit in fits if fit.helps or fit.scorer.column in selection.kept]
    return {fit.scorer.column: fit for fit in (chosen if chosen or plain else fits)}


def _fit_scores(name: str, scores: Floats) -> list[Number]:
    """Scores are nearly in line with the target already, so they need no knots."""
    numbers = []
    for place, values in enumerate(scores):
        present = values[~np.isnan(values)]
        centre, spread = (present.mean(), present.std()) if len(present) else (0, 0)
        missing = float(len(present) < len(values) and not place)
        scale = float(spread) or 1.0
        numbers.append(Number(name, float(centre), scale, [], 0.0, missing, score=place))
    return numbers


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


def _fit_category(column: Column, cells: Any) -> list[Feature]:
    counts = Counter(spelled(cells)).most_common(_MOST_VALUES)
    if len(counts) < 2:
        return []
    values = [value or "" for value, _ in counts]
    if len(counts) <= MOST_INPUTS and column.type != "text":
        repeated = sum(count > 1 for _, count in counts)
        return [Category(column.name, values, _slots(values, repeated), _GAIN)]
    # A value has an input or a score, never both: together they would tell its rows' targets.
    common = min(sum(count >= COMMON for _, count in counts), MOST_INPUTS)
    common *= column.type != "text"
    return [Category(column.name, values, _slots(values, _MOST_SLOTS), _GAIN, common)]


def _with_values_of(cells: Any, category: Category) -> Category:
    new = (value or "" for value, _ in Counter(spelled(cells)).most_common())
    values = [*dict.fromkeys([*category.values, *new])][:_MOST_VALUES]
    return replace(category, values=values, slots=_slots(values, _MOST_SLOTS))


def _slots(values: list[str], shared: int) -> list[int]:
    return [min(rank, shared) for rank in range(len(values))]


def _example(column: Column, cells: Any, feature: Feature) -> float | str | None:
    """A typical value, for forms and sample requests."""
    if isinstance(feature, Category):
        commonest = next(filter(None, feature.values))
        return float(commonest) if column.type == "number" else commonest
    if feature.score is not None:
        return example_text(cells)
    values = cells[~np.isnan(cells)]
    middle = float(np.partition(values, len(values) // 2)[len(values) // 2])
    if column.type == "number":
        return middle
    return str(np.datetime64(int(middle), "s")).removesuffix("T00:00:00")
