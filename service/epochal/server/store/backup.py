"""Copies the embedded database while it is in use."""

import sqlite3
from contextlib import closing
from pathlib import Path

from epochal.errors import Conflict, NotFound, Unavailable
from epochal.server.store.backends.base import BUSY_SECONDS
from epochal.server.store.backends.rescue import sync
from epochal.server.store.database import Database


def back_up(database: Database, destination: Path) -> None:
    if database.file is None:
        raise Conflict("This command copies the embedded database. For PostgreSQL, use pg_dump.")
    if not database.file.exists():
        raise NotFound(f"There is no database at {database.file}. Check EPOCHAL_HOME.")
    if destination.exists():
        raise Conflict(f"{destination} exists. Choose another name.")
    # An interrupted copy must not look like a backup.
    partial = destination.with_name(destination.name + ".partial")
    try:
        partial.unlink(missing_ok=True)
        partial.touch(mode=0o600)
        with closing(sqlite3.connect(database.file, BUSY_SECONDS)) as source:
            # Unlike a copy of the pages, this leaves out the free ones, and what they once held.
            source.execute("VACUUM INTO ?", [str(partial.absolute())])
        sync(partial)
        partial.replace(destination)
    except (OSError, sqlite3.Error) as error:
        raise Unavailable(f"Could not write {destination}: {error}") from error
    finally:
        partial.unlink(missing_ok=True)
