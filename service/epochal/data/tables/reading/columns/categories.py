"""The notation of a column of words, and whether they are categories or text."""

import polars as pl

from epochal.data.tables.reading.cells import MISSING, folded, plain
from epochal.specs.dataset import ColumnType, Notation
from epochal.wording import quoted

MOST_SPELLINGS = 1_000
# Beside these, NA is North America or Namibia.
PLACES = ["EU", "APAC", "EMEA", "LATAM", "ASIA", "AF", "OC", "US", "UK", "GB", "FR", "ZA", "JP"]


def category_notation(
    name: str, cells: pl.Series, writes_na: bool, keep_case: bool, warnings: list[str]
) -> Notation:
    """`writes_na` says that the file's numbers use NA for missing."""
    notation = Notation()
    if writes_na and (cells == "NA").any():
        if cells.is_in(PLACES).any():
            warnings.append(
                f"In column {quoted(name)}, 'NA' is read as a place, though it is a missing value "
                "among the file's numbers. Leave a cell empty if it is missing."
            )
        else:
            notation.markers = ["NA"]
    if cells.head(10 * MOST_SPELLINGS).drop_nulls().n_unique() > MOST_SPELLINGS:  # ids show early
        return notation
    if len(counts := cells.drop_nulls().rename("text").value_counts()) > MOST_SPELLINGS:
        return notation

    groups: dict[str, list[str]] = {}
    for text, _ in sorted(counts.rows(), key=lambda row: (-row[1], row[0])):
        if text not in MISSING and text not in notation.markers:
            groups.setdefault(folded(text), []).append(text)
    # Case has a meaning in ids, and in short codes such as the genotypes AA, Aa and aa.
    ids = len(counts) > max(10, cells.count() / 2)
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
