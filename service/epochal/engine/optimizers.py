"""Learning-rate schedules and weight updates."""

import math
from typing import NamedTuple

from epochal.engine.compiler import inline, kernel
from epochal.engine.lanes import LANES, Lanes, Pointer, fma, if_above, load, magnitude, sqrt, store
from epochal.engine.machine import address

OPTIMIZERS = ("sgd", "adam", "adamw")
SGD, ADAM, ADAMW = range(len(OPTIMIZERS))
SCHEDULES = ("constant", "one_cycle", "cosine", "robbins_monro")
CONSTANT, ONE_CYCLE, COSINE, ROBBINS_MONRO = range(len(SCHEDULES))

BETA1, BETA2, EPSILON = 0.9, 0.999, 1e-8
WARM_UP_SHARE, WARM_UP_FLOOR = 0.3, 0.04


class Optimizer(NamedTuple):
    kind: int
    schedule: int
    steps: int
    """Updates in the whole run."""
    learning_rate: float
    tau0: float
    kappa: float
    momentum: float
    weight_decay: float
    averaging: float


class Tensors(NamedTuple):
    """One member's parameters and what follows them, all laid out alike."""

    parameters: Pointer
    velocity: Pointer
    variance: Pointer
    average: Pointer


class Step(NamedTuple):
    """All that one update needs but the gradient."""

    optimizer: Optimizer
    tensors: Tensors
    rate: float
    adam_rate: float
    adam_epsilon: float
    average_share: float


@kernel
def plan_step(optimizer: Optimizer, tensors: Tensors, step: int) -> Step:
    """Update number `step`, counted from 0."""
    rate, done = optimizer.learning_rate, step / optimizer.steps
    if optimizer.schedule == ROBBINS_MONRO:
        rate = (optimizer.tau0 + step) ** -optimizer.kappa
    elif optimizer.schedule == COSINE:
        rate *= _ease(done)
    elif optimizer.schedule == ONE_CYCLE and done < WARM_UP_SHARE:
        rate *= 1 - (1 - WARM_UP_FLOOR) * _ease(done / WARM_UP_SHARE)
    elif optimizer.schedule == ONE_CYCLE:
        rate *= _ease((done - WARM_UP_SHARE) / (1 - WARM_UP_SHARE))
    first = second = 1.0
    if optimizer.kind != SGD:  # Adam's corrections for moments that start at zero
        first, second = 1 - BETA1 ** (step + 1.0), math.sqrt(1 - BETA2 ** (step + 1.0))
    average_share = 1 / (1 + optimizer.averaging * step)
    return Step(optimizer, tensors, rate, rate * second / first, EPSILON * second, average_share)


@inline
def _ease(done: float) -> float:
    return 0.5 + 0.5 * math.cos(math.pi * done)


@inline
def _flush(lanes: Lanes) -> Lanes:
    """Zero what is about to decay into denormals, on which processors are slow."""
    return if_above(magnitude(lanes), 1e-25, lanes)


@kernel
def update(step: Step, gradient: Pointer, start: int, count: int, decay: float) -> None:
    """Move `count` parameters from `start` against the gradient that begins at `gradient`."""
    optimizer, tensors = step.optimizer, step.tensors
    penalty = 0.0 if optimizer.kind == ADAMW else decay
    shrink = 1 - step.rate * decay if optimizer.kind == ADAMW else 1.0
    for i in range(start, start + count, LANES):
        weight = load(address(tensors.parameters, i), LANES)
        slope = fma(weight, penalty, load(address(gradient, i - start), LANES))
        velocity, variance = address(tensors.velocity, i), address(tensors.variance, i)
        if optimizer.kind == SGD:
            if optimizer.momentum:
                slope = _flush(fma(load(velocity, LANES), optimizer.momentum, slope))
                store(velocity, slope)
            weight = fma(slope, -step.rate, weight)
        else:
            mean = _flush(fma(load(velocity, LANES), BETA1, slope * (1 - BETA1)))
            square = fma(load(variance, LANES), BETA2, fma(slope, slope, 1e-30) * (1 - BETA2))
            store(velocity, mean)
            store(variance, square)
            move = mean / (sqrt(square) + step.adam_epsilon)
            weight = fma(move, -step.adam_rate, weight * shrink)
        store(address(tensors.parameters, i), weight)
        if optimizer.averaging:
            average = load(address(tensors.average, i), LANES)
            store(address(tensors.average, i), fma(weight - average, step.average_share, average))
