"""Finding the pictures that are one picture, saved again or at another size."""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from epochal.data.fingerprints import of_arrays
from epochal.data.protocols import Indices

Pixels = NDArray[np.uint8]
Thumbnails = NDArray[np.float32]

_LUMA = np.array([0.299, 0.587, 0.114], np.float32)
_FINE, _COARSE, _NEIGHBOURS = 16, 4, 4
_BLOCK_CELLS = 1 << 22
# How far thumbnails of copies may differ: in levels, and as a share of their own contrast.
_COARSE_GAP, _COLOUR_GAP, _WORST_GAP, _USUAL_GAP = 3, 12, 32, 0.15
_FEW, _SHARE = 10, 0.1
"""More look-alikes than both of these, in one class, are views of one scene and not copies."""


def find_originals(pictures: Pixels, labels: NDArray[np.str_]) -> Indices:
    """For each picture, the first that it is a copy of, or else itself.

    Pictures of different classes count only if they are identical: a small detail may be the point.
    """
    _, first, same = np.unique(of_arrays(pictures), return_index=True, return_inverse=True)
    originals = np.arange(len(pictures))
    classes = np.unique(labels, return_inverse=True)[1]
    distinct = np.sort(first)
    distinct = distinct[np.argsort(classes[distinct], kind="stable")]
    for rows in np.split(distinct, np.flatnonzero(np.diff(classes[distinct])) + 1):
        originals[rows] = rows[_look_alikes(pictures, rows)]
    return np.asarray(originals[first[same]])


def _look_alikes(pictures: Pixels, rows: Indices) -> Indices:
    fine, colours = _thumbnails(pictures, rows)
    # The tree only proposes pairs, from thumbnails so small that it is quick.
    coarse = _shrunk(fine, _COARSE).reshape(len(rows), -1)
    reach = _COARSE_GAP * _COARSE
    near = KDTree(coarse).query(coarse, _NEIGHBOURS + 1, distance_upper_bound=reach)[1]
    own, pairs = np.arange(len(rows)), []
    for others in near.T:
        one = np.flatnonzero((others < len(rows)) & (others != own))
        other = others[one]
        gaps = np.abs(fine[one] - fine[other])
        alike = (
            (gaps.max(axis=(1, 2)) <= _WORST_GAP)
            & (np.sqrt((gaps**2).mean(axis=(1, 2))) <= _USUAL_GAP * fine[one].std(axis=(1, 2)))
            & (np.abs(colours[one] - colours[other]).max(axis=(1, 2, 3)) <= _COLOUR_GAP)
        )
        pairs.append([one[alike], other[alike]])
    one, other = np.concatenate(pairs, axis=1)
    links = coo_array((np.ones(len(one)), (one, other)), shape=(len(rows), len(rows)))
    groups = connected_components(links, directed=False)[1]
    _, first, sizes = np.unique(groups, return_index=True, return_counts=True)
    return np.where(sizes[groups] <= max(_FEW, _SHARE * len(rows)), first[groups], own)


def _thumbnails(pictures: Pixels, rows: Indices) -> tuple[Thumbnails, Thumbnails]:
    """Fine ones in grey, and coarse ones by channel, since JPEG keeps less of the colour."""
    fine, colours = [], []
    step = max(1, _BLOCK_CELLS // pictures[0].size)
    for start in range(0, len(rows), step):
        block = pictures[rows[start : start + step]]
        channels = np.moveaxis(block.reshape(*block.shape[:3], -1), 3, 0)
        small = _shrunk(channels.astype(np.float32, order="C"), _FINE)
        fine.append(np.tensordot(_LUMA, small, 1) if len(small) == 3 else small[0])
        colours.append(_shrunk(small, _COARSE).swapaxes(0, 1))
    return np.concatenate(fine), np.concatenate(colours)


def _shrunk(levels: Thumbnails, side: int) -> Thumbnails:
    """The means of `side` by `side` boxes, over the last two axes."""
    down, across = (_boxes(length, side) for length in levels.shape[-2:])
    return np.asarray(down @ (levels @ across.T))


def _boxes(length: int, count: int) -> Thumbnails:
    shares = np.eye(count, dtype=np.float32).repeat(length, axis=1).reshape(count, length, count)
    return np.asarray(shares.sum(axis=2) / np.float32(length))
