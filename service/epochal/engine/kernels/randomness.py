"""Randomness as a pure function of a key, so that there is no generator to save."""

import numpy as np

from epochal.engine.kernels.compiler import entry, inline
from epochal.engine.kernels.machine import Integers


@inline
def mix(key: int, counter: int) -> int:
    """A random 63-bit integer: the SplitMix64 hash of key + counter."""
    bits = np.uint64(key + counter) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64((bits ^ (bits >> np.uint64(31))) >> np.uint64(1))  # type: ignore[return-value]


@inline
def epoch_key(seed: int, member: int, epoch: int) -> int:
    return mix(mix(mix(seed, 0), member), epoch)


@entry
def draw_order(order: Integers, seed: int, member: int, epoch: int) -> None:
    """Fill `order` with a random permutation."""
    key = mix(epoch_key(seed, member, epoch), -1)
    for i in range(len(order)):
        other = (mix(key, i) >> 32) * (i + 1) >> 31
        order[i] = order[other]
        order[other] = i
