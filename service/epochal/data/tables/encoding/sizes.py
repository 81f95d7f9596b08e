"""How large a table's encoding will be, told from the summaries of its columns."""

from epochal.data.tables.encoding.crossfit import count_scores
from epochal.data.tables.encoding.fitting import COMMON, MOST_INPUTS
from epochal.data.tables.ids import words_in
from epochal.specs.dataset import Column

_SCORE_BYTES, _WORD_BYTES = 48, 50


def estimate_size(
    used: list[Column], codes: list[str], texts: list[str], rows: int, classes: int
) -> tuple[int, int]:
    """About how many inputs these columns become, and how many bytes an encoded row takes."""
    inputs = row_bytes = 0
    scores = count_scores(classes)
    for column in used:
        numbers = 0 if column.name in codes else {"number": 1, "date": 4}.get(column.type, 0)
        if column.type == "date" and all(len(str(end)) <= 10 for end in column.summary.values()):
            numbers -= 1  # Whole days have no place in the day.
        if numbers:
            inputs += numbers * (2 + min(column.distinct, 32))
            row_bytes += 24 * numbers
        elif column.name in texts:
            inputs += 2 * scores
            row_bytes += _SCORE_BYTES * scores
        elif column.distinct > MOST_INPUTS or column.type == "text":
            inputs += 2 * scores + min(MOST_INPUTS, rows // COMMON)
            row_bytes += 8 + _SCORE_BYTES * scores
        else:
            inputs, row_bytes = inputs + 1 + column.distinct, row_bytes + 8
    return inputs, row_bytes


def word_bytes(used: list[Column], texts: list[str]) -> int:
    return round(_WORD_BYTES * sum(words_in(column) for column in used if column.name in texts))
