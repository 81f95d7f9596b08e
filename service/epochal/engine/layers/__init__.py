"""The kinds of layer, one to a file, and the sequence of them that makes a network.

Each kind has its `shape`, which says what memory it needs, and its passes, which work on the
matrices of a `Layer`. backprop.py calls them.
"""

from functools import lru_cache
from itertools import pairwise

from epochal.engine.kernels.lanes import padded
from epochal.engine.kernels.memory import Layout, Shape
from epochal.engine.layers import activation, convolution, dense, flattening, normalisation, outputs
from epochal.engine.stem import Stem


@lru_cache(maxsize=256)
def lay_out(
    widths: tuple[int, ...], hidden_function: str, output_function: str, stem: Stem | None = None
) -> Layout:
    """Any convolutions, then a multilayer perceptron. `widths` runs from inputs to outputs."""
    shapes, inputs = [], widths[0]
    if stem:
        shapes, inputs = _stages(stem, hidden_function), stem.outputs
    for number, width in enumerate(widths[1:-1]):
        shapes.append(dense.shape(inputs, width))
        shapes.append(activation.shape(width, hidden_function, number))
        inputs = width
    shapes.append(dense.shape(inputs, widths[-1]))
    shapes.append(outputs.shape(widths[-1], output_function))
    return Layout(widths[0], shapes)


def weight_shapes(widths: tuple[int, ...], stem: Stem | None) -> list[tuple[int, int]]:
    """The rows and columns of each layer that has weights. Each column has a bias too."""
    places = lay_out(widths, "relu", "linear", stem).places
    return [(place.weight_rows, place.weights.columns) for place in places if place.weight_rows]


def _stages(stem: Stem, function: str) -> list[Shape]:
    shapes = []
    for stage, (picture, pooled) in zip(stem.stages, pairwise(stem.pictures), strict=True):
        pixels, filters = pooled[0] * pooled[1], stage.filters
        shapes.append(convolution.shape(picture, stage))
        if stage.norm:
            shapes.append(normalisation.shape(pixels, filters))
        shapes.append(activation.shape(pixels * padded(filters), function, activation.NO_DROPOUT))
    if filters < padded(filters):
        shapes.append(flattening.shape(pixels, filters))
    return shapes
