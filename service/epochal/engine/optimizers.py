"""Learning-rate schedules and the optimisers' changes to a gradient."""

import math
from typing import NamedTuple

from epochal.engine.kernels.arrays import Numbers, sqrt, where
from epochal.engine.kernels.compiler import inline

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
    plain: bool
    """SGD that needs nothing but `w -= rate * gradient`, on batches that fit in one chunk."""


class Step(NamedTuple):
    """The numbers of one update."""

    optimizer: Optimizer
    rate: float
    epsilon: float
    penalty: float
    shrink: float
    """Weight decay: `penalty * w` joins the gradient, or w is multiplied by `shrink`."""
    average_share: float


@inline
def plan_step(optimizer: Optimizer, step: int) -> Step:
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
    decay, share = optimizer.weight_decay, 1 / (1 + optimizer.averaging * step)
    penalty, shrink = (0.0, 1 - rate * decay) if optimizer.kind == ADAMW else (decay, 1.0)
    return Step(optimizer, rate * second / first, EPSILON * second, penalty, shrink, share)


@inline
def without_decay(step: Step) -> Step:
    return Step(step.optimizer, step.rate, step.epsilon, 0.0, 1.0, step.average_share)


@inline
def _ease(done: float) -> float:
    return 0.5 + 0.5 * math.cos(math.pi * done)


@inline
def momentum(gradient: Numbers, velocity: Numbers, step: Step) -> Numbers:
    velocity[:] = _flush(step.optimizer.momentum * velocity + gradient)
    return velocity


@inline
def adam(gradient: Numbers, velocity: Numbers, variance: Numbers, step: Step) -> Numbers:
    mean = _flush(BETA1 * velocity + (1 - BETA1) * gradient)
    square = BETA2 * variance + (1 - BETA2) * (gradient * gradient + 1e-30)
    velocity[:], variance[:] = mean, square
    return mean / (sqrt(square) + step.epsilon)


@inline
def _flush(values: Numbers) -> Numbers:
    """Zero what is about to decay into denormals, on which processors are slow."""
    return where(abs(values) > 1e-25, values, 0)
