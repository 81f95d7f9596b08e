"""Choosing the rows to hold out. Every choice is a pure function of its arguments."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from epochal.data.protocols import Indices


class Splitter(NamedTuple):
    """What is known of every row of a dataset when it is split."""

    classes: NDArray[np.int32] | None = None
    """Each class gives up the same share of its rows, and keeps at least one."""
    groups: Indices | None = None
    """Rows with the same number here stay together."""
    times: NDArray[np.float64] | None = None
    """The latest rows are held out, instead of random ones."""

    def hold_out(
        self, rows: Indices, share: float, random: np.random.Generator
    ) -> tuple[Indices, Indices]:
        """Divide `rows` into those kept and about `share` of them held out, each in order."""
        if not share or len(rows) < 2:
            return rows, rows[:0]
        if self.times is not None:
            held = _latest(self.times[rows], share)
        else:
            classes = np.zeros(len(rows), np.int32) if self.classes is None else self.classes[rows]
            groups = None if self.groups is None else self.groups[rows]
            held = _stratified(classes, groups, share, random)
        return rows[~held], rows[held]


def sample_per_class(
    rows: Indices, classes: NDArray[np.int32], count: int, random: np.random.Generator
) -> Indices:
    """At most `count` of `rows` from each class, in order."""
    order = _shuffle_within(classes[rows], random)
    ordered = classes[rows[order]]
    place = np.arange(len(rows)) - np.searchsorted(ordered, ordered)
    return np.sort(rows[order[place < min(count, len(rows))]])


def _latest(times: NDArray[np.float64], share: float) -> NDArray[np.bool_]:
    """Rows of one moment stay together. Rows without a time count as the earliest."""
    times = np.where(np.isnan(times), -np.inf, times)
    moments, counts = np.unique(times, return_counts=True)
    if len(moments) < 2:
        return np.zeros(len(times), bool)
    later = len(times) - counts.cumsum()[:-1]
    return np.asarray(times > moments[np.abs(later - share * len(times)).argmin()])


def _stratified(
    classes: NDArray[np.int32], groups: Indices | None, share: float, random: np.random.Generator
) -> NDArray[np.bool_]:
    counts = np.bincount(classes)
    if groups is None:
        return _choose(classes, np.ones(len(classes), np.intp), share, random)
    # A group whose labels differ counts towards the rarest of them.
    by_rarity = np.argsort(counts[classes], kind="stable")
    _, first, sizes = np.unique(groups[by_rarity], return_index=True, return_counts=True)
    leaders = by_rarity[first]
    chosen = _choose(classes[leaders], sizes, share, random)
    return np.isin(groups, groups[leaders[chosen]])


def _choose(
    classes: NDArray[np.int32], sizes: Indices, share: float, random: np.random.Generator
) -> NDArray[np.bool_]:
    """Choose groups of the given sizes, until each class has given its share of rows."""
    counts = np.bincount(classes, sizes)
    # Rounding the running total, not each class, keeps the overall share among many small classes.
    quotas = np.diff(np.round(counts.cumsum() * share), prepend=0)
    if not quotas.any():
        quotas[counts.argmax()] = 1
    order = _shuffle_within(classes, random)
    ordered, sizes = classes[order], sizes[order]
    starts = np.searchsorted(ordered, np.arange(len(counts)))[ordered]
    # The first group of each class always trains, as does one that would swamp the share.
    free = (np.arange(len(order)) > starts) & (sizes <= 2 * quotas[ordered])
    given = (sizes * free).cumsum()
    given -= given[starts]
    chosen = np.zeros(len(order), bool)
    chosen[order] = free & (given - sizes / 2 <= quotas[ordered])
    return chosen


def _shuffle_within(classes: NDArray[np.int32], random: np.random.Generator) -> Indices:
    """An order that runs class by class, and at random inside each."""
    order = random.permutation(len(classes))
    narrow = classes.astype(np.min_scalar_type(classes.max()))  # sorts by radix
    return order[np.argsort(narrow[order], kind="stable")]
