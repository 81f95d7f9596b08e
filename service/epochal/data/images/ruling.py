"""Erasing the lines of ruled or squared paper from a picture that is light on dark."""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

Levels = NDArray[np.float32]

_STEEPEST = 0.2
_PROBES = 40
"""The number of places at which a line is looked for, from edge to edge."""
_SHOWN = 0.85
"""It must show at this share of them, and at both ends."""
_SMALLEST_SIDE = 48


def without_ruling(levels: Levels) -> tuple[Levels, int]:
    """With the number of lines that were erased."""
    if min(levels.shape) < _SMALLEST_SIDE:
        return levels, 0
    levels, across = _without_rows(levels)
    turned, down = _without_rows(np.ascontiguousarray(levels.T))
    return turned.T, across + down


def _without_rows(levels: Levels) -> tuple[Levels, int]:
    height, width = levels.shape
    thickest = max(5, max(height, width) // 40) | 1
    probes = np.linspace(2, width - 3, _PROBES).astype(int)
    strips = np.mean([levels[:, probes + shift] for shift in range(-2, 3)], axis=0)
    ridges = ndimage.white_tophat(strips, size=(thickest, 1))
    slack = max(1, height // 300)
    shown = ndimage.maximum_filter1d(ridges > 6 + 3 * np.median(ridges), 2 * slack + 1, axis=0)
    if not (shown[:, :2].any() and shown[:, -2:].any()):
        return levels, 0

    on_lines, strengths = np.zeros(levels.shape, bool), []
    ridges = ndimage.maximum_filter1d(ridges, 2 * slack + 1, axis=0)
    columns, most = np.arange(width), int(_STEEPEST * width)
    for rise in range(-most // slack * slack, most + 1, slack):
        drops = np.rint(rise * (columns / width - 0.5)).astype(int)
        rows = np.arange(-abs(rise) // 2, height + abs(rise) // 2)[:, None]
        at = rows + drops[probes]
        inside = (at >= 0) & (at < height)
        at = at.clip(0, height - 1), np.arange(_PROBES)
        hits = shown[at] & inside
        # A slanting line may leave by the top or the bottom.
        reaches = hits | ~inside
        is_line = hits.sum(axis=1) >= np.maximum(_SHOWN * inside.sum(axis=1), _PROBES / 3)
        is_line &= reaches[:, :2].any(axis=1) & reaches[:, -2:].any(axis=1)
        if is_line.any():
            on_lines[(rows[is_line] + drops).clip(0, height - 1), columns] = True
            strengths.append(ridges[at][is_line][hits[is_line]])
    if not strengths:
        return levels, 0

    paper = ndimage.grey_opening(levels, size=(thickest, 1))
    near = ndimage.maximum_filter1d(on_lines, 2 * slack + 1, axis=0)
    is_pen = levels - paper > 1.5 * np.median(np.concatenate(strengths))
    erased = np.where(near & ~is_pen, paper, levels)
    # A stroke that crossed a line is joined up again.
    count = ndimage.label(near[:, width // 2])[1]
    gap = int(near[:, width // 2].sum() / max(count, 1)) + 2 | 1
    joined = np.minimum(ndimage.grey_closing(erased, size=(gap, 1)), levels)
    return np.where(near, joined, levels), count
