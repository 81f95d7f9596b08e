"""Other ways to show a table's numbers to a network, so that a portfolio's settings err apart."""

import math
from collections.abc import Collection
from typing import TYPE_CHECKING

import numpy as np
from msgspec.structs import replace

from epochal.data.protocols import LARGEST, Floats, Indices
from epochal.data.tables.encoding.features import Feature, Number
from epochal.data.tables.encoding.knots import quantiles, tents
from epochal.data.tables.encoding.sparse import SparseEncoder
from epochal.data.tables.encoding.timeline import NO_SCORE
from epochal.data.view import NO_SOURCE, View
from epochal.specs.sections import Numbers

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_ALL_STEPS, _FEWEST_STEPS, _MOST_STEPS = 400, 4, 32
_STEP_CELLS = 5_000_000
_STEPS_LENGTH = 3.0
"""How far apart a column's least and greatest values lie, among its steps."""
_WITHOUT_STEPS = 0.5
"""The gain of a score that stands in for steps."""
_FAINTEST = 0.01
"""Whitening magnifies no direction by more than the inverse of this."""
_WHITE_VARIANCE = 16
_WHITENED_TOGETHER = 256


def count_steps(columns: int, rows: int) -> int:
    """For each of so many columns, at most. Unlike knots, every step takes room in every row."""
    in_all = min(_ALL_STEPS, _STEP_CELLS // rows)
    return min(_MOST_STEPS, max(_FEWEST_STEPS, in_all // max(columns, 1)))


def fit_views(
    usual: list[Feature], values: Floats, count: int, kinds: Collection[Numbers]
) -> tuple[list[Feature], dict[Numbers, View]]:
    """The features with the further knots that steps need, and the views of their inputs.

    `values` are those of some of the `count` training rows. No view is fitted to their targets.
    """
    numbers = {
        place: feature
        for place, feature in enumerate(usual)
        # A cycle has no ends, and the column of time has no score: both stay as they are.
        if isinstance(feature, Number) and not feature.period and feature.scale < NO_SCORE
    }
    knotted = {place: number for place, number in numbers.items() if number.knots}
    features, edges = list(usual), {}
    for place, number in knotted.items() if "steps" in kinds else ():
        edges[place] = _edges(number, values[:, place], count_steps(len(knotted), count))
        features[place] = replace(number, knots=np.union1d(number.knots, edges[place]).tolist())
    rows = SparseEncoder(features).encode(np.ascontiguousarray(values.T)).to_csr()
    starts = np.cumsum([0, *(feature.width for feature in features)])
    totals = rows.sum(axis=0, dtype=np.float64)
    strongest = max((number.gain for number in knotted.values()), default=1)

    def block(kind: Numbers, place: int) -> Floats:
        own, fine = numbers[place], features[place]
        assert isinstance(fine, Number)
        if kind == "whitened" or not own.knots:
            return _block(fine, _WITHOUT_STEPS if kind == "steps" else 1, np.empty((0, 0)))
        if kind == "knots":
            return _block(fine, 1, tents(fine.knots, own.knots))
        shares = totals[starts[place] + 2 : starts[place + 1]]
        return _block(fine, 0, _steps(fine.knots, edges[place], shares) / strongest)

    views = {}
    for kind in kinds:
        blocks = {place: block(kind, place) for place in numbers}
        matrix, widths = _side_by_side(features, blocks)
        sources = np.repeat(starts[:-1], widths)
        if kind == "whitened":
            matrix = _whitening(rows, starts[[*numbers]]) @ matrix
            sources[np.cumsum([0, *widths])[[*numbers]]] = NO_SOURCE
        views[kind] = View(matrix.astype(np.float32), sources)
    return features, views


def _edges(number: Number, cells: Floats, steps: int) -> Floats:
    present = np.clip(cells[~np.isnan(cells)], -LARGEST, LARGEST)
    distinct, repeats = np.unique(np.append(present, number.knots), return_counts=True)
    return distinct if len(distinct) <= steps + 1 else quantiles(distinct, repeats, steps + 1)


def _steps(points: list[float], edges: Floats, shares: Floats) -> Floats:
    """[points, steps]: each rises between two edges. By the points' `shares`, its mean is 0."""
    risen = 1 - tents(points, edges).cumsum(axis=1)[:, :-1]
    centred = risen - shares @ risen / (shares.sum() or 1)
    return np.asarray(centred * _STEPS_LENGTH / math.sqrt(len(edges) - 1))


def _block(number: Number, score: float, of_knots: Floats) -> Floats:
    """[its inputs, the view's]. The score stays even at 0, so that every column has an input."""
    block = np.zeros((number.width, 2 + of_knots.shape[1]))
    block[0, 0], block[1, 1] = score, 1
    block[2 : 2 + len(of_knots), 2:] = of_knots
    return block if number.missing else np.delete(block, 1, axis=1)


def _side_by_side(
    features: list[Feature], blocks: dict[int, Floats]
) -> tuple["csr_array", list[int]]:
    """The matrix, and each feature's width in the view. One without a block is left as it is."""
    from scipy import sparse

    parts = [
        sparse.coo_array(blocks[place]) if place in blocks else sparse.eye_array(feature.width)
        for place, feature in enumerate(features)
    ]
    return sparse.block_diag(parts, "csr"), [part.shape[1] for part in parts]


def _whitening(rows: "csr_array", scores: Indices) -> "csr_array":
    """[inputs, inputs]: leaves the `scores` uncorrelated, each as near to itself as it can be."""
    from scipy import sparse

    matrix = sparse.eye_array(rows.shape[1], format="lil")
    for first in range(0, len(scores), _WHITENED_TOGETHER):
        own = scores[first : first + _WHITENED_TOGETHER]
        z = rows[:, own].toarray().astype(np.float64)
        # This undoes their emphasis, which knows of the targets.
        spreads = np.sqrt(np.mean(z**2, axis=0)).clip(_FAINTEST)
        z /= spreads
        variances, axes = np.linalg.eigh(z.T @ z / len(z))
        squared_gains = 1 / (variances.clip(0) + _FAINTEST**2)
        total = variances @ squared_gains * len(scores) / len(own)
        gains = np.sqrt(squared_gains / max(1, total / _WHITE_VARIANCE))
        matrix[np.ix_(own, own)] = axes * gains @ axes.T / spreads[:, None]
    return matrix.tocsr()
