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


def _evidence(values: Floats, signal: Floats, binned: bool) -> float:
    """How much the target differs between groups of values, as a multiple of chance (ANOVA's F)."""
    distinct, groups, counts = np.unique(values, return_inverse=True, return_counts=True)
    if binned and len(distinct) > _BINS:
        bins = (counts.cumsum() - counts / 2) * _BINS // len(values)
        bins[np.isnan(distinct)] = _BINS
        _, groups, counts = np.unique(bins[groups], return_inverse=True, return_counts=True)
    between = sum(np.sum(np.bincount(groups, column) ** 2 / counts) for column in signal.T)
    within = np.sum(signal**2) - between
    return float(between * (len(values) - len(counts)) / max(within * (len(counts) - 1), 1e-9))
