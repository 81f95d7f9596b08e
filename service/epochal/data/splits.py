"""Choosing the rows to hold out. Every choice is a pure function of its arguments."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from epochal.data.fingerprints import Fingerprints
from epochal.data.protocols import Indices

FoldNumbers = NDArray[np.int8]
NO_FOLD = -1
"""Of a row that every network learns from."""


class Splitter(NamedTuple):
    """What is known of every row of a dataset when it is split."""

    classes: NDArray[np.int32] | None = None
    """Each class gives up the same share of its rows, and keeps at least one."""
    groups: Indices | None = None
    """Rows with the same number here stay together."""
    times: NDArray[np.float64] | None = None
    """The latest rows are held out, instead of random ones."""
    keys: Fingerprints | None = None
    """Rows are held out in the order of these, which a group shares, instead of at random."""

    def hold_out(
        self, rows: Indices, share: float, random: np.random.Generator
    ) -> tuple[Indices, Indices]:
        """Divide `rows` into those kept and about `share` of them held out, each in order."""
        if not share or len(rows) < 2:
            return rows, rows[:0]
        groups = None if self.groups is None else self.groups[rows]
        if self.times is not None:
            held = _latest(self.times[rows], groups, share)
        else:
            classes = np.zeros(len(rows), np.int32) if self.classes is None else self.classes[rows]
            leaders, sizes = _leaders(classes, groups)
            if self.keys is None:
                order = random.permutation(len(leaders))
            else:
                order = np.argsort(self.keys[rows[leaders]], kind="stable")
            held = _choose(classes[leaders], sizes, share, order)
            held = held if groups is None else np.isin(groups, groups[leaders[held]])
        return rows[~held], rows[held]

    def deal(self, rows: Indices, count: int, random: np.random.Generator) -> FoldNumbers:
        """The fold of each of `rows`. Each class is spread evenly, and so are large groups.

        The only group of a class has none: a network that never met the class can't predict it.
        """
        groups = None if self.groups is None else self.groups[rows]
        classes = np.zeros(len(rows), np.int32) if self.classes is None else self.classes[rows]
        leaders, sizes = _leaders(classes, groups)
        own, order = classes[leaders], random.permutation(len(leaders))
        order = _by_class(own, order[np.argsort(-sizes[order], kind="stable")])
        places = np.arange(len(rows)) if groups is None else np.unique(groups, False, True)[1]
        pairs = np.unique(classes.astype(np.int64) * len(leaders) + places)
        order = order[np.bincount(pairs // len(leaders))[own[order]] > 1]
        folds = np.full(len(leaders), NO_FOLD, np.int8)
        folds[order] = np.arange(len(order)) % count
        return folds[places]


def sample_per_class(
    rows: Indices, classes: NDArray[np.int32], count: int, random: np.random.Generator
) -> Indices:
    """At most `count` of `rows` from each class, in order."""
    order = _by_class(classes[rows], random.permutation(len(rows)))
    ordered = classes[rows[order]]
    place = np.arange(len(rows)) - np.searchsorted(ordered, ordered)
    return np.sort(rows[order[place < min(count, len(rows))]])


def _latest(times: NDArray[np.float64], groups: Indices | None, share: float) -> NDArray[np.bool_]:
    """Rows of one moment stay together. Rows without a time count as the earliest."""
    if groups is not None:  # A group is as late as its first row.
        first = np.full(groups.max() + 1, np.nan)
        np.fmin.at(first, groups, times)
        times = first[groups]
    times = np.where(np.isnan(times), -np.inf, times)
    moments, counts = np.unique(times, return_counts=True)
    if len(moments) < 2:
        return np.zeros(len(times), bool)
    later = len(times) - counts.cumsum()[:-1]
    return np.asarray(times > moments[np.abs(later - share * len(times)).argmin()])


def _leaders(classes: NDArray[np.int32], groups: Indices | None) -> tuple[Indices, Indices]:
    """A row to stand for each group, which has the rarest of its labels, and the group's size."""
    if groups is None:
        return np.arange(len(classes)), np.ones(len(classes), np.intp)
    by_rarity = np.argsort(np.bincount(classes)[classes], kind="stable")
    _, first, sizes = np.unique(groups[by_rarity], return_index=True, return_counts=True)
    return by_rarity[first], sizes


def _choose(
    classes: NDArray[np.int32], sizes: Indices, share: float, order: Indices
) -> NDArray[np.bool_]:
    """Choose groups of the given sizes in `order`, until each class has given its share of rows."""
    counts = np.bincount(classes, sizes)
    # Rounding the running total, not each class, keeps the overall share among many small classes.
    quotas = np.diff(np.round(counts.cumsum() * share), prepend=0)
    if not quotas.any():
        quotas[counts.argmax()] = 1
    order = _by_class(classes, order)
    ordered, sizes = classes[order], sizes[order]
    starts = np.searchsorted(ordered, np.arange(len(counts)))[ordered]
    # The first group of each class always trains, as does one that would swamp the share.
    free = (np.arange(len(order)) > starts) & (sizes <= 2 * quotas[ordered])
    given = (sizes * free).cumsum()
    given -= given[starts]
    chosen = np.zeros(len(order), bool)
    chosen[order] = free & (given - sizes / 2 <= quotas[ordered])
    return chosen


def _by_class(classes: NDArray[np.int32], order: Indices) -> Indices:
    """An order that runs class by class, and as given inside each."""
    narrow = classes.astype(np.min_scalar_type(classes.max()))  # sorts by radix
    return order[np.argsort(narrow[order], kind="stable")]
