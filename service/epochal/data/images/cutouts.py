"""A digit or a garment, cut out of its picture and brought into its published set's form.

MNIST's is light ink on black, scaled to fit 20 of the 28 pixels, with its centre of mass on the
middle pixel. Fashion-MNIST's is a negative that fills the square one way, and is centred the other.
"""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy import ndimage

from epochal.data.images.ruling import Levels, without_ruling
from epochal.errors import Invalid
from epochal.limits import Limits
from epochal.pictures.decoding import opaque, reduced

WORKING_SIDE = 1024
BOX = 20 / 28
STROKE = 0.1
"""Thinner strokes are widened to this share of the digit's size. MNIST's median is 0.12."""
INKED = 0.4
"""The share of full ink from which a pixel belongs to a stroke."""


def read_digit(
    body: bytes, shape: Sequence[int], limits: Limits, unrule: bool = True
) -> NDArray[np.uint8]:
    """Read one digit from a picture of any size, dark on light or light on dark."""
    height, width = shape
    levels = _light_on_dark(_flatten(reduced(body, WORKING_SIDE, limits)))
    if levels.shape == (height, width) and _is_normalised(levels):
        return levels.astype(np.uint8)
    digit = _widen(_off_the_lines(levels) if unrule else _crop(_ink(levels)))
    digit = np.array(fit(Image.fromarray(digit), BOX * height, BOX * width)).clip(0, 1)
    digit[digit < 0.02] = 0  # the ringing that resampling leaves

    canvas = np.zeros((height, width), np.uint8)
    corner = np.rint(np.divide(shape, 2) - ndimage.center_of_mass(digit))
    top, left = corner.clip(0, np.subtract(shape, digit.shape)).astype(int)
    canvas[top : top + digit.shape[0], left : left + digit.shape[1]] = 255 * (digit / digit.max())
    return canvas


def read_garment(body: bytes, shape: Sequence[int], limits: Limits) -> NDArray[np.uint8]:
    """Read one thing on a plain ground, which becomes black whatever its shade."""
    height, width = shape
    grey = np.asarray(opaque(reduced(body, 16 * max(shape), limits)).convert("L"), np.float32)
    corners = grey[[0, 0, -1, -1], [0, -1, 0, -1]]
    edge = _edge(grey)
    ground = np.median(edge[np.abs(edge - np.sort(corners)[2]) <= 20])
    thing = np.abs(grey - ground)
    solid = ndimage.median_filter(thing, 3) > max(6, 0.1 * thing.max())
    if not solid.any():
        raise Invalid("The picture looks blank. Send one thing that stands out from its ground.")
    small = np.array(fit(Image.fromarray(thing[_bounds(solid)]), height, width))
    small = 255 * small / small.max()
    small[small < 8] = 0  # the ground's grain, and the ringing that resampling leaves
    canvas = np.zeros((height, width), np.uint8)
    top, left = np.subtract(shape, small.shape) // 2
    canvas[top : top + small.shape[0], left : left + small.shape[1]] = small
    return canvas


def fit(picture: Image.Image, height: float, width: float) -> Image.Image:
    """Resize to just fit the box. Unlike ImageOps.contain, this never rounds a side to nothing."""
    factor = min(height / picture.height, width / picture.width)
    size = max(1, round(picture.width * factor)), max(1, round(picture.height * factor))
    return picture.resize(size, Image.Resampling.LANCZOS)


def _off_the_lines(levels: Levels) -> Levels:
    """In a picture that is cut tight, a line or two from edge to edge are the digit's own."""
    erased, lines = without_ruling(levels)
    if lines > 2:
        digit = _crop(_ink(erased, may_touch_edge=False))
        if np.divide(digit.shape, levels.shape).max() > 0.95:
            raise Invalid("The paper's lines could not be told from the digit. Use plain paper.")
        return digit
    with suppress(Invalid):
        if lines and np.divide((digit := _crop(_ink(erased))).shape, levels.shape).max() < 0.8:
            return digit
    return _crop(_ink(levels))


def _flatten(picture: Image.Image) -> Levels:
    """Grey levels. What is transparent counts as paper, whatever the ink's colour."""
    grey = np.asarray(picture.convert("L"), np.float32)
    if picture.mode != "RGBA":
        return grey
    alpha = np.asarray(picture.getchannel("A"), np.float32) / np.float32(255)
    solid = alpha >= max(alpha.max(), 0.01) * 0.9
    if not solid.any():
        return alpha
    # Solid pixels are either the strokes, or a sheet with the strokes on it.
    is_sheet = solid[_bounds(solid)].mean() > 0.7 and np.ptp(grey[solid]) > 16
    if not is_sheet:
        return np.float32(255) * alpha
    return np.asarray(alpha * grey + (1 - alpha) * np.median(grey[solid]), np.float32)


