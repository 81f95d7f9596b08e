"""Whether each class of pictures looks the same in a mirror, as cats do and arrows don't."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

_PIXELS = 600_000
"""Of each class, at most."""
_FEWEST, _MOST = 50, 600
_DIRECTIONS = 12
_SIDE = 96


def classes_are_symmetric(pictures: NDArray[np.uint8], labels: NDArray[Any]) -> bool:
    """False unless every class has pictures enough to show it."""
    pictures = pictures[:, :: -(-pictures.shape[1] // _SIDE), :: -(-pictures.shape[2] // _SIDE)]
    if min(pictures.shape[1:3]) < 3:
        return False
    _, classes, counts = np.unique(labels, return_inverse=True, return_counts=True)
    most = min(_MOST, max(2 * _FEWEST, _PIXELS // (pictures.shape[1] * pictures.shape[2])))
    samples = (np.flatnonzero(classes == it)[:: -(-n // most)] for it, n in enumerate(counts))
    return int(counts.min()) >= _FEWEST and not any(_leans(pictures[rows]) for rows in samples)


def _leans(pictures: NDArray[np.uint8]) -> bool:
    """Whether some measure differs from that of the mirror image in one direction, on average."""
    grey = pictures.reshape(*pictures.shape[:3], -1).mean(axis=3, dtype=np.float32)
    signs = np.sign((_measures(grey) - _measures(grey[:, :, ::-1])).round(2))
    return bool(np.abs(signs.mean(axis=0)).max() > min(0.4, 4 / np.sqrt(len(grey))))


def _measures(grey: NDArray[np.float32]) -> NDArray[np.float64]:
    """How much edge runs in each direction, and how bright each ninth of the picture is."""
    down, across = np.gradient(grey, axis=(1, 2))
    turns = np.rint(np.arctan2(down, across) * (_DIRECTIONS / 2 / np.pi)).astype(int) % _DIRECTIONS
    bins = turns + _DIRECTIONS * np.arange(len(grey))[:, None, None]
    edges = np.bincount(bins.ravel(), (down**2 + across**2).ravel(), _DIRECTIONS * len(grey))
    bands = np.array_split(grey, 3, axis=1)
    ninths = [part.mean(axis=(1, 2)) for band in bands for part in np.array_split(band, 3, axis=2)]
    return np.column_stack([edges.reshape(len(grey), -1) / grey[0].size, *ninths])
