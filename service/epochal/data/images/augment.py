"""Random affine and elastic distortions of pictures."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from epochal.engine import Rows, entry, inline, plain
from epochal.specs.augmentation import Augmentation

Pixels = NDArray[np.uint8]
Floats = NDArray[np.float32]

# Each image blends two of an epoch's displacement fields for each axis, which is as varied as
# smoothing noise for every image and costs far less.
FIELDS = 64
KNOTS = 9
SMOOTHNESS = 0.16
"""The width of an elastic bump, as a share of the image's side."""


class Scratch(NamedTuple):
    """Room for the stages of one image, as compiled code does not allocate."""

    grid: Floats
    """[2, pixels]: each pixel's x and y, from the centre."""
    framed: Pixels
    squares: NDArray[np.uint32]
    whole: NDArray[np.int32]
    fraction: Floats
    found: NDArray[np.uint32]
    level: Pixels


def distorter(
    images: Pixels, augmentation: Augmentation, seed: int, epochs: int
) -> Callable[[int, int], Rows]:
    """A pure function from an epoch, counted from 1, and an ensemble member to training rows."""
    images = plain(images, np.uint8)

    def rows(epoch: int, member: int) -> Rows:
        left = 1 - (epoch - 1) / epochs
        strength = min(1.0, left / augmentation.fade) if augmentation.fade else 1.0
        random = np.random.default_rng([seed, epoch, member])
        distorted = distort(images, augmentation, random, strength)
        return Rows.from_pixels(distorted.reshape(len(images), -1))

    return rows


def warm_up() -> None:
    """Compile the kernel, or load it from the cache."""
    distort(np.zeros((1, 2, 2), np.uint8), Augmentation(), np.random.default_rng(0))


def distort(
    images: Pixels, augmentation: Augmentation, random: np.random.Generator, strength: float = 1.0
) -> Pixels:
    """Distort each of `images` [n, height, width, ...] in its own way. Beyond them is black."""
    count, height, width = images.shape[:3]
    maps = _affine_maps(count, augmentation, random, strength)
    angles = random.uniform(0, 2 * np.pi, (count, 2)).astype(np.float32)
    blends = np.stack([np.cos(angles), np.sin(angles)], axis=2)
    first = random.integers(FIELDS, size=(count, 2))
    second = (first + random.integers(1, FIELDS, size=(count, 2))) % FIELDS
    distorted = np.empty((count, height * width, math.prod(images.shape[3:])), np.uint8)
    _warp(
        plain(images, np.uint8).reshape(count, height, width, distorted.shape[2]),
        maps,
        _smooth_fields(height, width, random),
        np.stack([first, second], axis=2),
        blends * np.float32(strength * augmentation.elastic),
        _scratch(height, width),
        distorted,
    )
    return distorted.reshape(images.shape)


def _affine_maps(
    count: int, augmentation: Augmentation, random: np.random.Generator, strength: float
) -> Floats:
    """[count, 2, 3]: where (x, y, 1) of a distorted image lies in its original, from the centre."""
    draws = random.uniform(-strength, strength, (6, count)).astype(np.float32)
    turn = np.radians(draws[0] * augmentation.rotation)
    slant = np.tan(np.radians(draws[1] * augmentation.shear))
    # A factor rounded to zero would give NaN coordinates, and the kernel checks no bounds.
    wide, tall = np.maximum(1 + draws[2:4] * augmentation.scale, 1e-3)
    right, down = np.rint(draws[4:] * augmentation.shift)
    if augmentation.flip:
        wide[random.random(count) < strength / 2] *= -1
    cos, sin = np.cos(turn), np.sin(turn)
    maps = [
        [cos / wide, (cos * slant - sin) / tall, right],
        [sin / wide, (sin * slant + cos) / tall, down],
    ]
    return plain(np.array(maps).transpose(2, 0, 1), np.float32)


def _smooth_fields(height: int, width: int, random: np.random.Generator) -> Floats:
    """[FIELDS, height * width] of Gaussian-smoothed noise, with unit variance at every pixel."""

    def bumps(size: int) -> Floats:
        knots = np.linspace(-SMOOTHNESS, 1 + SMOOTHNESS, KNOTS)
        weights = np.exp(-0.5 * ((np.linspace(0, 1, size)[:, None] - knots) / SMOOTHNESS) ** 2)
        return np.asarray(weights / np.linalg.norm(weights, axis=1, keepdims=True), np.float32)

    noise = random.standard_normal((FIELDS, KNOTS, KNOTS), np.float32)
    # einsum stays clear of BLAS, whose last bits depend on the thread count.
    fields = np.einsum("yi,fix->fyx", bumps(height), np.einsum("fij,xj->fix", noise, bumps(width)))
    return plain(fields, np.float32).reshape(FIELDS, -1)


def _scratch(height: int, width: int) -> Scratch:
    y, x = np.indices((height, width)).reshape(2, -1)
    return Scratch(
        grid=np.array([x - (width - 1) / 2, y - (height - 1) / 2], np.float32),
        framed=np.zeros((height + 4) * (width + 2), np.uint8),
        squares=np.empty((height + 2) * (width + 2), np.uint32),
        whole=np.empty((2, height * width), np.int32),
        fraction=np.empty((2, height * width), np.float32),
        found=np.empty(height * width, np.uint32),
        level=np.empty(height * width, np.uint8),
    )


@entry
def _warp(
    images: Pixels,
    maps: Floats,
    fields: Floats,
    picks: NDArray[np.int64],
    blends: Floats,
    scratch: Scratch,
    distorted: Pixels,
) -> None:
    """Resample bilinearly, in passes over flat arrays, so that all but the look-up vectorise."""
    count, height, width, channels = images.shape
    size, stride = height * width, width + 2
    grid, framed, squares, whole, fraction, found, level = scratch
    below = framed[stride:]
    for image in range(count):
        for axis, side in enumerate((width, height)):
            across, down, offset = maps[image, axis]
            offset += np.float32((side + 1) / 2)
            one, other = fields[picks[image, axis, 0]], fields[picks[image, axis, 1]]
            of_one, of_other = blends[image, axis]
            for pixel in range(size):
                place = offset + across * grid[0, pixel] + down * grid[1, pixel]
                place += of_one * one[pixel] + of_other * other[pixel]
                place = min(max(place, np.float32(0)), np.float32(side + 1))
                whole[axis, pixel] = np.int32(place)
                fraction[axis, pixel] = place - np.floor(place)

        for channel in range(channels):
            for y in range(height):
                row = framed[(y + 1) * stride + 1 :]
                for x in range(width):
                    row[x] = images[image, y, x, channel]
            # A pixel's square of four neighbours shares one word, to be fetched with one load.
            for at in range(len(squares)):
                squares[at] = (
                    framed[at] | framed[at + 1] << 8 | below[at] << 16 | below[at + 1] << 24
                )

            for pixel in range(size):
                found[pixel] = squares[np.uint32(whole[1, pixel] * stride + whole[0, pixel])]
            for pixel in range(size):
                square, right, lower = found[pixel], fraction[0, pixel], fraction[1, pixel]
                top = _between(square, square >> 8, right)
                bottom = _between(square >> 16, square >> 24, right)
                level[pixel] = np.int32(top + lower * (bottom - top) + np.float32(0.5))
            for pixel in range(size):
                distorted[image, pixel, channel] = level[pixel]


@inline
def _between(left: int, right: int, share: np.float32) -> np.float32:
    """Interpolate between the lowest bytes of two words."""
    start = np.float32(np.uint8(left))
    return start + share * (np.float32(np.uint8(right)) - start)
