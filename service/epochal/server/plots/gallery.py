"""The images that a model got wrong."""

import base64
import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

from epochal.server.plots.canvas import Palette, render, shorten

_COLUMNS = 10
_CELL_INCHES = 0.8
_IMAGE_SHARE = 0.84
"""Of a cell's width."""
_ROW_HEIGHT = 1.2
_TITLE_HEIGHT = 0.8


def draw_gallery(mistakes: Sequence[Mapping[str, Any]], shape: Sequence[int], dark: bool) -> bytes:
    """Each of `mistakes` holds `pixels` in base64, `label` and `predicted`."""

    def draw(figure: Figure, palette: Palette) -> None:
        height = _TITLE_HEIGHT + _ROW_HEIGHT * math.ceil(len(mistakes) / _COLUMNS)
        figure.set_size_inches(_CELL_INCHES * (_COLUMNS + 0.4), _CELL_INCHES * height)
        # One set of axes, measured in cells, is drawn far sooner than one for each image.
        axes = figure.add_axes((0, 0, 1, 1))
        axes.set(xlim=(-0.2, _COLUMNS + 0.2), ylim=(height, 0))
        axes.set_axis_off()
        title = "The most confident mistakes: actual, then predicted"
        title = title if mistakes else "No image was misclassified"
        axes.text(_COLUMNS / 2, _TITLE_HEIGHT / 2, title, ha="center", va="center")
        down, across = _IMAGE_SHARE * np.divide(shape[:2], max(shape[:2]))
        for index, mistake in enumerate(mistakes):
            row, column = divmod(index, _COLUMNS)
            middle, bottom = column + 0.5, _TITLE_HEIGHT + _ROW_HEIGHT * row + _IMAGE_SHARE
            extent = (middle - across / 2, middle + across / 2, bottom, bottom - down)
            axes.imshow(_colours(mistake["pixels"], shape), extent=extent, interpolation="nearest")
            caption, size = _caption(str(mistake["label"]), str(mistake["predicted"]))
            axes.text(middle, bottom + 0.06, caption, ha="center", va="top", size=size)

    return render(draw, dark)


def _colours(pixels: str, shape: Sequence[int]) -> NDArray[np.uint8]:
    image = np.frombuffer(base64.b64decode(pixels), np.uint8).reshape(*shape[:2], -1)
    return image[..., [0, 1, 2] if image.shape[2] >= 3 else [0, 0, 0]]


def _caption(actual: str, predicted: str) -> tuple[str, float]:
    """The text, and a font size at which it fits under an image."""
    if len(actual + predicted) <= 6:
        return f"{actual} as {predicted}", 9
    return f"{shorten(actual, 14)}\nas {shorten(predicted, 11)}", 6.5
