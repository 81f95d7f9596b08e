"""Space comes back after a delete, and a full disk has a way out."""

import gzip
import os
import shutil
import sqlite3
from contextlib import ExitStack, closing, contextmanager

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from epochal.errors import Unavailable
from epochal.server.store import blobs, parking, queue, work
from epochal.server.store.backends import rescue, space
from epochal.server.store.backends.base import DiskFull
from epochal.server.store.backup import back_up
from epochal.server.store.database import Database
from epochal.server.store.migrate import migrate
from epochal.settings import Settings
from harness.servers import SmallDisk, until
from harness.stack import open_stack
from tests.server.freeze import FOLDER

MB = 1_000_000
ENDLESS = {"dataset": "xor-blobs", "training": {"epochs": 10**6, "early_stopping": None}}
# A model of 2 MB, with checkpoints of several times that.
WIDE = {
    "dataset": "xor",
    "model": {"hidden": [700, 700]},
    "training": {"epochs": 400, "optimizer": "adam", "early_stopping": None},
}


@pytest.fixture
def disk():
    with ExitStack() as cleanup:
        try:
            mounted = cleanup.enter_context(SmallDisk(64))
        except PermissionError as error:
            pytest.skip(str(error))
        yield mounted


@contextmanager
def started(home):
    database = Database(Settings(home=home))
    try:
        migrate(database)
        yield database
    finally:
        database.engine.dispose()


def put(database, owner, size):
    content = os.urandom(size)
    with database.write() as connection:
        blobs.put(connection, owner, content)
    return content


def delete(database, owner):
    with database.write() as connection:
        blobs.delete(connection, [owner])


def assert_whole(database, contents):
    with database.read() as connection:
        assert connection.exec_driver_sql("PRAGMA integrity_check").scalar() == "ok"
        for owner, content in contents.items():
            assert blobs.get(connection, owner) == content


def bytes_in(folder):
    return sum(file.stat().st_size for file in folder.glob("epochal.db*"))


def old_database(home, checkpoint=0, **sizes):
    """That of 0.1.0, with more in an ended job's checkpoint, and other blobs."""
    file = home / "epochal.db"
    file.write_bytes(gzip.decompress((FOLDER / "0.1.0.db.gz").read_bytes()))
    contents = {owner: os.urandom(size) for owner, size in sizes.items()}
    with closing(sqlite3.connect(file, isolation_level=None)) as sql:
        sql.executescript("VACUUM; PRAGMA journal_mode=WAL")
        ended = "SELECT c.id FROM checkpoints c JOIN jobs j ON j.id = job_id WHERE finished_at"
        (spent,) = sql.execute(ended).fetchone()
        for owner, content in {spent: os.urandom(checkpoint), **contents}.items():
            sql.execute("INSERT INTO blobs VALUES (?, 99, ?)", (owner, content))
    return contents | {spent: None}


@pytest.mark.parametrize("step", [16 * MB, MB], ids=["in steps", "at once"])
def test_a_delete_shrinks_the_file_its_wal_and_a_backup(tmp_path, monkeypatch, step):
    monkeypatch.setattr(space, "LARGEST_STEP", step)
    with started(tmp_path) as database:
        put(database, "first", 15 * MB)
        kept = {"last": put(database, "last", 3 * MB)}
        delete(database, "first")
        back_up(database, tmp_path / "copy")
        assert (tmp_path / "copy").stat().st_size < 4 * MB
        until(lambda: bytes_in(tmp_path) < 11 * MB, 30)  # 6 MB are kept for a full disk.
        assert_whole(database, kept)


@pytest.mark.parametrize("restarted", [False, True])
def test_deletes_work_on_a_disk_that_others_keep_full(disk, restarted):
    with ExitStack() as running:
        database = running.enter_context(started(disk.path))
        contents = {owner: put(database, owner, 8 * MB) for owner in "abc"}
        until(lambda: bytes_in(disk.path) < 32 * MB, 30)
        if restarted:
            running.close()
        disk.fill()
        if restarted:
            database = running.enter_context(started(disk.path))
        for owner in "ab":
            disk.fill()
            size = database.file.stat().st_size
            with pytest.raises(DiskFull):
                put(database, "more", MB)
            delete(database, owner)
            until(lambda size=size: database.file.stat().st_size < size - 7 * MB, 10)
        assert_whole(database, contents | {"a": None, "b": None})


def test_a_commit_that_the_file_can_no_longer_take_does_not_block_the_wal(disk):
    with started(disk.path) as database:
        put(database, "old", 8 * MB)
    with started(disk.path) as database:
        disk.fill()
        (disk.path / "epochal.db-reserve").unlink()
        disk.fill()
        with closing(sqlite3.connect(database.file, isolation_level=None)) as sql:
            sql.execute("INSERT INTO blobs VALUES ('late', 0, ?)", [b"late" * 100_000])
        delete(database, "old")
        until(lambda: database.file.stat().st_size < MB, 10)
        assert_whole(database, {"late": b"late" * 100_000})


def test_no_write_leaves_the_wal_with_more_than_the_file_can_take(disk):
    with started(disk.path) as database:
        stored = {}

        @settings(max_examples=8)
        @given(st.lists(st.tuples(st.sampled_from("abcd"), st.integers(0, 40)), max_size=3))
        def check(steps):
            for owner, megabytes in steps:
                delete(database, owner)
                stored[owner] = None
                try:
                    stored[owner] = put(database, owner, megabytes * MB) or None
                except DiskFull as full:
                    assert full.needed == 2 * megabytes * MB  # noqa: PT017
                with closing(sqlite3.connect(database.file)) as sql:
                    sql.execute("PRAGMA wal_checkpoint(FULL)")  # Raises if it does not fit.

        check()
        assert_whole(database, stored)


