"""Makes room before a start, in a SQLite file that 0.1.0 left or that sits on a full disk."""

import os
import shutil
import sqlite3
import tempfile
from contextlib import ExitStack, closing, suppress
from pathlib import Path

from epochal.server.logs import log
from epochal.server.store.backends import holes
from epochal.server.store.backends.space import HEADROOM, is_busy, is_out_of_space, pragma
from epochal.server.store.backends.wal import cut_after_last_commit

OTHER_DISKS = [os.environ.get("SQLITE_TMPDIR"), "/var/tmp"]  # That one outlives a reboot.

_PREFIX = "epochal-moved-"
_OF_ENDED = (
    "FROM checkpoints WHERE job_id IN "
    "(SELECT id FROM jobs WHERE status IN ('succeeded', 'failed', 'cancelled'))"
)


def rescue(file: Path) -> None:
    """Does nothing while another process has the file open."""
    while file.is_symlink() and not _is_moved(file):
        file = file.parent / file.readlink()
    if file.exists() and not _is_moved(file):
        try:
            with (
                ExitStack() as last,
                closing(sqlite3.connect(file, 0, isolation_level=None)) as sql,
            ):
                # In this mode the WAL's index needs no file.
                sql.executescript("PRAGMA locking_mode=EXCLUSIVE; BEGIN EXCLUSIVE; ROLLBACK")
                descriptor = last.enter_context(file.open("r+b")).fileno()
                has_room = _make_room_in_place(file, descriptor, sql)
                copy = None if has_room else _copy_to_other_disk(file, sql)
        except sqlite3.OperationalError as error:
            if is_busy(error):
                return
            raise
        if copy:
            _replace_with_link(file, copy)
    if _is_moved(file):
        _move_back(file)


def _make_room_in_place(file: Path, descriptor: int, sql: sqlite3.Connection) -> bool:
    def give_back() -> None:
        if not pragma(sql, "wal_checkpoint(TRUNCATE)") and not pragma(sql, "auto_vacuum"):
            with suppress(OSError):
                holes.punch(descriptor)

    try:
        cut_after_last_commit(Path(f"{file}-wal"))
        give_back()
        _drop_old_checkpoints(sql)
        give_back()
    except sqlite3.OperationalError as error:
        if not is_out_of_space(error):
            raise
        sql.rollback()
        return False
    return shutil.disk_usage(file.parent).free > HEADROOM // 2


def _drop_old_checkpoints(sql: sqlite3.Connection) -> None:
    """Those of ended jobs, which 0.1.0 kept. They make the room that the migration needs."""
    tables = {name for (name,) in sql.execute("SELECT name FROM sqlite_master")}
    if {"checkpoints", "alias_changes"} <= tables and "work" not in tables:
        sql.executescript(
            "PRAGMA secure_delete=FAST; BEGIN; "
            f"DELETE FROM blobs WHERE owner_id IN (SELECT id {_OF_ENDED}); "
            f"DELETE {_OF_ENDED}; COMMIT"
        )


def _copy_to_other_disk(file: Path, sql: sqlite3.Connection) -> Path | None:
    """A compact copy, if there is a place for one and it would fit where the original is."""
    size = pragma(sql, "page_count") * pragma(sql, "page_size")
    for place in OTHER_DISKS:
        if place and os.access(place, os.W_OK) and shutil.disk_usage(place).free > 3 * size:
            break
    else:
        return None
    copy = Path(tempfile.mkdtemp(prefix=_PREFIX, dir=place)).absolute() / "db"
    with closing(sqlite3.connect(copy, isolation_level=None)) as target:
        sql.backup(target)
        target.execute("PRAGMA journal_mode=DELETE")
        _drop_old_checkpoints(target)
        target.executescript("PRAGMA auto_vacuum=INCREMENTAL; VACUUM")
    held = sum(part.stat().st_blocks * 512 for part in _parts(file) if part.exists())
    if copy.stat().st_size + HEADROOM // 2 > held:
        shutil.rmtree(copy.parent)
        return None
    shutil.copymode(file, copy)
    sync(copy, copy.parent, copy.parent.parent)
    return copy


def _replace_with_link(file: Path, copy: Path) -> None:
    """A link needs no space. So the name leads to a whole database, whenever a crash comes."""
    log.warning("the disk is full, so the database moves away for a moment", to=str(copy))
    link = Path(f"{file}.partial")
    link.unlink(missing_ok=True)
    link.symlink_to(copy)
    link.replace(file)
    sync(file.parent)


def _is_moved(file: Path) -> bool:
    return file.is_symlink() and file.readlink().parent.name.startswith(_PREFIX)


def _move_back(file: Path) -> None:
    copy, partial = file.readlink(), Path(f"{file}.partial")
    for stale in _parts(file)[1:]:
        stale.unlink(missing_ok=True)
    shutil.copy(copy, partial)
    sync(partial)
    partial.replace(file)
    sync(file.parent)
    shutil.rmtree(copy.parent)


def _parts(file: Path) -> list[Path]:
    return [file, Path(f"{file}-wal"), Path(f"{file}-shm")]


def sync(*paths: Path) -> None:
    for path in paths:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
