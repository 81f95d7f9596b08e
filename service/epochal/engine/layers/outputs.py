"""The last layer, which turns logits z into answers p, and the losses of those."""

import math
from typing import NamedTuple

from epochal.engine.kernels.arrays import Matrix, OneHot, Vector, exp
from epochal.engine.kernels.compiler import inline
from epochal.engine.kernels.memory import Shape
from epochal.engine.kernels.passes import Layer
from epochal.engine.layers.activation import sigmoid

KIND = 2
OUTPUTS = ("softmax", "sigmoid", "linear")
SOFTMAX, SIGMOID, LINEAR = range(len(OUTPUTS))


class Objective(NamedTuple):
    cross_entropy: bool
    """Otherwise half the squared error."""
    classes: bool
    """Whether a target is a class index rather than a value."""
    smoothing: float
    logarithmic: bool = False
    """Whether the output is the logarithm of the value that is expected."""


def shape(width: int, function: str) -> Shape:
    return Shape(KIND, notes=width, settings=(OUTPUTS.index(function),))


@inline
def answers(layer: Layer) -> Matrix:
    """They are kept beside the logits, which the loss needs too."""
    return layer.notes


@inline
def forward(layer: Layer) -> None:
    function, z, p = layer.settings[0], layer.y, answers(layer)
    if function == SOFTMAX:
        for row in range(len(z)):
            _softmax(z[row], p[row])
    elif function == SIGMOID:
        p[:] = sigmoid(z)
    else:
        p[:] = z


@inline
def _softmax(z: Vector, p: Vector) -> None:
    """This also turns z into log(p)."""
    top = z.max()
    p[:] = exp(z - top)
    total = p.sum()
    p *= 1 / total
    z[:] = z - top - math.log(total)


@inline
def loss(layer: Layer, row: int, objective: Objective, target: float, scale: float) -> float:
    """One row's loss. Its `dx` becomes `scale` times the derivative of that by each logit."""
    function, z, p, dz = layer.settings[0], layer.y[row], answers(layer)[row], layer.dx[row]
    if objective.logarithmic:
        # Tweedie's deviance, of power 1.5: a squared error that counts less where more is expected.
        # Like the plain one it is least at the mean, and it takes zeros.
        root = math.exp(min(max(z[0], -30.0), 30.0) / 2)
        dz[0] = (root - target / root) * scale
        return float(2 * (root - math.sqrt(target)) ** 2 / root)

    peak, floor = 1 - objective.smoothing, objective.smoothing / len(p)
    if not objective.classes:
        peak, floor = 0.0, target
    wanted = peak * OneHot(target) + floor

    if objective.cross_entropy:
        dz[:] = (p - wanted) * scale
        value = -(z @ wanted)
        if function == SIGMOID:
            for j in range(len(p)):  # log(1 + e**z), without overflow
                value += max(z[j], 0.0) - math.log(max(p[j], 1 - p[j]))
        return float(value)

    dz[:] = p - wanted
    value = 0.5 * (dz @ dz)
    if function == SIGMOID:
        dz[:] = dz * p * (1 - p)
    dz *= scale
    if function == SOFTMAX:
        shared = 0.0
        for j in range(len(p)):
            shared += dz[j] * p[j]
        for j in range(len(p)):
            dz[j] = p[j] * (dz[j] - shared)
    return float(value)