def _light_on_dark(levels: Levels) -> Levels:
    """Paper is what most of the picture shows or, around a tightly cut digit, most of its edge."""
    light = levels > (levels.min() + levels.max()) / 2
    share = light.mean() if abs(light.mean() - 0.5) > 0.2 else _edge(light).mean()
    return np.float32(255) - levels if share > 0.5 else levels


def _is_normalised(levels: Levels) -> bool:
    if levels.max() < 250:
        return False
    longest = max(np.divide(levels[_bounds(levels > 0)].shape, levels.shape))
    off_centre = np.abs(np.divide(levels.shape, 2) - ndimage.center_of_mass(levels)).max()
    return bool(abs(longest - BOX) < 0.04 and off_centre <= 0.5)


def _ink(levels: Levels, may_touch_edge: bool = True) -> Levels:
    """From 0 for paper to 1 for full ink, however the paper is lit."""
    # An opening wider than any stroke leaves the paper. If the edge is first drawn outwards, it
    # also leaves any shadow or desk that reaches in from there, but so it would a stroke.
    reach = max(levels.shape) // 4 + 1
    wider = ndimage.white_tophat(np.pad(levels, reach, "edge"), size=2 * reach + 1)
    ink = _stretch(wider[reach:-reach, reach:-reach])
    if ink is None or (may_touch_edge and _edge(ink > INKED).sum() > 2):
        ink = _stretch(ndimage.white_tophat(levels, size=2 * reach + 1))
    if ink is None:
        raise Invalid("The picture looks blank. Send one digit that stands out from its paper.")
    return ink


def _stretch(ink: Levels) -> Levels | None:
    """Scale from just above the paper's grain to full ink. None if nothing stands out."""
    low, paper = np.percentile(ink, [2, 25])
    # Not the very brightest pixel, which may be a speck.
    rank = ink.size - 1 - max(ink.shape) // 16
    full = np.partition(ink, rank, axis=None)[rank]
    if full - paper < max(10, 4 * (paper - low)):
        return None
    floor = paper + min(2.5 * (paper - low), 0.35 * (full - paper))
    return np.asarray(((ink - floor) / (full - floor)).clip(0, 1), np.float32)


def _crop(ink: Levels) -> Levels:
    """Cut out the digit: the largest cluster of strokes, and any others too large to be dirt."""
    inked = ink > INKED
    largest = ndimage.label(inked, np.ones((3, 3)))[0]
    stroke = largest == np.bincount(largest[inked]).argmax()
    gap = max(3, max(ink[_bounds(stroke)].shape) // 6) | 1
    clusters = ndimage.label(ndimage.maximum_filter(inked, gap))[0]
    sizes = np.bincount(clusters[inked])
    kept = (sizes >= 0.15 * sizes.max())[clusters]
    return np.asarray(ink * kept, np.float32)[_bounds(inked & kept)]


def _widen(digit: Levels) -> Levels:
    """A pen line scaled down to 20 pixels would be far thinner than any that a model has seen."""
    # A stroke's width is its area over half its outline.
    framed = np.pad(digit, 1)
    outline = np.hypot(np.diff(framed, axis=0)[:, 1:], np.diff(framed, axis=1)[1:]).sum()
    missing = STROKE - 2 * digit.sum() / outline / max(digit.shape)
    if missing < 0.02:
        return digit
    side = 160
    spread = ndimage.maximum_filter(digit, max(1, max(digit.shape) // side))
    line = np.array(fit(Image.fromarray(spread), side, side)) > INKED
    radius = missing * side / 2
    distance = ndimage.distance_transform_edt(~np.pad(line, int(radius)))
    return np.asarray(distance <= radius, np.float32)


def _edge(mask: NDArray[Any]) -> NDArray[Any]:
    return np.concatenate([mask[0], mask[-1], mask[:, 0], mask[:, -1]])


def _bounds(mask: NDArray[np.bool_]) -> tuple[slice, slice]:
    rows, columns = np.flatnonzero(mask.any(axis=1)), np.flatnonzero(mask.any(axis=0))
    return slice(rows[0], rows[-1] + 1), slice(columns[0], columns[-1] + 1)
