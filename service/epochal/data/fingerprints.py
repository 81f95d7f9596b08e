"""A 64-bit number for a cell or a row. Models' records hold these, so they must never change."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

Fingerprints = NDArray[np.uint64]

EMPTY = 0
"""That of a missing cell."""


def of_cells(values: NDArray[Any]) -> Fingerprints:
    return of_numbers(values) if values.dtype.kind in "buif" else of_texts(values.tolist())


def of_texts(texts: Iterable[str | None]) -> Fingerprints:
    digests = (xxh3_64_intdigest(text.casefold().encode()) if text else EMPTY for text in texts)
    return np.fromiter(digests, np.uint64)


def of_numbers(values: NDArray[Any]) -> Fingerprints:
    """Whole numbers count in full. Of a fraction, only what float32 would keep."""
    values = values.astype(np.float64)
    digits, powers = np.frexp(values)
    rounded = np.ldexp(digits.astype(np.float32), powers, dtype=np.float64)
    kept = np.where(values == np.rint(values), values, rounded) + 0.0  # -0.0 becomes 0.0
    return np.asarray(~kept.view(np.uint64) * ~np.isnan(values))


def of_arrays(rows: NDArray[Any]) -> Fingerprints:
    rows = np.ascontiguousarray(rows, np.uint8 if rows.dtype == np.uint8 else np.float32)
    return np.fromiter(map(xxh3_64_intdigest, rows), np.uint64, len(rows))


def named(name: str, cells: Fingerprints) -> Fingerprints:
    """Cells as part of a row, whose fingerprint is their sum in any order of columns."""
    return scrambled(cells ^ of_texts([name]))


def scrambled(prints: Fingerprints) -> Fingerprints:
    """One to one, and similar numbers give unrelated ones: the finaliser of SplitMix64."""
    prints = prints.copy()
    prints ^= prints >> 30
    prints *= 0xBF58476D1CE4E5B9
    prints ^= prints >> 27
    prints *= 0x94D049BB133111EB
    prints ^= prints >> 31
    return prints
