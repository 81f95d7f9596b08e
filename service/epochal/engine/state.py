"""What the training loop is given, and what it changes."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from epochal.engine.kernels.arrays import Vector, as_matrix, as_vector
from epochal.engine.kernels.compiler import inline
from epochal.engine.kernels.machine import Floats, Integers
from epochal.engine.kernels.stored import Storage
from epochal.engine.layers.outputs import Objective
from epochal.engine.optimizers import Optimizer


class Labels(NamedTuple):
    objective: Objective
    targets: Floats
    weights: Floats


class Lesson(NamedTuple):
    """One member's pass over the data."""

    layers: Integers
    """`Layout.table`"""
    optimizer: Optimizer
    dropout: float
    data: Storage
    labels: Labels
    seed: int
    member: int
    epoch: int


class State(NamedTuple):
    """What training changes. The first four are [members, parameters], or empty if unused."""

    parameters: Floats
    velocity: Floats
    variance: Floats
    average: Floats
    gradient: Floats
    """The sum so far, inside a large batch."""
    loss: NDArray[np.float64]
    """The sum so far, inside an epoch."""


class Member(NamedTuple):
    """One member's part of the `State`."""

    parameters: Vector
    velocity: Vector
    variance: Vector
    average: Vector
    gradient: Vector


@inline
def member_of(state: State, member: int) -> Member:
    return Member(
        as_matrix(state.parameters)[member],
        as_matrix(state.velocity)[member],
        as_matrix(state.variance)[member],
        as_matrix(state.average)[member],
        as_vector(state.gradient),
    )
