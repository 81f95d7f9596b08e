"""Sudden shifts of a level in time, which a few knots would blur and a season would then mimic."""

import numpy as np
from numpy.typing import NDArray

from epochal.data.protocols import Floats

_MOST_SHIFTS = 4
_FEWEST_ROWS = 10
_EVIDENCE = 20.0
"""How many rows' squared error a shift must save. The best of chance ones saves about 8."""


def find_shifts(times: Floats, signal: Floats, known: Floats) -> tuple[NDArray[np.intp], Floats]:
    """The first row of each new level, and `signal` without the shifts.

    `times` ascend. `known` [rows, any] explains what it can of `signal` [rows, any] first.
    """
    count, rows = len(times), np.arange(len(times))
    possible = (np.diff(times, prepend=times[0]) > 0) & (rows >= _FEWEST_ROWS)
    possible &= rows <= count - _FEWEST_ROWS
    starts: list[int] = []
    design = known
    while len(starts) < _MOST_SHIFTS and count > 2 * design.shape[1]:
        sizes, axes = np.linalg.eigh(design.T @ design)
        basis = design @ (axes[:, sizes > 1e-6] / np.sqrt(sizes[sizes > 1e-6]))
        rest = signal - basis @ (basis.T @ signal)
        # What a step at each row would add to the design, and how much error that would save.
        novelty = count - rows - _squared_tails(basis)
        savings = possible * _squared_tails(rest) / np.maximum(novelty, 1)
        noise = np.sum(rest**2) / (count - basis.shape[1]) + 1e-6 * signal.var()
        if savings.max() <= _EVIDENCE * noise:
            break
        starts.append(int(savings.argmax()))
        design = np.column_stack([design, rows >= starts[-1]])
    if starts:
        heights = np.linalg.lstsq(design, signal)[0][-len(starts) :]
        signal = signal - design[:, -len(starts) :] @ heights
    return np.array(starts, np.intp), signal


def _squared_tails(values: Floats) -> Floats:
    """For each row, the squared length of the sum of the rows from it on."""
    return np.asarray(np.sum(values[::-1].cumsum(axis=0)[::-1] ** 2, axis=1))
