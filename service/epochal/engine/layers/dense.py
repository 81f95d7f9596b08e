"""A fully connected layer."""

import math

import numpy as np

from epochal.engine.kernels.arrays import Matrix, Vector
from epochal.engine.kernels.compiler import inline
from epochal.engine.kernels.memory import Shape
from epochal.engine.kernels.passes import Layer

KIND = 0


def shape(inputs: int, outputs: int) -> Shape:
    return Shape(KIND, outputs, weights=(inputs, outputs))


@inline
def forward(layer: Layer) -> None:
    layer.y[:] = layer.x @ layer.w + layer.b


@inline
def backward(layer: Layer) -> None:
    layer.dx[:] = layer.dy @ layer.w.T


@inline
def gradient(layer: Layer, rows: slice, dw: Matrix, db: Vector, add: bool) -> None:
    """The derivatives by w[rows] and by b."""
    x, dy = layer.x, layer.dy
    if add:
        dw += x.T[rows] @ dy
        db += dy.column_sums()
    else:
        dw[:] = x.T[rows] @ dy
        db[:] = dy.column_sums()


def draw(
    init: str, inputs: int, outputs: int, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The first weights and biases."""
    size = inputs, outputs
    if init == "uniform":
        return random.uniform(-1, 1, size), random.uniform(-1, 1, outputs)
    if init == "inverse_fan_in":
        return random.standard_normal(size, np.float32) / inputs, random.standard_normal(outputs)
    if init == "glorot":
        bound = math.sqrt(6 / (inputs + outputs))
        return random.uniform(-bound, bound, size), np.zeros(outputs)
    return random.standard_normal(size, np.float32) * math.sqrt(2 / inputs), np.zeros(outputs)
