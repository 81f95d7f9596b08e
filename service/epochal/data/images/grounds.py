"""What a model's pictures have in common: a plain ground, and perhaps the form of MNIST's digits.

Each function takes grey or colour pixels as [rows, height, width, ...].
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from epochal.data.protocols import Ground

Pixels = NDArray[np.uint8]

_PLAIN = {"dark": 40, "light": 100}
"""How far from black or white most of a plain edge is. Paper in a photo is far from white."""
_SMALLEST_SIDE = 8


def ground_of(pictures: Pixels, exceptions: float) -> Ground | None:
    """That of nearly all, if at most a share of `exceptions` would be taken for the reverse."""
    if min(pictures.shape[1:3]) < _SMALLEST_SIDE:
        return None
    sample = pictures[:: 1 + len(pictures) // 500]
    ground: Ground
    for ground in ("dark", "light"):
        is_plain = np.median(_edges(sample, ground), axis=1) <= _PLAIN[ground]
        if is_plain.mean() >= 0.9 and is_reversed(pictures, ground).mean() <= exceptions:
            return ground
    return None


def is_reversed(pictures: Pixels, ground: Ground) -> NDArray[np.bool_]:
    """Which are dark on light where the `ground` should be dark, or the other way round."""
    edges = _edges(pictures, ground)
    found = np.asarray((edges > 100).mean(axis=1) >= 0.85)
    means = _on_dark(pictures[found], ground).reshape(-1, pictures[0].size).mean(axis=1)
    found[found] = np.median(edges[found], axis=1) > means
    return found


def inverted(pictures: Pixels, ground: Ground) -> Pixels:
    """Negatives, with grey paper taken for white."""
    paper = np.median(_edges(pictures, ground), axis=1).clip(1).astype(np.float32)[:, None, None]
    negatives = np.rint(255 * (1 - _on_dark(pictures, ground) / paper)).clip(0, 255)
    return _on_dark(negatives.astype(np.uint8), ground)


def is_centred(pictures: Pixels) -> NDArray[np.bool_]:
    """Which grey ones are about as MNIST's: ink across 20 of 28 pixels, its mass in the middle."""
    spans, offsets = [], []
    for axis in (2, 1):
        inked, mass = pictures.max(axis=axis) > 25, pictures.sum(axis=axis, dtype=np.float64)
        side = mass.shape[1]
        spans.append(1 - (inked.argmax(axis=1) + inked[:, ::-1].argmax(axis=1)) / side)
        offsets.append(mass @ np.arange(side) / mass.sum(axis=1).clip(1) / side - 0.5)
    span = np.maximum(*spans)
    return np.asarray((span > 0.6) & (span < 0.82) & (np.abs(offsets).max(axis=0) < 0.05))


def _edges(pictures: Pixels, ground: Ground) -> Pixels:
    sides = pictures[:, 0], pictures[:, -1], pictures[:, :, 0], pictures[:, :, -1]
    edges = np.concatenate(sides, axis=1)
    return _on_dark(edges.reshape(len(edges), np.prod(edges.shape[1:])), ground)


def _on_dark(levels: NDArray[Any], ground: Ground) -> Pixels:
    return levels if ground == "dark" else 255 - levels
