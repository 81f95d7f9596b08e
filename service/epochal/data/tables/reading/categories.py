"""The notation of a column of words, and whether they are categories or text."""

import polars as pl

from epochal.data.tables.reading.cells import MISSING, folded, plain, quoted
from epochal.specs.dataset import ColumnType, Notation

MOST_SPELLINGS = 1_000


def category_notation(
    name: str, cells: pl.Series, writes_na: bool, keep_case: bool, warnings: list[str]
) -> Notation:
    """`writes_na` says that the file's numbers use NA for missing."""
    counts = cells.drop_nulls().rename("text").value_counts()
    texts = counts["text"]
    notation = Notation()
    if writes_na and (texts == "NA").any():
        codes = texts.str.contains(r"^(?:[A-Z]{2,3}|APAC|EMEA|LATAM)$").sum()
        notation.markers = ["NA"] if codes == 1 else []  # beside EU or US, it is a place
    if len(texts) > MOST_SPELLINGS:
        return notation

    groups: dict[str, list[str]] = {}
    for text, _ in sorted(counts.rows(), key=lambda row: (-row[1], row[0])):
        if text not in MISSING and text not in notation.markers:
            groups.setdefault(folded(text), []).append(text)
    # Case has a meaning in ids, and in short codes such as the genotypes AA, Aa and aa.
    ids = len(texts) > max(10, cells.count() / 2)
    keep_case = keep_case or ids or all(len(key) <= 2 for key in groups)
    merged = None
    for key, spellings in groups.items():
        differ = [text for text in spellings if plain(text) != plain(spellings[0])]
        if differ and (keep_case or key.lstrip("-").replace(".", "").isdigit()):  # 1.1 and 1.10
            notation.spellings |= {text: text for text in spellings}
            continue
        notation.spellings[key] = spellings[0]
        if differ and not merged:
            merged = f"{quoted(differ[0])} as {quoted(spellings[0])}"
    if merged:
        warnings.append(
            f"Column {quoted(name)} has categories that differ only in letter case, and reads "
            f"{merged}. To keep them apart, set its type to category."
        )
    return notation


def category_or_text(rows: int, distinct: int, characters: float) -> ColumnType:
    """Text is what seldom repeats: ids, names and comments."""
    many = distinct > (5 if characters > 40 * rows else 30)
    return "text" if many and distinct * 2 > rows else "category"
