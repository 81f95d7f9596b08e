"""A text's terms, which are its words and its pairs of neighbouring words, as hashes.

An alphabet gives each character a code, alike for both cases. A run of positive codes is a word,
a negative code is a word by itself, and any other character parts words. With nothing but that
table and whole numbers, ONNX finds the same terms, and so does Python of any Unicode version.
"""

import unicodedata
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray

from epochal.data.tables.reading.words import UNSPACED

Codes32 = NDArray[np.int32]
Starts = NDArray[np.int64]

LONGEST = 10_000
"""Characters beyond these are not read."""
FEWEST_ROWS = 2
"""A model holds no trace of a term or a character that is rarer."""
PRIME = 2**31 - 1
FACTORS = np.array([pow(48_271, 7 + 11 * place**2, PRIME) for place in range(32)])
"""A word's hash is the sum of its codes, each times the factor for its place, modulo PRIME."""
PAIRING = 1_103_515_245
"""A pair's is (first + 1) * PAIRING + second, likewise, less PRIME: pairs are negative."""
_BATCH = 2_000


def fit_alphabet(texts: Sequence[str | None]) -> dict[str, int]:
    counts = np.zeros(1, np.int64)
    for points, _ in _batches(texts):
        found = np.bincount(points, minlength=len(counts))
        found[: len(counts)] += counts
        counts = found
    common = map(chr, np.flatnonzero(counts >= FEWEST_ROWS).tolist())
    forms = {form for it in common for form in (it, it.lower(), it.upper(), _folded(it))}
    return {it: code for it in sorted(forms) if len(it) == 1 and (code := _code(it))}


def _folded(character: str) -> str:
    folded = unicodedata.normalize("NFKC", character).casefold()
    return folded if len(folded) == 1 else character.lower()[0]


def _code(character: str) -> int:
    kind = unicodedata.category(character)[0]
    if kind in "ZC":  # spaces and control characters
        return 0
    return ord(_folded(character)) * (-1 if kind in "PS" or UNSPACED.match(character) else 1)


def as_table(alphabet: dict[str, int]) -> Codes32:
    """The codes, by code point."""
    table = np.zeros(max(map(ord, alphabet), default=0) + 1, np.int32)
    table[[*map(ord, alphabet)]] = [*alphabet.values()]
    return table


def find_terms(texts: Sequence[str | None], table: Codes32) -> Iterator[tuple[Starts, Codes32]]:
    """For each batch of texts: where each text's hashes start, and those, ascending and unique."""
    for points, ends in _batches(texts):
        yield _hash(points, ends, table)


def _batches(texts: Any) -> Iterator[tuple[NDArray[np.uint32], Starts]]:
    for start in range(0, len(texts), _BATCH):
        batch = [text[:LONGEST] if text else "" for text in texts[start : start + _BATCH]]
        points = np.frombuffer("".join(batch).encode("utf-32-le", "surrogatepass"), np.uint32)
        yield points, np.fromiter(map(len, batch), np.int64).cumsum()


@njit(cache=True, nogil=True)
def _hash(points: NDArray[np.uint32], ends: Starts, table: Codes32) -> tuple[Starts, Codes32]:
    starts, terms = np.zeros(len(ends) + 1, np.int64), np.empty(2 * len(points), np.int32)
    words = np.empty(min(len(points), LONGEST), np.int64)
    begin = count = 0
    for row, end in enumerate(ends):
        found = place = before = 0
        for point in points[begin:end]:
            code = table[point] if point < len(table) else 0
            if code < 0 or (code > 0 and before <= 0):
                words[found], found, place = 0, found + 1, 0
            if code:
                part = abs(code) * FACTORS[place % len(FACTORS)]
                words[found - 1], place = (words[found - 1] + part) % PRIME, place + 1
            before = code
        pairs = ((words[:found][:-1] + 1) * PAIRING + words[:found][1:]) % PRIME - PRIME
        for term in np.sort(np.concatenate((words[:found], pairs))):
            if count == starts[row] or term != terms[count - 1]:
                terms[count], count = term, count + 1
        begin, starts[row + 1] = end, count
    return starts, terms[:count].copy()
