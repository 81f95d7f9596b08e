"""A SQLite file's use of its disk: it shrinks after deletes, and can delete when the disk is full.

Every write goes to the WAL first, so even a delete needs room. The WAL therefore keeps a few
megabytes allocated, which small writes use over and over. A reserve file beside it is given up
when that is not enough, and for a start, since SQLite removes the WAL at a clean stop.
"""

import errno
import os
import shutil
import sqlite3
import time
from contextlib import closing, suppress
from pathlib import Path

from epochal.server.logs import log
from epochal.server.store.backends import holes
from epochal.server.store.backends.base import DiskFull
from epochal.server.store.backends.wal import copy_wal, cut_after_last_commit, write_lock

MIB = 1 << 20
HEADROOM = 2 * MIB
"""What new content must leave free. That much of a transaction may not be on the disk yet."""
SLACK = MIB // 4
"""Free pages that stay in the file, for small writes."""
LARGEST_STEP = 16 * MIB
LARGEST_MOVE = 1000 * MIB
"""In one transaction, which keeps writers waiting as long as the largest upload does."""
LARGEST_LIVE_REWRITE = 250 * MIB
"""A rewrite keeps writers waiting, so that of a larger file is left to the next start."""

_AT_EVERY_COMMIT = 1
# A quota or a limit on the size of files is reported as a failed write.
_NO_SPACE = {"SQLITE_FULL", "SQLITE_IOERR_WRITE", "SQLITE_IOERR_SHMSIZE", "SQLITE_IOERR_SHMOPEN"}


def is_out_of_space(error: BaseException) -> bool:
    if isinstance(error, OSError):
        return error.errno in (errno.ENOSPC, errno.EDQUOT)
    return getattr(error, "sqlite_errorname", None) in _NO_SPACE


def is_busy(error: BaseException) -> bool:
    return getattr(error, "sqlite_errorname", "").startswith("SQLITE_BUSY")


def configure(connection: sqlite3.Connection) -> None:
    connection.execute("PRAGMA synchronous=FULL")
    connection.execute("PRAGMA foreign_keys=ON")
    # Some builds overwrite what is deleted, which takes as much WAL as storing it did.
    connection.execute("PRAGMA secure_delete=FAST")
    connection.execute("PRAGMA wal_autocheckpoint=500")  # Half of the WAL's room.


def pragma(connection: sqlite3.Connection, name: str) -> int:
    return int(connection.execute(f"PRAGMA {name}").fetchall()[0][0])


def allocate(path: Path, size: int) -> None:
    """Make a file at least this long, in real blocks. Never use it on a file that SQLite locks."""
    missing = size - _size(path)
    if 0 < missing <= shutil.disk_usage(path.parent).free and hasattr(os, "posix_fallocate"):
        with suppress(OSError), path.open("r+b" if path.exists() else "xb") as file:
            os.posix_fallocate(file.fileno(), 0, size)


