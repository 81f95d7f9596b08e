"""Choosing what a scorer has weights for. Targets have no say in it."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from msgspec.structs import replace

from epochal.data.tables.encoding.features import Category
from epochal.data.tables.encoding.scorers import HALF, HASH, Codes, Scorer, Words
from epochal.data.tables.encoding.terms import FEWEST_ROWS, as_table, find_terms, fit_alphabet

_MOST_TERMS, _MOST_WEIGHTS = 100_000, 1_500_000
_PAIR = 0.4
_EXAMPLE_ROWS, _EXAMPLE_WORDS, _EXAMPLE_SHARE, _EXAMPLE_FEWEST = 500, 5, 0.02, 10


def most_terms(width: int) -> int:
    return min(_MOST_TERMS, _MOST_WEIGHTS // width)


def blank_words(name: str, texts: Any, width: int, parent: Words | None = None) -> Words | None:
    """The commonest terms, after all of the `parent`'s. None if no term is common enough."""
    alphabet = fit_alphabet(texts) | (parent.alphabet if parent else {})
    found = np.concatenate([terms for _, terms in find_terms(texts, as_table(alphabet))])
    terms, counts = np.unique(found, return_counts=True)
    old, old_rarities = (parent.hashes, parent.idf[:-2]) if parent else (terms[:0], counts[:0])
    chosen = np.flatnonzero((counts >= FEWEST_ROWS) & ~np.isin(terms, old))
    chosen = chosen[np.argsort(-counts[chosen], kind="stable")]
    chosen = chosen[: max(0, most_terms(width) - len(old))]
    terms = np.concatenate([old, terms[chosen]])
    if not len(terms):
        return None
    rarities = np.concatenate(
        [old_rarities, _rarities(terms[len(old) :], counts[chosen], len(texts))]
    )
    order = np.argsort(terms)
    unknown = parent.idf[-2:] if parent else _rarities(np.array([0, -1]), FEWEST_ROWS, len(texts))
    rarities = np.concatenate([rarities[order], unknown])
    held = terms[order].astype(HASH).tobytes(), rarities.astype(HALF).tobytes()
    return Words(name, width, bytes(len(terms) * width * HALF.itemsize), alphabet, *held)


def _rarities(terms: Any, counts: Any, rows: int) -> Any:
    """Pairs are many and mostly noise, so they count for less."""
    return (1 + np.log(rows / counts)) * np.where(terms < 0, _PAIR, 1)


def blank_codes(category: Category, width: int) -> Codes:
    values = category.values[category.width :]
    return Codes(category.column, width, bytes(len(values) * width * HALF.itemsize), values)


def with_weights_of(parent: Scorer, blank: Scorer) -> Scorer:
    """`blank` has all of the parent's terms or values."""
    places = {key: place for place, key in enumerate(blank.keys)}
    weights = blank.matrix.astype(HALF)
    weights[[places[key] for key in parent.keys]] = parent.matrix
    return replace(blank, weights=weights.tobytes())


def example_text(texts: Sequence[str | None]) -> str:
    """Words that many different texts hold, since a whole text may be private."""
    some = dict.fromkeys(filter(None, texts[:: 1 + len(texts) // _EXAMPLE_ROWS]))
    counts = Counter(word for text in some for word in dict.fromkeys(text.lower().split()))
    fewest = max(_EXAMPLE_FEWEST, _EXAMPLE_SHARE * len(some))
    common = [word for word, count in counts.most_common(_EXAMPLE_WORDS) if count >= fewest]
    return " ".join(filter(str.isalpha, common)) or "some text"
