"""Users' text and counts, inside messages."""

from collections.abc import Collection
from typing import Any


def quoted(value: Any) -> str:
    """Short, and with control characters escaped."""
    text = str(value)
    return repr(text if len(text) <= 80 else text[:77] + "...")


def listed(names: Collection[str], most: int = 12) -> str:
    shown = ", ".join(quoted(name) for name, _ in zip(names, range(most), strict=False))
    return shown + (f" and {len(names) - most} more" if len(names) > most else "")


def counted_rows(count: Any) -> str:
    return "1 row" if count == 1 else f"{count:,} rows"


def first_warnings(of_columns: list[str], most: int = 30) -> list[str]:
    return of_columns[:most] + ["Other columns have warnings too."] * (len(of_columns) > most)
