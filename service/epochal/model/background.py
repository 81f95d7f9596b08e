"""A few made-up rows that stand for a model's training rows: what its reasons are measured against.

Each column holds its own quantiles, so a sum of columns gets the mean that all rows would give it.
Each value of a row comes from another training row, so no training row is kept.
"""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from epochal.data.protocols import Floats, Indices, Variable

ROWS = 24
_FEWEST_SAMPLED, _MOST_SAMPLED, _SAMPLED_CELLS = 200, 2_000, 100_000
_CELL = np.dtype("<f8")
_CROWD = 50
"""A row's values are placed by donors among at least this many rows."""
_DRAWS = 16

Estimator = Callable[[Floats], NDArray[Any]]
"""As `Model.estimate`."""


class Background(Struct, frozen=True, dict=True):
    cells: bytes
    """[ROWS, variables] of `Inputs.values`. JSON has no NaN."""

    @cached_property
    def values(self) -> Floats:
        return np.frombuffer(self.cells, _CELL).reshape(ROWS, -1)

    def fits(self, variables: Sequence[Variable]) -> bool:
        if not variables or len(self.cells) != ROWS * len(variables) * _CELL.itemsize:
            return False
        slots = self.values[:, [not variable.ordered for variable in variables]]
        return not ((slots < -1) | (slots > 2**31)).any()


def columns_of(variables: Sequence[Variable]) -> tuple[list[str], Indices]:
    """The columns' names, and for each variable its column's place among them."""
    places: dict[str, int] = {}
    owners = [places.setdefault(variable.column, len(places)) for variable in variables]
    return [*places], np.array(owners)


def sample_size(variables: Sequence[Variable]) -> int:
    """How many training rows are worth reading for it."""
    return min(max(_SAMPLED_CELLS // len(variables), _FEWEST_SAMPLED), _MOST_SAMPLED)


def fit_background(
    values: Floats, variables: Sequence[Variable], estimate: Estimator
) -> Background:
    """From the `Inputs.values` of some training rows, in a random order.

    A row's donors are predicted alike, which keeps the columns that go together with each other.
    Of several draws, the one that is predicted most like the training rows is kept.
    """
    count, estimates = len(values), estimate(values).reshape(len(values), -1)
    level = estimates @ np.arange(1.0, estimates.shape[1] + 1)
    owners = columns_of(variables)[1]
    firsts = np.unique(owners, return_index=True)[1]
    orders = np.array([_order(values[:, at], variables[at].ordered, level) for at in firsts])
    quantiles = orders[:, (2 * np.arange(ROWS) + 1) * count // (2 * ROWS)]
    ranks = orders.argsort(axis=1)[:, level.argsort(kind="stable")]
    crowds, random = max(1, min(ROWS, count // _CROWD)), np.random.default_rng(0)

    def draw() -> Floats:
        shares = (np.arange(ROWS) * crowds // ROWS + random.random(quantiles.shape)) / crowds
        donated = np.take_along_axis(ranks, (shares * count).astype(np.intp), axis=1)
        places = donated.argsort(axis=1, kind="stable").argsort(axis=1)
        rows = np.take_along_axis(quantiles, places, axis=1)
        return np.asarray(values[rows[owners].T, np.arange(len(owners))])

    def distance(rows: Floats) -> float:
        return float(np.abs(estimate(rows).mean(axis=0) - estimates.mean(axis=0)).sum())

    nearest = min((draw() for _ in range(_DRAWS)), key=distance)
    return Background(nearest.astype(_CELL).tobytes())


def _order(cells: Floats, is_quantity: bool, level: Floats) -> Indices:
    """Categories have no order, so they go by how their rows are predicted."""
    if is_quantity:
        return cells.argsort(kind="stable")
    _, kinds, sizes = np.unique(cells, return_inverse=True, return_counts=True)
    return np.lexsort((kinds, (np.bincount(kinds, level) / sizes)[kinds]))
