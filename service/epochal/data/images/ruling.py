"""Erasing the lines of ruled or squared paper from a picture that is light on dark."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

Levels = NDArray[np.float32]

_STEEPEST = 0.2
_PROBES = 40
"""The number of places at which a line is looked for, from edge to edge."""
_THROUGHOUT, _MOSTLY = 0.85, 0.65
"""The share of those that a line must show at, of those that no stroke or desk hides."""
_SEVERAL = 3
"""So many lines need only show mostly. Fewer could be a digit's own, unless they run throughout."""
_SMALLEST_SIDE = 48


class _Line(NamedTuple):
    rows: NDArray[np.intp]
    """In each column."""
    strength: float
    runs_throughout: bool


def without_ruling(levels: Levels) -> tuple[Levels, int]:
    """With the number of lines that were erased."""
    if min(levels.shape) < _SMALLEST_SIDE:
        return levels, 0
    levels, across = _without_rows(levels)
    turned, down = _without_rows(np.ascontiguousarray(levels.T))
    return turned.T, across + down


def _without_rows(levels: Levels) -> tuple[Levels, int]:
    thickest, slack = max(5, max(levels.shape) // 40) | 1, max(1, len(levels) // 300)
    lines = list(_lines(levels, thickest, slack))
    near, count = _near(lines, levels.shape, slack)
    if count < _SEVERAL:
        lines = [line for line in lines if line.runs_throughout]
        near, count = _near(lines, levels.shape, slack)
    if not count:
        return levels, 0
    paper = ndimage.grey_opening(levels, size=(thickest, 1))
    is_pen = levels - paper > 1.5 * np.median([line.strength for line in lines])
    erased = np.where(near & ~is_pen, paper, levels)
    # A stroke that crossed a line is joined up again.
    gap = (int(near[:, near.shape[1] // 2].sum()) // count + 2) | 1
    joined = np.minimum(ndimage.grey_closing(erased, size=(gap, 1)), levels)
    return np.where(near, joined, levels), count


def _lines(levels: Levels, thickest: int, slack: int) -> Iterator[_Line]:
    """Every straight path across, about level, that lies on a thin ridge. Neighbours overlap."""
    height, width = levels.shape
    probes = np.linspace(2, width - 3, _PROBES).astype(int)
    strips = np.mean([levels[:, probes + shift] for shift in range(-2, 3)], axis=0)
    ridges = ndimage.white_tophat(strips, size=(thickest, 1))
    faint = 6 + 2 * np.median(ridges)
    hidden = strips - ridges > np.median(strips) + 4 * faint
    ridges = ndimage.maximum_filter1d(ridges, 2 * slack + 1, axis=0)
    shown = ridges > faint
    if shown.any(axis=0).sum() < _PROBES / 4:
        return
    steps = int(_STEEPEST * width) // slack
    for rise in range(-steps * slack, steps * slack + 1, slack):
        drops = np.rint(rise * (np.arange(width) / width - 0.5)).astype(int)
        middles = np.arange(-abs(rise) // 2, height + abs(rise) // 2)
        rows = middles[:, None] + drops[probes]
        inside = (rows >= 0) & (rows < height)  # A slanting line may leave by the top or bottom.
        at = rows.clip(0, height - 1), np.arange(_PROBES)
        hits = shown[at] & inside
        misses = inside & ~hits & ~hidden[at]
        count = hits.sum(axis=1)
        share = count / (count + misses.sum(axis=1)).clip(1)
        for one in np.flatnonzero((count >= _PROBES / 4) & (share >= _MOSTLY)):
            has_ends = not (misses[one, :2].all() or misses[one, -2:].all())
            strength = ridges[at[0][one], at[1]][hits[one]].mean()
            yield _Line(middles[one] + drops, strength, has_ends and share[one] >= _THROUGHOUT)


def _near(lines: list[_Line], shape: tuple[int, ...], slack: int) -> tuple[NDArray[np.bool_], int]:
    """The pixels along these paths, and how many separate lines they make."""
    on_lines = np.zeros(shape, bool)
    for line in lines:
        on_lines[line.rows.clip(0, shape[0] - 1), np.arange(shape[1])] = True
    near = ndimage.maximum_filter1d(on_lines, 2 * slack + 1, axis=0)
    return near, ndimage.label(near[:, shape[1] // 2])[1]
