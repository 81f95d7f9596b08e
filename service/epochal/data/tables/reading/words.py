"""How wordy cells are."""

import re
from collections.abc import Sequence

UNSPACED = re.compile(
    "[\u0e00-\u0fff"  # Thai, Lao and Tibetan
    "\u1000-\u109f\u1780-\u17ff"  # Burmese and Khmer
    "\u3040-\u30ff\uff66-\uff9f"  # kana
    "\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"  # Chinese characters
    "\uac00-\ud7af]"  # Korean, which joins its endings to its words
)
"""In these scripts no space marks the end of a word, so each character counts as one."""


def mean_words(texts: Sequence[str]) -> float:
    words = sum(len(UNSPACED.sub(" x ", text).split()) for text in texts)
    return round(words / max(len(texts), 1), 1)
