"""What rows of numbers are compared by: each place, or where places say little, the whole row."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from epochal.data.protocols import LARGEST, Floats, Measure

_MOST_PLACES = 1_000
_BLOCK_CELLS = 1 << 20


def measures_of(values: NDArray[Any], picture: Sequence[int] | None) -> Iterator[Measure]:
    """`values` is [rows, width]."""
    if not picture and values.shape[1] <= _MOST_PLACES:
        for place, column in enumerate(values.T, 1):
            yield Measure(f"value {place}", "number", column.astype(np.float64))
        return
    step = max(1, _BLOCK_CELLS // values.shape[1])
    blocks = [_of_rows(values[at : at + step], picture) for at in range(0, len(values), step)]
    for name in blocks[0]:
        yield Measure(name, "number", np.concatenate([block[name] for block in blocks]))


def _of_rows(values: NDArray[Any], picture: Sequence[int] | None) -> dict[str, Floats]:
    rows = np.clip(values.astype(np.float64), -LARGEST, LARGEST)
    if not picture:
        return {"row mean": rows.mean(axis=1), "row spread": rows.std(axis=1)}
    images = rows.reshape(len(rows), picture[0], picture[1], -1)
    found = {"brightness": rows.mean(axis=1), "contrast": rows.std(axis=1)}
    # Blur lowers both, noise raises both, and a quarter turn swaps them.
    for name, axis in (("vertical detail", 1), ("horizontal detail", 2)):
        found[name] = np.abs(np.diff(images, axis=axis)).sum(axis=(1, 2, 3)) / rows.shape[1]
    if images.shape[3] == 3:
        colours = images.mean(axis=(1, 2)).T
        found |= dict(zip(("red", "green", "blue"), colours, strict=True))
    return found