class Space:
    def __init__(self, file: Path) -> None:
        self._file = file = file.resolve()
        self._wal, self._reserve = Path(f"{file}-wal"), Path(f"{file}-reserve")

    def for_content(self) -> int:
        """Free bytes, with the WAL's room and the reserve at their proper sizes."""
        kept = _size(self._wal) + _size(self._reserve) - self._wal_room() - self._reserve_size()
        return self._free() + kept - HEADROOM

    def admit(self, size: int, so_far: int) -> None:
        """Content is written twice: to the WAL, which is checked here, and then to the file."""
        if size > self.for_content():
            raise DiskFull(2 * so_far)

    def check_growth(self, connection: sqlite3.Connection, added: int) -> None:
        """A commit that the file cannot take would stay in the WAL, and block it for good."""
        growth = _bytes(connection, "page_count") - _size(self._file)
        if not pragma(connection, "auto_vacuum"):
            growth = max(growth, added)  # Its free pages may be holes.
        if growth > 0 and growth + HEADROOM > self._free():
            raise DiskFull(2 * added)

    def is_worth_waiting_for(self, connection: sqlite3.Connection) -> bool:
        """Whether the next request may well need the space that this one has freed."""
        unused = self._unused(connection)
        return unused > 2 * SLACK and self.for_content() < unused

    def release_reserve(self) -> None:
        with suppress(OSError):
            self._reserve.unlink()

    def release_reserve_if_full(self) -> None:
        """Before a write, which may be the delete that would otherwise fail for want of it."""
        with suppress(OSError):
            if self._free() < SLACK:
                self.release_reserve()

    def release_reserve_if_tight(self) -> None:
        if self._free() < self._wal_room():
            self.release_reserve()

    def tidy(self, seconds: float = 60, *, starting: bool = False) -> None:
        """Whatever is in its way, such as a long read, it leaves for the next call."""
        deadline = time.monotonic() + seconds
        address = f"{self._file.as_uri()}?mode=rw"
        try:
            with closing(sqlite3.connect(address, 0.2, isolation_level=None, uri=True)) as sql:
                configure(sql)
                if not pragma(sql, "auto_vacuum"):
                    self._shrink_old_file(sql, starting)
                self._shrink_file(sql, deadline)
                self._size_wal(sql)
                if self.for_content() > 0:
                    allocate(self._reserve, self._reserve_size())
                    if _size(self._reserve) > self._reserve_size() + MIB:
                        os.truncate(self._reserve, self._reserve_size())
        except (sqlite3.OperationalError, OSError) as error:
            if is_out_of_space(error):
                self.release_reserve()
            elif not is_busy(error):
                log.warning("cannot give space back", cause=str(error))

    def _shrink_file(self, sql: sqlite3.Connection, deadline: float) -> None:
        """Moves pages from the end into the gaps, in steps that the WAL has room for."""
        if pragma(sql, "auto_vacuum") == _AT_EVERY_COMMIT:
            sql.execute("PRAGMA auto_vacuum=INCREMENTAL")  # The step below was cut short.
        if not pragma(sql, "auto_vacuum") or self._unused(sql) <= 2 * SLACK:
            return
        page = pragma(sql, "page_size")
        while time.monotonic() < deadline:
            if self._empty_wal(sql):
                unused, free = self._unused(sql), self._free()
                moved = min(unused, _bytes(sql, "page_count") - unused)
                if unused > 4 * LARGEST_STEP and moved < min(LARGEST_MOVE, free / 2):
                    # A step searches the free pages for each that it moves. This does so once.
                    sql.executescript("PRAGMA auto_vacuum=FULL; PRAGMA auto_vacuum=INCREMENTAL")
                    continue
                room = _size(self._wal) + free  # A move writes up to three pages.
                pages = min(unused - SLACK, LARGEST_STEP, room // 4) // page
                if pages < 1:
                    break
                sql.executescript(f"PRAGMA incremental_vacuum({pages})")
            time.sleep(0.01)  # Other processes' writers only poll for their turn.

    def _shrink_old_file(self, sql: sqlite3.Connection, starting: bool) -> None:
        """A file made by 0.1.0 cannot shrink until it has been rewritten once."""
        if self._unused(sql) > 2 * SLACK and self._empty_wal(sql):
            with suppress(OSError):  # Not every file system has holes.
                holes.punch_free_pages(self._file, sql)
        live = _bytes(sql, "page_count") - _bytes(sql, "freelist_count")
        is_due = starting or (live <= LARGEST_LIVE_REWRITE and _bytes(sql, "freelist_count") > MIB)
        if is_due and 2.1 * live + MIB < self._free():
            log.info("rewriting the database, so that it can shrink", bytes=live)
            sql.executescript("PRAGMA auto_vacuum=INCREMENTAL; VACUUM")
            self._empty_wal(sql)

    def _size_wal(self, sql: sqlite3.Connection) -> None:
        room = self._wal_room()
        if _size(self._wal) > room + SLACK and self._empty_wal(sql):
            # The first write to an emptied WAL cuts it to this limit.
            sql.execute(f"PRAGMA journal_size_limit={room}")
            sql.execute("PRAGMA user_version=0")
        elif _bytes(sql, "page_count") > _size(self._file):
            self._checkpoint(sql)  # The file grows now, before others can take the space.
        if self._wal.exists():
            # A start on a full disk shares the reserve with the broker and the metrics.
            size, free = _size(self._wal), self._free()
            allocate(self._wal, min(room, size + (free - MIB if size > MIB // 2 else free // 2)))

    def _empty_wal(self, sql: sqlite3.Connection) -> bool:
        return self._checkpoint(sql) and not pragma(sql, "wal_checkpoint(RESTART)")

    def _checkpoint(self, sql: sqlite3.Connection) -> bool:
        try:
            return copy_wal(sql)
        except sqlite3.OperationalError as error:
            if not is_out_of_space(error):
                raise
        # Until this succeeds the WAL can only grow, so it gets whatever room there is.
        if self._reserve.exists():
            self.release_reserve()
        else:
            with write_lock(sql):
                cut_after_last_commit(self._wal)
        return copy_wal(sql)

    def _unused(self, sql: sqlite3.Connection) -> int:
        """The bytes of free pages that take up disk space."""
        free = _bytes(sql, "freelist_count")
        if pragma(sql, "auto_vacuum"):
            return free
        status = self._file.stat()
        punched = max(0, status.st_size - status.st_blocks * 512)
        return free - punched - free // 500  # The list of free pages is kept in some of them.

    def _wal_room(self) -> int:
        # A delete writes about one page for every 450 that it frees.
        return (4 + _size(self._file) // (300 * MIB)) * MIB

    def _reserve_size(self) -> int:
        return self._wal_room() - 2 * MIB

    def _free(self) -> int:
        return shutil.disk_usage(self._file.parent).free


def _bytes(sql: sqlite3.Connection, count: str) -> int:
    return pragma(sql, count) * pragma(sql, "page_size")


def _size(path: Path) -> int:
    try:
        return path.stat().st_size
    except FileNotFoundError:
        return 0
