"""Learning a scorer's weights, so that no training row's scores owe anything to its own target.

Ridge regression fits the weights beside the table's other inputs, once without each fold. A
training row is scored by the fit that lacked it, and any other row by the mean of the fits.
"""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from epochal.data.fingerprints import scrambled
from epochal.data.protocols import Floats, Indices
from epochal.data.tables.encoding.scorers import HALF, Scorer, Singles

if TYPE_CHECKING:
    from scipy.sparse import csr_array

MOST_SCORES = 64
_FOLDS = 5
_PENALTIES = (30.0, 10.0, 3.0, 1.0, 0.3, 0.1, 0.03)
_OTHERS_PENALTY = 1.0
_JUDGING_ROWS = 10_000
_STANDARD_ERRORS = 2.0
_LEAST_GAIN = 0.001
_TOLERANCE, _MOST_STEPS = 0.01, 50
_TOLERANCE_WITHOUT = 0.001
"""What the others alone leave undone would otherwise be put down to the bags."""


class Lesson(NamedTuple):
    """The training rows, but for the column that is learned."""

    targets: NDArray[Any]
    """Class indices, or standardised values."""
    clusters: Indices | None
    others: "csr_array"


class Fit(NamedTuple):
    scorer: Scorer
    scores: Floats
    """[width, rows], each from the folds that lack its row."""
    helps: bool
    """They predict better than the other inputs alone, beyond chance."""


def count_scores(classes: int) -> int:
    """`classes` is 0 for a quantity."""
    return 1 if classes <= 2 else min(classes, MOST_SCORES)


