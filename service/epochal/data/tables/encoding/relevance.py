"""How much each feature should count, where rows are too few for the network to find out.

A network given many columns and few rows fits the noise in the useless ones. So a feature that
shows no link with the target is turned down, though never off: it may matter beside another.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from epochal.data.protocols import Floats

ROWS_PER_FEATURE = 1_000
"""With this many rows for each feature, none needs turning down."""
_CHANCE = 2.0
_BINS = 4
_FAIR_PART = 0.1
_SIGNAL_CLASSES = 10


def signal_of(targets: NDArray[Any]) -> NDArray[Any]:
    """[rows, any]: the values, or whether each row is of each of the commonest classes."""
    if targets.dtype.kind == "f":
        return targets[:, None]
    commonest = np.argsort(-np.bincount(targets), kind="stable")[:_SIGNAL_CLASSES]
    return np.asarray(targets[:, None] == commonest)


def relevance(cells: Floats, ordered: list[bool], signal: NDArray[Any]) -> list[float]:
    """A weight of at most 1 for each feature. `cells` is [features, rows], `signal` [rows, any]."""
    features, rows = cells.shape
    least = math.sqrt(rows / (ROWS_PER_FEATURE * features))
    signal = signal - signal.mean(axis=0)
    weights = np.array(
        [
            max(least, 1 - _CHANCE / max(_evidence(values, signal, binned), _CHANCE))
            for values, binned in zip(cells, ordered, strict=True)
        ]
    )
    return list((weights / weights.max()).tolist())


def important(cells: Floats, ordered: list[bool], signal: NDArray[Any]) -> list[bool]:
    """Whether each feature alone explains a fair part of what the best one does, beyond chance."""
    parts = explained(cells, ordered, signal)
    return [part >= _FAIR_PART * max(parts) for part in parts]


def explained(cells: Floats, ordered: list[bool], signal: NDArray[Any]) -> list[float]:
    """The target's sum of squares that each feature alone explains, beyond chance."""
    signal = signal - signal.mean(axis=0)
    parts = []
    for values, binned in zip(cells, ordered, strict=True):
        between, within, groups = _variation(values, signal, binned)
        chance = within * (groups - 1) / max(len(values) - groups, 1)
        parts.append(max(between - chance, 0))
    return parts


def _evidence(values: Floats, signal: Floats, binned: bool) -> float:
    """How much the target differs between groups of values, as a multiple of chance (ANOVA's F)."""
    between, within, groups = _variation(values, signal, binned)
    return between * (len(values) - groups) / max(within * (groups - 1), 1e-9)


def _variation(values: Floats, signal: Floats, binned: bool) -> tuple[float, float, int]:
    """The target's sums of squares between and within groups of values, and how many there are."""
    distinct, groups, counts = np.unique(values, return_inverse=True, return_counts=True)
    if binned and len(distinct) > _BINS:
        bins = (counts.cumsum() - counts / 2) * _BINS // len(values)
        bins[np.isnan(distinct)] = _BINS
        _, groups, counts = np.unique(bins[groups], return_inverse=True, return_counts=True)
    between = sum(np.sum(np.bincount(groups, column) ** 2 / counts) for column in signal.T)
    return float(between), float(np.sum(signal**2) - between), len(counts)
