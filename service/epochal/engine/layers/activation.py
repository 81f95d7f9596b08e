"""A hidden layer's activation and dropout. It works in place, and notes its slope."""

from typing import NamedTuple

from epochal.engine.kernels.arrays import Noise, Numbers, elementwise, exp, in_place, square, where
from epochal.engine.kernels.compiler import inline
from epochal.engine.kernels.memory import Shape
from epochal.engine.kernels.passes import Layer
from epochal.engine.kernels.randomness import mix

KIND = 1
ACTIVATIONS = ("relu", "leaky_relu", "sigmoid", "tanh", "silu")
RELU, LEAKY_RELU, SIGMOID, TANH, SILU = range(len(ACTIVATIONS))
LEAK = 0.01
NO_DROPOUT = -1


class Dropout(NamedTuple):
    """A row's silent units follow from the epoch's key, and from the row's position in it."""

    share: float
    key: int
    position: int


def shape(width: int, function: str, number: int) -> Shape:
    """`number` tells the dropout of one hidden layer from another's."""
    return Shape(KIND, notes=width, settings=(ACTIVATIONS.index(function), number))


@inline
def forward(layer: Layer, dropout: Dropout) -> None:
    function, number = layer.settings[0], layer.settings[1]
    _activate(layer.y, layer.notes, function)
    if dropout.share and number != NO_DROPOUT:
        noise = Noise(mix(dropout.key, number) + dropout.position)
        _drop(layer.y, layer.notes, noise, dropout.share)


@inline
def backward(layer: Layer) -> None:
    dx, slope = layer.dx, layer.notes
    dx *= slope


@elementwise
def sigmoid(z: Numbers) -> Numbers:
    return 1 / (1 + exp(-z))


@inline
def _value_and_slope(function: int, z: Numbers) -> tuple[Numbers, Numbers]:
    if function == RELU:
        return z * (z > 0), z > 0  # A maximum would become a masked store, which is slow.
    if function == LEAKY_RELU:
        slope = where(z > 0, 1, LEAK)
        return z * slope, slope
    if function == TANH:
        y = 2 * sigmoid(z + z) - 1
        return y, 1 - square(y)
    s = sigmoid(z)
    if function == SIGMOID:
        return s, s * (1 - s)
    return z * s, s * (1 + z * (1 - s))


@in_place
def _activate(z: Numbers, slope: Numbers, function: int) -> None:
    z[:], slope[:] = _value_and_slope(function, z)


@in_place
def _drop(y: Numbers, slope: Numbers, noise: Numbers, share: float) -> None:
    """Silence a random `share` of the units, and scale up the rest."""
    factor = where(noise > share, 1 / (1 - share), 0)
    y *= factor
    slope *= factor
