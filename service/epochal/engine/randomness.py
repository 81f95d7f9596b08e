"""Randomness as a pure function of a key, so that there is no generator to save."""

import numpy as np

from epochal.engine.compiler import inline
from epochal.engine.machine import Integers


@inline
def mix(key: int, counter: int) -> int:
    """A random 63-bit integer: the SplitMix64 hash of key + counter."""
    bits = np.uint64(key + counter) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64((bits ^ (bits >> np.uint64(31))) >> np.uint64(1))  # type: ignore[return-value]


@inline
def shuffle(order: Integers, key: int) -> None:
    """Fill `order` with a random permutation."""
    for i in range(len(order)):
        other = (mix(key, i) >> 32) * (i + 1) >> 31
        order[i] = order[other]
        order[other] = i
