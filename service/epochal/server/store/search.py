"""The filters of lists of work, and of lists of what work has stored."""

import re
from typing import Any

from sqlalchemy import ColumnElement, Connection, Select, func, or_, select

from epochal.server.store import datasets
from epochal.server.store.schema import tags, work


def narrowed(
    connection: Connection,
    query: Select[Any],
    *,
    search: str = "",
    tag: str | None = None,
    dataset: str | None = None,
    trials: bool | None = None,
    model: str | None = None,
    **equal: str,
) -> Select[Any]:
    """`query` selects from `work`, and `equal` holds values of that table's columns."""
    if dataset:
        stored = datasets.find(connection, dataset)
        equal["dataset_id"] = stored["id"] if stored else dataset
    if tag:
        query = query.join_from(work, tags).where(tags.c.tag == tag)
    if model:
        query = query.where(work.c.spec["model"].as_string() == model)
    if trials is not None:
        # Given a plain IS NULL, SQLite expects few rows, and sorts all models instead of paging.
        is_plain = func.coalesce(work.c.sweep_id, "") == ""
        query = query.where(work.c.sweep_id.is_not(None) if trials else is_plain)
    return query.where(
        *(work.c[name] == value for name, value in equal.items()), *map(_mentions, search.split())
    )


def _mentions(word: str) -> ColumnElement[bool]:
    tagged = select(tags.c.job_seq).where(_contains(tags.c.tag, word)).correlate(None)
    named = (_contains(column, word) for column in (work.c.name, work.c.dataset_name))
    # Any digit, and the word "job", would be found somewhere in most ids.
    return or_(*named, work.c.id == word, work.c.seq.in_(tagged))


def _contains(column: ColumnElement[str], word: str) -> ColumnElement[bool]:
    """In any case. SQLite, and PostgreSQL in some locales, know only the cases of ASCII."""
    if word.isascii():
        return column.icontains(word, autoescape=True)
    cases = (dict.fromkeys([letter, letter.lower(), letter.upper()]) for letter in word)
    return column.regexp_match("".join(f"(?:{'|'.join(map(re.escape, it))})" for it in cases))
