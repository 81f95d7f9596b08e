"""Columns with too many words or values to give each an input. A scorer adds up their weights.

That leaves a row a few scores, one for each class or for the value, which `Number` makes inputs.
Arrays are held as little-endian bytes, since JSON's numbers would take several times the room.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from msgspec import Struct
from numba import njit
from numpy.typing import NDArray

from epochal.data.protocols import Floats
from epochal.data.tables.encoding.features import Category
from epochal.data.tables.encoding.terms import Codes32, Starts, as_table, find_terms

Singles = NDArray[np.float32]
HALF, HASH = np.dtype("<f2"), np.dtype("<i4")


class Bags(NamedTuple):
    """Some rows of a sparse matrix with a column for each term or value."""

    starts: Starts
    places: Codes32
    amounts: Singles


class _Scorer(Struct, frozen=True, dict=True):
    column: str
    width: int
    """How many scores a row gets."""
    weights: bytes
    """HALF [terms or values, width]"""

    @property
    def keys(self) -> list[Any]:
        """What each row of weights is for."""
        raise NotImplementedError

    def bags(self, cells: Any) -> Iterator[Bags]:
        raise NotImplementedError

    def __post_init__(self) -> None:
        fits = self.width > 0 and len(self.matrix) == len(self.keys) > 0
        if not (fits and np.isfinite(self.matrix).all()):
            raise ValueError(f"{self.column!r} has no valid weights")

    @cached_property
    def matrix(self) -> Singles:
        return np.frombuffer(self.weights, HALF).astype(np.float32).reshape(-1, self.width)

    def lacking(self, cells: Any) -> list[int]:
        """The rows that have no scores."""
        return []

    def score(self, cells: Any) -> Floats:
        """[width, rows]"""
        batches = [_add_up(*bags, self.matrix) for bags in self.bags(cells)]
        scores = np.concatenate(batches, axis=1) if batches else np.empty((self.width, 0))
        scores[:, self.lacking(cells)] = np.nan
        return scores


class Words(_Scorer, frozen=True, tag="words"):
    """A text's bag holds the rarity of each term in it, scaled to a length of 1.

    Unknown terms count towards that length. Else a few known words would speak for a whole text.
    """

    alphabet: dict[str, int]
    terms: bytes
    """HASH, ascending"""
    rarities: bytes
    """HALF, for each of the terms; then for an unknown word, and for an unknown pair"""

    def __post_init__(self) -> None:
        super().__post_init__()
        spelled = all(len(it) == 1 and abs(code) < 2**21 for it, code in self.alphabet.items())
        rising = (self.hashes[1:] > self.hashes[:-1]).all()
        weighted = (
            len(self.idf) == len(self.hashes) + 2 and (np.isfinite(self.idf) & (self.idf > 0)).all()
        )
        if not (self.alphabet and spelled and rising and weighted):
            raise ValueError(f"{self.column!r} has no valid alphabet or terms")

    @property
    def keys(self) -> list[Any]:
        return list(self.hashes.tolist())

    @cached_property
    def hashes(self) -> Codes32:
        return np.frombuffer(self.terms, HASH).astype(np.int32)

    @cached_property
    def idf(self) -> Singles:
        return np.frombuffer(self.rarities, HALF).astype(np.float32)

    @cached_property
    def _table(self) -> Codes32:
        return as_table(self.alphabet)

    def bags(self, cells: Any) -> Iterator[Bags]:
        for starts, terms in find_terms(cells, self._table):
            yield Bags(*_weigh(starts, terms, self.hashes, self.idf))

    def lacking(self, cells: Any) -> list[int]:
        return [row for row, text in enumerate(cells) if not text]


class Codes(_Scorer, frozen=True, tag="codes"):
    """For the values of a `Category` that set no input. Any other value scores 0."""

    values: list[str]

    @property
    def keys(self) -> list[Any]:
        return self.values

    @cached_property
    def index(self) -> Category:
        return Category(self.column, self.values, [*range(len(self.values))], 1.0)

    def bags(self, cells: Any) -> Iterator[Bags]:
        places = np.array(self.index.look_up(cells))
        known = places >= 0
        starts = np.concatenate([[0], known.cumsum()])
        yield Bags(starts, places[known].astype(np.int32), np.ones(starts[-1], np.float32))


Scorer = Words | Codes


@njit(cache=True, nogil=True)
def _weigh(
    starts: Starts, terms: Codes32, known: Codes32, rarities: Singles
) -> tuple[Starts, Codes32, Singles]:
    kept, count = np.zeros_like(starts), 0
    places, amounts = np.empty(len(terms), np.int32), np.empty(len(terms), np.float32)
    for row in range(len(starts) - 1):
        squares = 0.0
        for term in terms[starts[row] : starts[row + 1]]:
            place = np.searchsorted(known, term)
            if place < len(known) and known[place] == term:
                places[count], amounts[count], count = place, rarities[place], count + 1
            else:
                place = len(known) + (term < 0)
            squares += np.float64(rarities[place]) ** 2
        for entry in range(kept[row], count):
            amounts[entry] /= np.sqrt(squares)
        kept[row + 1] = count
    return kept, places[:count].copy(), amounts[:count].copy()


@njit(cache=True, nogil=True)
def _add_up(starts: Starts, places: Codes32, amounts: Singles, weights: Singles) -> Floats:
    scores = np.zeros((weights.shape[1], len(starts) - 1))
    for row in range(len(starts) - 1):
        for entry in range(starts[row], starts[row + 1]):
            for score, weight in enumerate(weights[places[entry]]):
                scores[score, row] += np.float64(amounts[entry]) * weight
    return scores


def warm_up() -> None:
    """Compile the loops, or load them from the cache."""
    one = np.ones(1, HALF).tobytes()
    Words("x", 1, one, {"x": 1}, bytes(HASH.itemsize), 3 * one).score(["x"])