def cross_fit(start: Scorer, cells: Any, lesson: Lesson) -> Fit:
    """What is learned is added to the weights of `start`."""
    from scipy import sparse

    bags = sparse.vstack(
        [
            sparse.csr_array(
                (amounts, places, starts.astype(np.int32)), (len(starts) - 1, len(start.matrix))
            )
            for starts, places, amounts in start.bags(cells)
        ],
        "csr",
    )
    known = bags @ start.matrix
    signal = _coded(lesson.targets, start.width) - known
    others = sparse.hstack([lesson.others, np.ones((len(signal), 1), np.float32)], "csr")
    folds = _folds(len(signal), lesson.clusters)
    ridge = _Ridge(bags, others, signal - signal.mean(axis=0))
    judging = folds[: -(-_JUDGING_ROWS * len(folds) // len(signal))]
    tried = [_Fold(ridge, rows) for rows in judging]
    least, chosen = np.inf, _PENALTIES[0]
    for penalty in _PENALTIES:
        found = [fold.solve(penalty) for fold in tried]
        error = sum(fold.errors(it).sum() for fold, it in zip(tried, found, strict=True))
        if error >= least:
            break
        least, chosen = error, penalty
        for fold, weights in zip(tried, found, strict=True):
            fold.weights = weights
    for rows in folds[len(tried) :]:
        tried.append(fold := _Fold(ridge, rows))
        fold.weights = fold.solve(chosen)

    terms = len(start.matrix)
    gains = np.concatenate([fold.errors_without - fold.errors(fold.weights) for fold in tried])
    for fold in tried:
        known[fold.held] += bags[fold.held] @ fold.weights[:terms]
    mean = start.matrix + np.mean([fold.weights[:terms] for fold in tried], axis=0)
    scores = known.T.astype(np.float64)
    scores[:, start.lacking(cells)] = np.nan
    without = np.concatenate([fold.errors_without for fold in tried]).mean()
    chance = _STANDARD_ERRORS * gains.std() / np.sqrt(len(gains))
    helps = bool(gains.mean() > max(chance, _LEAST_GAIN * without))
    limit = np.finfo(HALF).max
    return Fit(
        replace(start, weights=mean.clip(-limit, limit).astype(HALF).tobytes()), scores, helps
    )


def _coded(targets: NDArray[Any], width: int) -> Singles:
    """[rows, width]. A class has a score of its own, or beyond those a pattern over all of them."""
    if width == 1:
        return targets.astype(np.float32)[:, None]
    cells = np.arange((targets.max() + 1) * width, dtype=np.uint64).reshape(-1, width)
    patterns = np.where(scrambled(cells) & 1, 1, -1) / np.sqrt(width)
    patterns[:width] = np.eye(width)[: len(patterns)]
    return np.asarray(patterns.astype(np.float32)[targets])


def _folds(rows: int, clusters: Indices | None) -> list[Indices]:
    """A single cluster can't be held out, so its rows are."""
    members = np.arange(rows)
    if clusters is not None and clusters.min() < clusters.max():
        members = np.unique(clusters, return_inverse=True)[1]
    places = np.random.default_rng(0).permutation(members.max() + 1)[members] % _FOLDS
    return [np.flatnonzero(places == place) for place in range(places.max() + 1)]


class _Ridge:
    """The weights are those of the bags, then those of the others."""

    def __init__(self, bags: "csr_array", others: "csr_array", signal: Singles) -> None:
        self.bags, self.others, self.signal, self.terms = bags, others, signal, bags.shape[1]
        self.squares = np.concatenate([it.power(2).sum(axis=0) for it in (bags, others)])[:, None]


class _Fold:
    """Fits on all rows but the `held`, by preconditioned conjugate gradients."""

    def __init__(self, ridge: _Ridge, held: Indices) -> None:
        self._ridge, self.held = ridge, held
        self.weights = np.zeros((len(ridge.squares), ridge.signal.shape[1]), np.float32)
        self._initial: Any = None
        self.weights = self.solve(None)
        self._initial = None
        self.errors_without = self.errors(self.weights)

    def errors(self, weights: Singles) -> Floats:
        misses = (self._predict(weights) - self._ridge.signal)[self.held]
        return np.asarray(np.sum(misses**2, axis=1, dtype=np.float64))

    def solve(self, penalty: float | None) -> Singles:
        """From the present weights on. Without a `penalty`, the bags are left out."""
        ridge, weights, with_bags = self._ridge, self.weights.copy(), penalty is not None
        penalties = np.full_like(ridge.squares, _OTHERS_PENALTY)
        penalties[: ridge.terms] = penalty or 1
        diagonal = ridge.squares + penalties
        rest = self._gather(ridge.signal - self._predict(weights), with_bags) - penalties * weights
        direction = rest / diagonal
        size = _dot(rest, direction)
        if self._initial is None:
            self._initial = size
        tolerance = _TOLERANCE if with_bags else _TOLERANCE_WITHOUT
        for _ in range(_MOST_STEPS):
            if size.sum() <= tolerance**2 * self._initial.sum():
                break
            change = self._gather(self._predict(direction, with_bags), with_bags)
            change += penalties * direction
            step = size / (_dot(direction, change) + 1e-30)
            weights += step * direction
            rest -= step * change
            scaled = rest / diagonal
            before, size = size, _dot(rest, scaled)
            direction = scaled + size / (before + 1e-30) * direction
        return weights

    def _predict(self, weights: Singles, with_bags: bool = True) -> Any:
        ridge = self._ridge
        rows = ridge.others @ weights[ridge.terms :]
        return rows + ridge.bags @ weights[: ridge.terms] if with_bags else rows

    def _gather(self, rows: Singles, with_bags: bool) -> Any:
        """The transpose of `_predict`, over the rows that are not held. It overwrites `rows`."""
        ridge, weights = self._ridge, np.zeros_like(self.weights)
        rows[self.held] = 0
        weights[ridge.terms :] = ridge.others.T @ rows
        if with_bags:
            weights[: ridge.terms] = ridge.bags.T @ rows
        return weights


def _dot(first: Singles, second: Singles) -> Any:
    return np.einsum("ij,ij->j", first, second)
