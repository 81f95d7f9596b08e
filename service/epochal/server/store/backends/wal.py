"""SQLite's write-ahead log. Its layout is that of sqlite.org/fileformat.html."""

import os
import sqlite3
import struct
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


@contextmanager
def write_lock(sql: sqlite3.Connection) -> Iterator[None]:
    sql.execute("BEGIN IMMEDIATE")
    try:
        yield
    finally:
        sql.rollback()


def copy_wal(sql: sqlite3.Connection) -> bool:
    """Into the file, without holding up writers. False if a reader still needs an older state."""
    busy, frames, copied = sql.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchone()
    return not busy and bool(frames == copied)


def cut_after_last_commit(wal: Path) -> None:
    """What lies there is spare room, or a write that failed. Hold the write lock for this."""
    with suppress(FileNotFoundError, struct.error), wal.open("r+b") as frames:
        page, salt = struct.unpack(">8xI4x8s8x", frames.read(32))
        end = 32
        while len(header := frames.read(24)) == 24 and header[8:16] == salt:
            after = frames.seek(page, os.SEEK_CUR)
            if any(header[4:8]):
                end = after
        frames.truncate(min(end, wal.stat().st_size))
