"""Bagging: the rows are dealt into folds, and each fold's networks learn from all the others."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from epochal.data.protocols import Indices
from epochal.data.splits import NO_FOLD, FoldNumbers
from epochal.engine import Network, Rows


class Folds(NamedTuple):
    number: int
    of_rows: FoldNumbers
    """For each training row."""
    judge: bool
    """Whether the rows that a fold's networks leave out are what they are scored on."""
    gains: NDArray[np.float32] | None = None
    """[folds, inputs]: what each fold's inputs are multiplied by, while it trains."""

    @property
    def held(self) -> Indices:
        """The rows that are predicted out of fold."""
        return np.flatnonzero((self.of_rows != NO_FOLD) & self.judge)

    def sides(self) -> Iterator[tuple[Indices, Indices]]:
        """For each fold: the rows that its networks learn from, and those that they leave out."""
        for fold in range(self.number):
            yield np.flatnonzero(self.of_rows != fold), np.flatnonzero(self.of_rows == fold)

    def predict(self, network: Network, rows: Rows) -> NDArray[np.float32]:
        """For each `held` row, the answer of the members that did not learn from it."""
        outputs = np.empty((len(rows), network.widths[-1]), np.float32)
        members = np.split(network.parameters, self.number)
        for parameters, (_, own) in zip(members, self.sides(), strict=True):
            if len(own):
                outputs[own] = network.like(parameters).predict(rows.take(own))
        return outputs[self.held]
