"""How to read an uploaded file, and what is known of a dataset without loading its rows."""

import csv
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, WithJsonSchema, field_validator

from epochal.specs.base import SEPARATOR, Name

ColumnType = Literal["number", "category", "date", "text"]
DecimalMark = Literal[".", ","]
DateOrder = Literal["dmy", "mdy", "ymd"]
Fault = Literal["word", "unit", "notation"]
"""Why a cell is no number or date: it is none at all, has another unit, or is written otherwise."""

REPEATABLE = {"type": "array", "items": {"type": "string"}}  # in a query string
SEPARATOR_NAMES = {"comma": ",", "semicolon": ";", "tab": "\t", "\\t": "\t", "space": " "}


def _check_addressable(name: str) -> str:
    if "/" in name or name in (".", ".."):
        raise ValueError("a name is part of its dataset's URL, so it can't hold / or be . or ..")
    return name


DatasetName = Annotated[Name, AfterValidator(_check_addressable)]


class ReadOptions(BaseModel):
    """Overrides for what is otherwise told from the file. Each may be given as a string."""

    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True)

    columns: list[Name] | None = None
    """A name for every column, as `a,b,c`. They replace a header."""
    header: bool | None = None
    """Whether the first row holds names."""
    encoding: Name | None = None
    """The text encoding, such as `cp1251` or `shift_jis`."""
    separator: Annotated[str, Field(pattern=SEPARATOR)] | None = None
    """One character, or `comma`, `semicolon`, `tab` or `space`."""
    decimal: DecimalMark | None = None
    """The decimal mark: `.` or `,`, also spelled `point` or `comma`."""
    date_order: DateOrder | None = None
    """The order of day, month and year in dates such as 01/02/2024."""
    types: Annotated[dict[str, ColumnType], WithJsonSchema(REPEATABLE)] = {}
    """Column types, as `zip:category,age:number`."""
    sheet: Name | None = None
    """The name of a workbook's sheet. The default is the first with a table in it."""
    size: Name | None = None
    """For pictures, the size to store them at: a side, as `96`, or width by height, as `96x64`."""

    @property
    def given(self) -> dict[str, Any]:
        return self.model_dump(include=set(ReadOptions.model_fields), exclude_defaults=True)

    @field_validator("columns", mode="before")
    @classmethod
    def _split_names(cls, given: Any) -> Any:
        if isinstance(given, list) and len(given) == 1:  # as a query string gives it
            given = given[0]
        return _items(given) if isinstance(given, str) else given

    @field_validator("types", mode="before")
    @classmethod
    def _split_types(cls, given: Any) -> Any:
        if isinstance(given, list):
            given = ",".join(given)
        if not isinstance(given, str):
            return given
        pairs = [item.rpartition(":") for item in _items(given)]
        if not all(name for name, _, _ in pairs):
            raise ValueError("write each as column:type, such as zip:category,age:number")
        return {name.strip(): kind.strip() for name, _, kind in pairs}

    @field_validator("size", mode="before")
    @classmethod
    def _as_text(cls, given: Any) -> Any:
        return str(given) if isinstance(given, int) else given

    @field_validator("separator", "decimal", mode="before")
    @classmethod
    def _spell_out(cls, given: Any) -> Any:
        names = SEPARATOR_NAMES | {"point": "."}
        return names.get(given.lower(), given) if isinstance(given, str) else given


def _items(text: str) -> list[str]:
    """Split at commas; an item that holds one is quoted, as in CSV."""
    rows = csv.reader(text.splitlines(), skipinitialspace=True)
    return [item.strip() for row in rows for item in row]


class Notation(BaseModel):
    """How a column's values were written, so that later rows are read in the same way."""

    decimal: DecimalMark = "."
    thousands: bool = False
    """The other mark groups thousands."""
    unit: str = ""
    """What follows each number, such as `kg`."""
    sign: str = ""
    """The currency that its amounts name, or `%`."""
    dash_negates: bool = False
    """`320,-` is -320, as models of format 1 learned it."""
    mixed: bool = False
    """Some numbers had the other decimal mark, so such numbers say nothing of the rest."""
    binary: bool = False
    """Every number is 0 or 1, so `false` and `true` stand for those."""
    boolean: bool = False
    """The file's format held the categories as booleans."""
    clock: bool = False
    """The numbers are times such as 14:30, held as seconds."""
    date_order: DateOrder | None = None
    year: int | None = None
    """That of a typical date, which settles what a date in digits alone means."""
    unix: Literal["s", "ms"] | None = None
    """Some dates can only be Unix time in this unit, so the others are too."""
    faults: list[Fault] = []
    """Those of the cells that could not be read, and so are missing."""
    markers: list[str] = []
    """What stands for a missing value here, beyond the usual spellings."""
    spellings: dict[str, str] = {}
    """The user's spelling of each category, by its form in lower case: `Yes` for `yes`."""

    @property
    def tolerated(self) -> list[Fault]:
        """Among numbers and dates, markers are words that format 1 listed one by one."""
        return [*self.faults, "word"] if self.markers else self.faults


class Column(BaseModel):
    name: str
    type: ColumnType
    missing: int
    distinct: int
    integer: bool = False
    """Every value is a whole number."""
    words: float | None = None
    """For categories and text, how many words a value has on average. 0 for a frame's index."""
    summary: dict[str, float | str | list[str] | None] = {}
    """Numbers: min, median, mean and max. Dates: min and max. The rest: top, commonest first."""
    notation: Notation = Field(default_factory=Notation)
    doubt: str | None = None
    """Why its cells could mean two things. A model can read them, but none can train on them."""


class DatasetInfo(BaseModel):
    kind: Literal["table", "arrays"]
    rows: int
    columns: list[Column] = []
    """For a table, every column. For arrays, the target, and for pictures' files their names."""
    shape: list[int] = []
    """For arrays, the shape of one input row: [28, 28] for MNIST."""
    pixels: bool = False
    """For arrays, the inputs are pixels from 0 to 255."""
    symmetric: bool = False
    """For pictures, every class looks the same in a mirror."""
    options: dict[str, Any] | None = None
    """Those that it was read with, if its file is stored and can be read again."""
    header: list[str] = []
    """The file's own names, where the option `columns` has replaced them."""
    warnings: list[str] = []

    @property
    def has_files(self) -> bool:
        return self.kind == "arrays" and len(self.columns) > 1

    @property
    def is_picture(self) -> bool:
        return self.pixels and len(self.shape) > 1 and self.shape[2:] in ([], [1], [3], [4])


class Roles(NamedTuple):
    """The fields of a job spec that name columns."""

    target: str | None
    time_column: str | None
    group_column: str | None
    ignore: list[str]
    keep: list[str]

    def by_field(self) -> dict[str, list[str]]:
        fields = self._asdict().items()
        return {field: [one] if isinstance(one, str) else one or [] for field, one in fields}
