"""Hidden activations and dropout."""

from epochal.engine.compiler import inline, kernel
from epochal.engine.lanes import (
    LANES,
    Lanes,
    as_exponent,
    at_least,
    fma,
    if_above,
    load,
    store,
    uniform,
)
from epochal.engine.products import Matrix, at
from epochal.engine.randomness import mix

ACTIVATIONS = ("relu", "leaky_relu", "sigmoid", "tanh", "silu")
RELU, LEAKY_RELU, SIGMOID, TANH, SILU = range(len(ACTIVATIONS))
LEAK = 0.01


@inline
def exp(x: Lanes) -> Lanes:
    """e**x as 2**n * e**rest. x is held within +-40, so that no denormals follow from it."""
    x = at_least(-1.0 * at_least(-1.0 * x, -40.0), -40.0)
    rounder = 1.5 * 2**23 + 127  # Adding this leaves n, with a float's bias, in the lowest bits.
    biased = fma(x, 1.4426950408889634, rounder)
    n = biased - rounder
    rest = fma(n, 2.12194440e-4, fma(n, -0.693359375, x))  # log(2) in two parts
    series = fma(fma(fma(rest, 1 / 720, 1 / 120), rest, 1 / 24), rest, 1 / 6)
    return fma(fma(fma(series, rest, 0.5), rest, 1.0), rest, 1.0) * as_exponent(biased)


@inline
def sigmoid(x: Lanes) -> Lanes:
    return 1.0 / (1.0 + exp(-1.0 * x))


@inline
def _value_and_slope(activation: int, x: Lanes) -> tuple[Lanes, Lanes]:
    if activation == RELU:
        slope = if_above(x, 0.0, 1.0)
        return x * slope, slope  # A maximum would become a masked store, which is slow.
    if activation == LEAKY_RELU:
        slope = LEAK + if_above(x, 0.0, 1 - LEAK)
        return x * slope, slope
    if activation == TANH:
        value = fma(sigmoid(x + x), 2.0, -1.0)
        return value, 1.0 - value * value
    gate = sigmoid(x)
    if activation == SIGMOID:
        return gate, gate * (1.0 - gate)
    return x * gate, gate * fma(x, 1.0 - gate, 1.0)


@kernel
def activate(activation: int, units: Matrix, slopes: Matrix, rows: int, columns: int) -> None:
    """Apply the activation to `units` in place, and note its derivative in `slopes`."""
    for row in range(rows):
        for j in range(0, columns, LANES):
            value, slope = _value_and_slope(activation, load(at(units, row, j), LANES))
            store(at(units, row, j), value)
            store(at(slopes, row, j), slope)


@kernel
def drop(share: float, key: int, units: Matrix, slopes: Matrix, rows: int, columns: int) -> None:
    """Silence a random `share` of the units and scale up the rest. Row r draws from key + r."""
    for row in range(rows):
        row_key = mix(key, row)
        for j in range(0, columns, LANES):
            factor = if_above(uniform(row_key + j), share, 1 / (1 - share))
            store(at(units, row, j), load(at(units, row, j), LANES) * factor)
            store(at(slopes, row, j), load(at(slopes, row, j), LANES) * factor)