def test_an_old_database_loses_its_spent_checkpoints_and_shrinks_from_then_on(tmp_path):
    contents = old_database(tmp_path, checkpoint=10 * MB, a=10 * MB, b=MB)
    with started(tmp_path) as database:
        assert database.file.stat().st_size < 13 * MB
        delete(database, "a")
        until(lambda: database.file.stat().st_size < 3 * MB, 30)
        assert_whole(database, contents | {"a": None})


def crash_in_a_write_that_does_not_fit(home, disk):
    """As 0.1.0 left it: a commit that only the WAL holds, then a failed write to the last byte."""
    crashed = disk.path / "crashed"
    shutil.copytree(home, crashed)
    with closing(sqlite3.connect(crashed / "epochal.db", isolation_level=None)) as sql:
        sql.execute("INSERT INTO blobs VALUES ('late', 0, ?)", [b"late" * 10_000])
        with pytest.raises(sqlite3.OperationalError, match="full"):
            sql.execute("INSERT INTO blobs VALUES ('lost', 0, zeroblob(90000000))")
        for name in ("epochal.db", "epochal.db-wal"):
            os.link(crashed / name, disk.path / name)
        shutil.rmtree(crashed)  # So that closing tidies nothing up.
    return {"late": b"late" * 10_000, "lost": None}


@pytest.mark.parametrize("state", ["failed write", "little room", "no room"])
def test_an_old_database_upgrades_on_a_full_disk(disk, tmp_path, monkeypatch, state):
    # Only with no room at all does it need another disk.
    monkeypatch.setattr(rescue, "OTHER_DISKS", [str(tmp_path)] * (state == "no room"))
    contents = old_database(tmp_path, checkpoint=8 * MB, a=16 * MB, b=16 * MB)
    if state == "failed write":
        contents |= crash_in_a_write_that_does_not_fit(tmp_path, disk)
    else:
        shutil.copy(tmp_path / "epochal.db", disk.path)
    disk.fill(leaving=500_000 * (state == "little room"))
    with started(disk.path) as database:
        assert not database.file.is_symlink()
        assert not [*tmp_path.glob("epochal-moved-*")]
        disk.fill()
        delete(database, "a")
        until(lambda: disk.free > 9 * MB, 10)
        contents |= {"a": None, "new": put(database, "new", 2 * MB)}
        assert_whole(database, contents)


def test_with_no_room_anywhere_the_start_says_so_and_harms_nothing(disk, monkeypatch):
    monkeypatch.setattr(rescue, "OTHER_DISKS", [])
    contents = old_database(disk.path, a=MB)
    disk.fill()
    with pytest.raises(Unavailable, match="too full to start"), started(disk.path):
        pass
    disk.clear()
    with started(disk.path) as database:
        assert_whole(database, contents)


def test_a_move_that_a_crash_cut_short_is_finished(tmp_path):
    away = tmp_path / "epochal-moved-1"
    away.mkdir()
    contents = old_database(away, a=MB)
    (tmp_path / "epochal.db").symlink_to(away / "epochal.db")
    (tmp_path / "epochal.db-wal").write_bytes(b"that of the replaced file")
    with started(tmp_path) as database:
        assert not away.exists()
        assert_whole(database, contents)


def test_an_old_sqlite_is_refused_with_the_remedy(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    with pytest.raises(Unavailable, match=r"needs 3\.35.*PostgreSQL"), started(tmp_path):
        pass


def test_only_work_that_was_parked_and_fits_is_resumed(tmp_path):
    with started(tmp_path) as database, database.write() as connection:
        ids = {}
        for name, needed in {"small": MB, "large": 2000 * MB, "unknown": None, "user": MB}.items():
            ids[name] = work.add(connection, "job", work.Order({}, "xor", "xor"))
            claimed = queue.claim(connection, queue.Slot("worker", 0, 1), 30)
            if name == "user":
                queue.request_stop(connection, claimed, "paused")
            parking.park(connection, claimed, needed)
        fits = parking.parked(connection, 1999 * MB)
        assert fits == {ids["small"]: True, ids["large"]: False, ids["unknown"]: False}
        assert work.count(connection, "paused") == 4


def test_a_user_fills_the_disk_deletes_and_trains_again(disk):
    with open_stack(home=disk.path, checkpoint_seconds=0.02) as stack:
        api, stack.env["TMPDIR"] = stack.api, str(disk.path)
        stack.serve()
        first = api.train(WIDE)
        until(lambda: (disk.path / "epochal.db").stat().st_size < 5 * api.model(first)["bytes"])

        disk.fill(leaving=5 * MB)
        wide = api.submit(WIDE)
        api.train({"dataset": "xor"})
        parked = api.job(wide)
        assert (parked["status"], parked["attempts"]) == ("paused", 1)
        assert "lack of disk space" in parked["warnings"][-1]
        disk.clear()
        wide = api.finish(wide)
        assert (wide["attempts"], wide["warnings"]) == (2, first["warnings"])
        assert api.model(wide)["weights_sha256"] == api.model(first)["weights_sha256"]

        ballast = [api.train(WIDE | {"training": {"epochs": 1}}) for _ in range(4)]
        running, queued = api.submit(ENDLESS), api.submit(ENDLESS)
        until(lambda: api.job(running)["progress"]["epoch"])
        disk.fill()
        refused = api.post("/v1/jobs", json={"dataset": "xor"})
        assert (refused.status_code, "disk space" in refused.text) == (503, True)
        for job in (queued, running):
            assert api.post(f"/v1/jobs/{job['id']}/cancel").json()["status"] == "cancelled"
        for job in (first, wide, *ballast):
            assert api.delete(f"/v1/jobs/{job['id']}").status_code == 204
        api.train({"dataset": "xor"})
