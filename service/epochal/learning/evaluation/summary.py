"""A model's training rows in brief, column by column: what later rows are compared with."""

from typing import Any

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from epochal.data.protocols import LARGEST, Encoding, Floats, Measure
from epochal.data.tables.ids import takes_new_values
from epochal.data.tables.reading.names import loosely
from epochal.learning.labelled import Labelled
from epochal.specs.job import JobSpec

_MOST_ROWS, _FEWEST_ROWS, _MOST_CELLS = 100_000, 2_000, 5_000_000
_CUTS = [0, 0.01, 0.025, *np.linspace(0.05, 0.95, 13), 0.975, 0.99, 1]
_CALENDAR = frozenset(["year", "yr", "quarter", "month", "mnth", "week"])


class Tally(Struct, frozen=True, omit_defaults=True):
    """How many of a column's values are of each kind."""

    rows: int
    missing: int
    zeros: int = 0
    quartiles: list[float] = []
    below: list[int] = []
    above: list[int] = []
    """For each of the profile's `cuts`. Zeros are apart: many of them would hide the rest."""
    labels: dict[str, int] = {}
    new: int = 0
    """Unseen categories. In training, the rare ones: as many as that are to be expected."""


class Profile(Struct, frozen=True, omit_defaults=True):
    tally: Tally
    cuts: list[float] = []
    moves: bool = False
    """It is a date or an id, whose values are expected to change."""
    weight: float = 1.0
    """What a row is worth as evidence. Less than 1 if the rows of an entity are alike in it."""


class Summary(Struct, frozen=True):
    columns: dict[str, Profile]
    entity: str | None
    """The input that names the entities behind the weights, if one does."""


def summarize(
    encoding: Encoding, rows: Labelled, spec: JobSpec, held_out: Labelled | None = None
) -> Summary:
    """Only `held_out` rows show how new texts score. Those of training were scored fold by fold."""
    width = len(encoding.variables) or encoding.width
    size = int(np.clip(_MOST_CELLS // width, _FEWEST_ROWS, _MOST_ROWS))
    sample = rows.sample(size)
    measures = list(encoding.measures(sample.read(encoding)))
    texts = {}
    if held_out and held_out.size and any(it.kind == "text" for it in measures):
        unlearned = encoding.measures(held_out.sample(size).read(encoding))
        texts = {it.name: it for it in unlearned if it.kind == "text"}
    info = rows.source.info
    commonest = {it.name: float(np.mean(it.values == 0)) for it in measures if it.labels}
    named = {c.name for c in info.columns if takes_new_values(c, info, commonest.get(c.name, 1))}
    ids = {it.name: it for it in measures if it.name in named}
    entity = clusters = None
    if spec.group_column:
        clusters = rows.source.levels(spec.group_column)[1][sample.rows]
    elif entity := max(ids, key=lambda name: len(ids[name].labels), default=None):
        codes, labels = ids[entity].values, ids[entity].labels
        clusters = np.where((codes >= 0) & (codes < len(labels)), codes, -1 - np.arange(len(codes)))
    columns = {}
    for item in measures:
        is_time = item.kind == "date" or item.name == spec.time_column
        moves = is_time or loosely(item.name) in _CALENDAR or item.name in ids
        shown = texts.get(item.name, item)
        has_order = item.name in texts or item.kind not in ("category", "text")
        cuts = _cuts(shown.values) if has_order and not moves else []
        weight = 1.0 if clusters is None else _weight(item.values, clusters)
        columns[item.name] = Profile(tally(shown, cuts, training=True), cuts, moves, weight)
    return Summary(columns, entity)


def tally(measure: Measure, cuts: list[float], training: bool = False) -> Tally:
    rows, present = len(measure.values), measure.values[~np.isnan(measure.values)]
    if measure.kind == "category":
        known = len(measure.labels)
        new, *counts, rare = np.bincount(present.astype(np.intp) + 1, minlength=known + 2).tolist()
        new += (rare + counts.count(1)) * training
        labels = {label: n for label, n in zip(measure.labels, counts, strict=True) if n}
        return Tally(rows, rows - len(present), labels=labels, new=new)
    others = np.sort(present) if measure.kind == "date" else _ordered(present)
    return Tally(
        rows,
        rows - len(present),
        len(present) - len(others),
        _quantiles(others, [0.25, 0.5, 0.75]),
        np.searchsorted(others, cuts, "left").tolist(),
        (len(others) - np.searchsorted(others, cuts, "right")).tolist(),
    )


def _cuts(values: Floats) -> list[float]:
    return sorted(set(_quantiles(_ordered(values), _CUTS)))


def _ordered(values: Floats) -> Floats:
    """Those that are neither missing nor 0, to the 7 digits that any file format keeps."""
    kept = np.clip(np.sort(values[np.abs(values) > 0]), -LARGEST, LARGEST)
    fractions, exponents = np.frexp(kept)
    return np.ldexp(fractions.astype(np.float32).astype(np.float64), exponents)


def _quantiles(ordered: Floats, shares: list[Any]) -> list[float]:
    places = np.rint(np.multiply(shares, len(ordered) - 1)).astype(np.intp)
    return list(ordered[places].tolist()) if len(ordered) else []


def _weight(values: Floats, clusters: NDArray[Any]) -> float:
    """One over the design effect, from how much of the ranks' variance lies within clusters."""
    _, members, sizes = np.unique(clusters, return_inverse=True, return_counts=True)
    ranks = np.searchsorted(np.sort(values), values).astype(np.float64)
    if len(sizes) == len(ranks) or not ranks.any():
        return 1.0
    means = np.bincount(members, ranks) / sizes
    within = np.sum((ranks - means[members]) ** 2) / (len(ranks) - len(sizes))
    noise = np.sqrt(2 * len(sizes)) / (len(ranks) - len(sizes))
    alike = max(0, 1 - within / ranks.var(ddof=1) - 2 * noise)
    return float(1 / (1 + (np.sum(sizes**2) / len(ranks) - 1) * alike))
