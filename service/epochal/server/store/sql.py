"""The pieces of SQL that every table needs: ids, the clock, locks and pages."""

import secrets
import zlib
from collections.abc import Mapping, Sequence
from typing import Any

from sqlalchemy import ColumnElement, Connection, Double, Select, func, select
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.functions import FunctionElement

from epochal.specs.queries import Paging

Row = Mapping[Any, Any]
RowPage = tuple[Sequence[Row], str | None]


def new_id(kind: str) -> str:
    return f"{kind}_{secrets.token_hex(8)}"


class Now(FunctionElement[float]):
    """Unix seconds on the database's clock, so that the machines' clocks need not agree."""

    type = Double()
    inherit_cache = True


@compiles(Now, "sqlite")
def _sqlite_now(*_: Any, **__: Any) -> str:
    return "round((julianday('now') - 2440587.5) * 86400, 3)"


@compiles(Now, "postgresql")
def _postgresql_now(*_: Any, **__: Any) -> str:
    return "date_part('epoch', clock_timestamp())"


def lock(connection: Connection, name: str) -> None:
    """Hold `name` until the transaction ends. On SQLite, a writer is alone already."""
    if connection.dialect.name == "postgresql":
        connection.execute(select(func.pg_advisory_xact_lock(zlib.crc32(name.encode()))))


def one(connection: Connection, query: Any) -> Row | None:
    return connection.execute(query).mappings().first()


def newest_first(
    connection: Connection, query: Select[Any], seq: ColumnElement[int], paging: Paging
) -> RowPage:
    """A page of `query`, whose rows hold `seq`, and the cursor of the next page."""
    if paging.cursor:
        query = query.where(seq < int(paging.cursor))
    query = query.order_by(seq.desc()).limit(paging.limit + 1)
    result = connection.execute(query)
    names = list(result.keys())  # Plain dicts are read many times faster than SQLAlchemy's rows.
    rows = [dict(zip(names, values, strict=True)) for values in result.all()]
    return cut_page(rows, "seq", paging.limit)


def cut_page(rows: Sequence[Row], key: str, limit: int) -> RowPage:
    return rows[:limit], str(rows[limit - 1][key]) if len(rows) > limit else None
