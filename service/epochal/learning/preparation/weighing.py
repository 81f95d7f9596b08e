"""How much each setting of a portfolio counts, from its outputs for rows that it did not learn."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from epochal.data.protocols import Floats
from epochal.model.decoding import LEAST_OUTPUT, Classes, Decoding, Outputs

_ROUNDS = 12
_MOST_CELLS = 40_000


def weigh(
    outputs: Outputs, targets: NDArray[Any], fit: Callable[[Outputs, NDArray[Any]], Decoding]
) -> Floats:
    """Each round gives one more vote to the setting that helps most, so weak ones get none.

    `outputs` is [settings, rows, any]. `fit` calibrates a blend of them, so that no setting is
    passed over for being too sure, or not sure enough.
    """
    count = len(outputs)
    if count == 1 or not len(targets):
        return np.full(count, 1 / count)
    every = -(-outputs[0].size // max(_MOST_CELLS, 2_000 * outputs.shape[2]))
    outputs, targets = outputs[:, ::every], targets[::every]
    first = np.argmin([_loss(fit(each, targets), each, targets) for each in outputs])
    votes, total = np.bincount([first], minlength=count), outputs[first].copy()
    for cast in range(1, _ROUNDS):
        decoding = fit(total / cast, targets)
        best = np.argmin([_loss(decoding, (total + it) / (cast + 1), targets) for it in outputs])
        votes[best] += 1
        total += outputs[best]
    return np.asarray(votes / _ROUNDS)


def blended(outputs: Outputs, weights: Floats) -> Outputs:
    return np.asarray((weights.astype(np.float32)[:, None, None] * outputs).sum(axis=0))


def _loss(decoding: Decoding, outputs: Outputs, targets: NDArray[Any]) -> float:
    if isinstance(decoding, Classes):
        chances = decoding.decode(outputs)[np.arange(len(targets)), targets]
        return -float(np.log(np.maximum(chances, LEAST_OUTPUT), dtype=np.float64).mean())
    return float(np.mean((decoding.unfold(outputs[:, 0].astype(np.float64)) - targets) ** 2))
