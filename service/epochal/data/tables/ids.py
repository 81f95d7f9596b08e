"""Which columns name things rather than measure them, told from their summaries alone."""

import re
from collections.abc import Iterable

from epochal.data.tables.reading.words import mean_words
from epochal.specs.dataset import Column, DatasetInfo

_ID_WORDS = frozenset(["id", "uid", "uuid", "guid", "pk"])
_ROW_WORDS = frozenset(["index", "idx", "key", "row", "rowid", "serial", "unnamed"])
"""Ids where no value repeats. Elsewhere they may be quantities, as `uv_index` is."""
_NUMBERING_WORDS = frozenset(["no", "nr", "nbr", "number"])
_CODE_WORDS = frozenset(["code", "sku", "zip", "zipcode", "postcode"])
_ENTITY = re.compile(
    "(?:account|client|company|customer|device|employee|firm|item|machine|member|participant|"
    "patient|person|product|sensor|shop|store|student|subject|user)(?:id|key|no|nr|nbr|number)?"
)
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_SERIAL = re.compile(r"[^\W\d_]+[-_ ]?\d+")
_FEW_COLUMNS = 4
_FEWEST_ENTITIES = 8
_FEWEST_UNNAMED = 30
_MOST_ROWS_EACH = 100
_MANY = 100
_COMMON = 0.05
_FEWEST_DATES = 5
_MOST_UNDATED = 0.2
_WORDY, _WORDY_CATEGORY = 1.5, 4


def is_row_id(column: Column, info: DatasetInfo) -> bool:
    """Whether it tells rows apart, and so says nothing of new ones."""
    if column.type == "date" or info.rows - column.missing < 10 or _repeats(column, info):
        return False
    words = _words(column) or ["" if any(map(str.isalpha, column.name)) else "id"]  # such as "#"
    if column.type != "number":
        return column.type == "category" or words[-1] in _ID_WORDS | _ROW_WORDS
    if not column.integer:
        return False
    if words[-1] in _ID_WORDS | _ROW_WORDS | _NUMBERING_WORDS or words[0] == "id":
        return True
    # Beside few other columns, a count such as 0, 1, 2 is more likely to be the x of a curve.
    counts_rows = (column.summary.get("min"), column.summary.get("max")) in (
        (0, info.rows - 1),
        (1, info.rows),
    )
    return counts_rows and column.distinct == info.rows and len(info.columns) > _FEW_COLUMNS


def words_in(column: Column) -> float:
    """How many a value has, on average."""
    top = column.summary.get("top")
    if column.words is None:
        return mean_words(top) if isinstance(top, list) else 0
    return column.words


def is_prose(column: Column, info: DatasetInfo) -> bool:
    """Whether its words say more than its whole values, as those of comments do."""
    if column.type == "text":
        return words_in(column) >= _WORDY
    if column.type != "category" or column.name in (info.options or {}).get("types", ()):
        return False
    return words_in(column) >= _WORDY_CATEGORY and column.distinct > max(_MANY, info.rows / 20)


def is_label(column: Column, info: DatasetInfo) -> bool:
    """Text of one word a row that hardly repeats, such as an address or a hash."""
    return column.type == "text" and not is_prose(column, info) and not _repeats(column, info)


def row_id(columns: Iterable[Column], info: DatasetInfo) -> str | None:
    """One that follows its row, unlike a position, which sorting or growth would change."""
    found = (
        column.name
        for column in columns
        if is_row_id(column, info) and _is_named_as_id(column) and "row" not in _words(column)
    )
    return min(found, default=None)


def is_code(column: Column, info: DatasetInfo) -> bool:
    """Whether its whole numbers stand for categories. A type that the user gave holds."""
    if column.type != "number" or column.name in (info.options or {}).get("types", ()):
        return False
    words = _words(column)
    coded = bool(words) and words[-1] in _CODE_WORDS and "of" not in words  # lines_of_code
    return column.integer and _repeats(column, info) and (coded or _is_named_as_id(column))


def repeated_id(columns: Iterable[Column], info: DatasetInfo) -> str | None:
    """The likeliest to name who or what a row is about: the finest that has several rows each."""

    def promise(column: Column) -> tuple[bool, bool, int]:
        plainly = names_entities(column, info) and column.distinct >= _FEWEST_UNNAMED
        return 2 * column.distinct <= info.rows, plainly, column.distinct

    found = [
        column
        for column in columns
        if names_entities(column, info)
        or (column.type in ("category", "text") and _could_name_entities(column, info))
    ]
    return max(reversed(found), key=promise).name if found else None


def possible_ids(columns: Iterable[Column], info: DatasetInfo) -> list[str]:
    """Whole numbers that repeat as ids do. So do ages: only the rows can tell them apart."""
    whole = (column for column in columns if column.type == "number" and column.integer)
    return [column.name for column in whole if _could_name_entities(column, info)]


def takes_new_values(column: Column, info: DatasetInfo, commonest: float) -> bool:
    """Whether it is so surely an id that new values are no news, as they are among countries.

    `commonest` is the share of the rows that its commonest category has, or 1 for a quantity.
    """
    scattered = column.distinct > _MANY and commonest < _COMMON
    return scattered or names_entities(column, info) or is_row_id(column, info)


def leading_date(columns: Iterable[Column], info: DatasetInfo) -> str | None:
    """The likeliest to say when a row came about: dates of birth or of joining begin earlier.

    One that is often missing is of something that befell only some rows, such as a cancellation.
    """
    found = [
        column
        for column in columns
        if column.type == "date" and column.distinct >= _FEWEST_DATES and not column.doubt
        if column.missing <= _MOST_UNDATED * info.rows
        if not {"birth", "birthdate", "birthday", "born", "dob"} & {*_words(column)}
    ]
    found.sort(key=lambda column: (-column.missing, str(column.summary.get("min"))))
    return found[-1].name if found else None


def _could_name_entities(column: Column, info: DatasetInfo) -> bool:
    """Whatever it is called: it has many values, with several rows each."""
    rows_each = (info.rows - column.missing) / max(column.distinct, 1)
    few_each = column.distinct >= _FEWEST_UNNAMED and rows_each <= _MOST_ROWS_EACH
    return (few_each or column.distinct > _MANY) and _repeats(column, info)


def names_entities(column: Column, info: DatasetInfo) -> bool:
    """Its name says so, or the look of its values."""
    if column.distinct < _FEWEST_ENTITIES or not _repeats(column, info):
        return False
    if column.type in ("number", "date"):
        return column.integer and _is_named_as_id(column)
    top = column.summary.get("top")
    serial = isinstance(top, list) and all(map(_SERIAL.fullmatch, top))  # such as C-1042
    return _is_named_as_id(column) or (serial and column.distinct >= _FEWEST_UNNAMED)


def _is_named_as_id(column: Column) -> bool:
    words = _words(column)
    return bool(_ID_WORDS & {*words[:1], *words[-1:]} or _ENTITY.fullmatch("".join(words)))


def _repeats(column: Column, info: DatasetInfo) -> bool:
    return column.distinct < 0.9 * (info.rows - column.missing)


def _words(column: Column) -> list[str]:
    return [word.lower() for word in _WORD.findall(column.name)]
