"""`Words` as ONNX nodes. They restate `terms` and `scorers`, on all rows' characters in one line.

No standard operator cuts a string into characters, so that one step is onnxruntime's own.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np

from epochal.data.signature import Graph
from epochal.data.tables.encoding.scorers import Words
from epochal.data.tables.encoding.terms import FACTORS, LONGEST, PAIRING, PRIME

_END = 2**62
_NONE, _SPAN = PRIME, 2**32
"""A hash that no term has, and more than the distance between any two."""
_SPACES = [*filter(str.isspace, map(chr, range(0x3001)))]


def word_scores(op: Graph, cells: str, words: Words, blanks: Iterable[str]) -> str:
    """FP64 [rows, scores], and NaN for the texts that are only spaces or among the `blanks`."""
    rows = op("Shape", cells)
    characters = _characters(op, cells)
    owners, terms = _terms(op, _codes(op, characters, words.alphabet))
    entries = op("Unique", op("Add", op("Mul", owners, _SPAN), op("Add", terms, PRIME)))
    owners, terms = op("Div", entries, _SPAN), op("Sub", op("Mod", entries, _SPAN), PRIME)
    # After the known terms come an unknown word, an unknown pair and no term, without weights.
    count = len(words.hashes)
    places = _look_up(op, terms, "int64s", [*words.keys, _NONE], [*range(count), count + 2], count)
    is_new_pair = op("And", op("Equal", places, count), op("Less", terms, 0))
    places = op("Add", places, op.cast(is_new_pair, "INT64"))
    table = np.column_stack([np.pad(words.idf, (0, 1)), np.pad(words.matrix, [(0, 3), (0, 0)])])
    picked = op.cast(op("Gather", table, places), "FP64")
    # For each row: the sum of its terms' squared rarities, then those of rarity times weight.
    parts = op("Mul", picked, op("Slice", picked, [0], [1], [1]))
    zeros = op("Expand", 0.0, op("Concat", rows, [words.width + 1], axis=0))
    owners = op("Expand", op("Unsqueeze", owners, [1]), op("Shape", parts))
    sums = op("ScatterElements", zeros, owners, parts, reduction="add")
    lengths = op("Sqrt", op("Max", op("Slice", sums, [0], [1], [1]), 1e-30))
    scores = op("Div", op("Slice", sums, [1], [_END], [1]), lengths)
    texts = sorted(set(blanks))
    is_blank = op.cast(_look_up(op, cells, "strings", texts, [1] * len(texts), 0), "BOOL")
    inked = _look_up(op, characters, "strings", _SPACES, [0] * len(_SPACES), 1)
    is_spaces = op("Equal", op("ReduceSum", inked, [1]), 2)  # the marks
    return op("Where", op("Or", op("Unsqueeze", is_blank, [1]), is_spaces), np.nan, scores)


def _characters(op: Graph, cells: str) -> str:
    """[rows, any], between two marks."""
    return op(
        "Tokenizer",
        cells,
        domain="com.microsoft",
        mark=1,
        mincharnum=1,
        pad_value=" ",
        separators=[""],
    )


def _codes(op: Graph, characters: str, alphabet: dict[str, int]) -> str:
    """[rows, any]. Each row ends in a word of no letters, so that no tensor is ever empty."""
    characters = op("Slice", characters, [0], [1 + LONGEST], [1])  # after the mark
    codes = _look_up(op, characters, "strings", alphabet, alphabet.values(), 0)
    return op("Pad", codes, [0, 0, 0, 1], -PRIME)


def _terms(op: Graph, codes: str) -> tuple[str, str]:
    """The row of each word and pair, and its hash. A pair that spans two rows has `_NONE`."""
    length = op("Gather", op("Shape", codes), 1)
    line = op("Reshape", codes, [-1])
    before = op("Slice", op("Pad", line, [1, 0]), [0], [-1])
    begins = op("And", op("Greater", line, 0), op("Less", before, 1))
    begins = op("Or", begins, op("Less", line, 0))
    starts = op("Reshape", op("NonZero", begins), [-1])
    word = op("Sub", op("CumSum", op.cast(begins, "INT64"), 0), 1)
    places = op("Sub", op("Range", 0, op("Size", line), 1), op("Gather", starts, word))
    factors = op("Gather", FACTORS, op("Mod", places, len(FACTORS)))
    sums = op("Pad", op("CumSum", op("Mod", op("Mul", op("Abs", line), factors), PRIME), 0), [1, 0])
    ends = op("Concat", op("Slice", starts, [1], [_END]), op("Shape", line), axis=0)
    hashes = op("Mod", op("Sub", op("Gather", sums, ends), op("Gather", sums, starts)), PRIME)
    is_real = op("Greater", op("Gather", line, starts), -PRIME)
    hashes = op("Where", is_real, hashes, _NONE)
    following = op("Slice", op("Pad", hashes, [0, 1], _NONE), [1], [_END])
    pairs = op("Mod", op("Add", op("Mul", op("Add", hashes, 1), PAIRING), following), PRIME)
    pairs = op(
        "Where", op("And", is_real, op("Less", following, _NONE)), op("Sub", pairs, PRIME), _NONE
    )
    owners = op("Div", starts, length)
    return op("Concat", owners, owners, axis=0), op("Concat", hashes, pairs, axis=0)


def _look_up(
    op: Graph, cells: str, kind: str, keys: Iterable[Any], values: Iterable[int], default: int
) -> str:
    table = {f"keys_{kind}": [*keys], "values_int64s": [*values]}
    return op("LabelEncoder", cells, domain="ai.onnx.ml", default_int64=default, **table)
