"""Which of a row's own columns moved its prediction, and by how much: sampled Shapley values.

A walk starts at a row of the background, and takes on the row's own values one column at a time.
A column's effect is the mean change at its step. So a row's effects add up to its prediction less
the background's. Each order is also walked backwards, which halves a pair's interaction exactly.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from epochal.data.protocols import Floats, Indices, Inputs, Variable
from epochal.model.background import ROWS, Background, Estimator, columns_of
from epochal.specs.extras import Reason

_MOST_STEPS = 32
"""Of more columns, those that can move a row least share the last step, and are never named."""
_WALKS = 2 * ROWS
_CELLS = 250_000
"""The values that are held at once."""
_DIGITS = 6


class Explainer:
    def __init__(
        self,
        background: Background,
        variables: Sequence[Variable],
        estimate: Estimator,
        outputs: int,
    ) -> None:
        self._estimate, self._outputs = estimate, outputs
        self.columns, self._owners = columns_of(variables)
        self._steps = min(len(self.columns), _MOST_STEPS)
        self._is_wide = len(self.columns) > _MOST_STEPS
        forwards = np.random.default_rng(0).random((ROWS, self._steps)).argsort().argsort()
        self._turns = np.concatenate([forwards, self._steps - 1 - forwards]).astype(np.int8)
        """[walks, steps]: when each column, or place among the chosen columns, has its turn."""
        usual = background.values
        self._starts = np.tile(usual, (2, 1))
        self._at_start = np.tile(estimate(usual).reshape(ROWS, outputs), (2, 1))
        ends = usual.argsort(axis=0)[[0, -1]][:, np.unique(self._owners, return_index=True)[1]]
        self._extremes = np.take_along_axis(usual, ends[:, self._owners], axis=0)
        self.trials = _WALKS * self._steps + 2 * len(self.columns) * self._is_wide
        """At most so many rows are predicted to explain one."""

    def reasons(
        self, inputs: Inputs, estimates: NDArray[Any], about: Indices, count: int
    ) -> list[list[Reason]]:
        """Each row's `count` largest effects on the output that it is `about`."""
        assert inputs.quote
        values, found = inputs.values, list[list[Reason]]()
        estimates = estimates.reshape(len(values), self._outputs)
        for rows in _slices(len(values), self.trials + _WALKS * values.shape[1]):
            columns, effects = self._effects(values[rows], estimates[rows], about[rows])
            largest = np.argsort(-np.abs(effects), kind="stable")[:, :count]
            named, sizes = (
                np.take_along_axis(it, largest, 1).tolist() for it in (columns, effects)
            )
            found += [
                [
                    Reason(
                        column=self.columns[column],
                        value=inputs.quote(row, self.columns[column]),
                        effect=float(f"{effect:.{_DIGITS}g}"),
                    )
                    for column, effect in zip(*its, strict=True)
                ]
                for row, its in enumerate(zip(named, sizes, strict=True), rows.start)
            ]
        return found

    def _effects(
        self, values: Floats, estimates: NDArray[Any], about: Indices
    ) -> tuple[Indices, Floats]:
        """Both [rows, any]: columns, and their effects."""
        count, steps = len(values), self._steps
        columns = np.broadcast_to(np.arange(steps), (count, steps))
        if self._is_wide:
            columns = self._strongest(values, estimates, about)
        places = np.full((count, len(self.columns)), steps - 1)
        np.put_along_axis(places, columns, np.arange(columns.shape[1]), axis=1)
        turns = self._turns[:, places[:, self._owners]]  # [walks, rows, variables]

        # A step that changes no value needs no prediction.
        own, starts = values[None], self._starts[:, None]
        walk, row, _ = differing = np.nonzero((own != starts) & ~(np.isnan(own) & np.isnan(starts)))
        moves = np.zeros((_WALKS, count, steps), bool)
        moves[walk, row, turns[differing]] = True
        walk, row, turn = np.nonzero(moves)

        # Nor does a walk's last, which arrives at the row itself.
        is_first = np.diff(walk * count + row, prepend=-1) > 0
        inner = np.flatnonzero(~np.roll(is_first, -1))
        after = estimates[row, about[row]].astype(np.float64)

        def on_the_way(some: slice) -> Floats:
            w, r, t = walk[inner[some]], row[inner[some]], turn[inner[some]]
            return np.where(turns[w, r] <= t[:, None], values[r], self._starts[w])

        after[inner] = self._try(on_the_way, about[row[inner]])
        before = np.where(is_first, self._at_start[walk, about[row]], np.roll(after, 1))
        place = self._turns.argsort()[walk, turn]
        totals = np.bincount(row * steps + place, after - before, count * steps)
        return columns, totals.reshape(count, steps)[:, : columns.shape[1]] / _WALKS

    def _strongest(self, values: Floats, estimates: NDArray[Any], about: Indices) -> Indices:
        """For each row, the columns that move it most when they alone are made low, or high."""
        shape = len(values), len(self.columns), 2
        row, column, end = np.indices(shape).reshape(3, -1)

        def changed(some: slice) -> Floats:
            is_own = self._owners == column[some, None]
            return np.where(is_own, self._extremes[end[some]], values[row[some]])

        # A chance near 0 or 1 hardly moves, but its odds do.
        scale = _log_odds if self._outputs > 1 else _chosen
        moves = self._try(changed, about[row], scale) - scale(estimates, about)[row]
        reach = np.abs(moves).reshape(shape).sum(axis=2)
        return np.sort(np.argsort(-reach, kind="stable")[:, : self._steps - 1])

    def _try(
        self,
        rows: Callable[[slice], Floats],
        about: Indices,
        scale: Callable[[NDArray[Any], Indices], Floats] | None = None,
    ) -> Floats:
        """One output for each of the `rows`, which are made a slice at a time."""
        found = np.empty(len(about))
        for some in _slices(len(about), len(self._owners) + self._outputs):
            estimates = self._estimate(rows(some)).reshape(-1, self._outputs)
            found[some] = (scale or _chosen)(estimates, about[some])
        return found


def _chosen(estimates: NDArray[Any], about: Indices) -> Floats:
    return np.asarray(estimates[np.arange(len(about)), about], np.float64)


def _log_odds(chances: NDArray[Any], about: Indices) -> Floats:
    others = np.where(np.arange(chances.shape[1]) == about[:, None], 0, chances).sum(axis=1)
    tiny = np.finfo(np.float32).smallest_subnormal
    return np.asarray(np.log((_chosen(chances, about) + tiny) / (others + tiny)))


def _slices(count: int, cells_each: int) -> Iterator[slice]:
    step = max(1, _CELLS // cells_each)
    return (slice(first, first + step) for first in range(0, count, step))
