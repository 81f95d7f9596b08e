"""The store's guarantees under races, on both databases."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext
from hypothesis import given
from hypothesis import strategies as st
from sqlalchemy import event, true

from epochal.server.store import blobs, outbox, progress, queue, work, workers
from epochal.server.store.database import Database
from epochal.server.store.migrate import migrate
from epochal.server.store.schema import metadata
from epochal.settings import Settings
from epochal.specs.queries import JobFilter, RunFilter
from epochal.specs.resources import ENDED
from harness.servers import Postgres


@pytest.fixture(scope="module")
def databases(kind, tmp_path_factory):
    """Four pools on one database, as four processes would have."""
    with ExitStack() as cleanup:
        url = cleanup.enter_context(Postgres()).new_database() if kind == "scaled" else None
        settings = Settings(home=tmp_path_factory.mktemp("home"), database_url=url)
        databases = [Database(settings) for _ in range(4)]
        for database in databases:
            cleanup.callback(database.engine.dispose)
        migrate(databases[0])
        yield databases


@pytest.fixture
def database(databases):
    with databases[0].write() as connection:
        for table in ("work", "outbox", "subscription"):
            connection.execute(metadata.tables[table].delete())
    return databases[0]


def add_jobs(database, threads):
    with database.write() as connection:
        return [
            work.add(connection, "job", work.Order({}, "xor", "xor", threads=n)) for n in threads
        ]


def claim(database, slot):
    with database.write() as connection:
        return queue.claim(connection, slot, lease_seconds=30)


def test_migrations_equal_the_schema(database):
    with database.read() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []


@pytest.mark.parametrize("run", ["evaluation", "scoring"])
def test_runs_are_listed_without_reading_the_jobs(tmp_path, run):
    database, sent = Database(Settings(home=tmp_path)), []
    migrate(database)
    with database.read() as connection:
        event.listen(connection, "before_cursor_execute", lambda *call: sent.append(call[2:4]))
        work.page(connection, run, RunFilter(model="model_1"))
        sql, values = sent[-1]
        plan = connection.exec_driver_sql(f"EXPLAIN QUERY PLAN {sql}", values).all()
    database.engine.dispose()
    assert "USING INDEX work_runs" in plan[0].detail


def test_each_job_is_claimed_once(databases, database):
    ids = add_jobs(database, [1] * 200)

    def claim_all(number):
        slot = queue.Slot(f"worker{number}", 0, cores=1000)
        return [job["id"] for job in iter(lambda: claim(databases[number], slot), None)]

    with ThreadPoolExecutor(4) as pool:
        claimed = [job_id for some in pool.map(claim_all, range(4)) for job_id in some]
    assert sorted(claimed) == sorted(ids)


def test_a_stale_attempt_is_fenced_out(database):
    add_jobs(database, [1])
    slot = queue.Slot("worker", 0, cores=1)
    stale = claim(database, slot)
    with database.write() as connection:
        queue.release(connection, true(), crashed=True)
    fresh = claim(database, slot)
    with database.write() as connection:
        assert not queue.fence(connection, stale, 30)
        assert queue.fence(connection, fresh, 30)


@pytest.mark.parametrize(
    ("attempts", "status"),
    [
        ("crash crash crash", "failed"),
        ("crash drain crash drain", "queued"),
        ("crash crash progress crash crash", "queued"),
        ("progress crash drain crash crash", "failed"),
    ],
)
def test_only_crashes_without_progress_count(database, attempts, status):
    (job_id,) = add_jobs(database, [1])
    for attempt in attempts.split():
        job = claim(database, queue.Slot("worker", 0, cores=1))
        assert job
        with database.write() as connection:
            if attempt == "progress":
                queue.record_progress(connection, job, fraction=0, seconds=1, warnings=[], epoch=1)
            queue.release(connection, true(), crashed=attempt != "drain")
    with database.read() as connection:
        assert work.get(connection, "job", job_id)["status"] == status


def test_a_lost_lease_is_not_blamed_on_memory(database):
    (job_id,) = add_jobs(database, [1])
    with database.write() as connection:
        for _ in range(queue.MAX_CRASHES):
            queue.claim(connection, queue.Slot("worker", 0, cores=1), lease_seconds=-1)
            queue.release(connection, queue.expired(), crashed=True)
        error = work.get(connection, "job", job_id)["error"]
    assert "lease ran out" in error
    assert "memory" not in error


def test_a_worker_without_a_responsive_slot_fails_its_check(database):
    with database.write() as connection:
        for slots in (2, 0, 1):
            workers.announce(connection, "worker", slots, lease_seconds=60)
            assert workers.live_slots(connection) == slots
            assert workers.is_alive_here(connection) == bool(slots)


def test_a_wide_job_waits_for_cores_and_is_not_overtaken(database):
    first, wide, _ = add_jobs(database, [1, 2, 1])
    slots = [queue.Slot("worker", number, cores=2) for number in range(2)]
    assert claim(database, slots[0])["id"] == first
    assert claim(database, slots[1]) is None
    with database.write() as connection:
        queue.settle(connection, first, "succeeded")
    assert claim(database, slots[1])["id"] == wide
    assert claim(database, slots[0]) is None


@pytest.mark.parametrize("status", ["queued", "paused", *ENDED])
def test_only_work_that_can_resume_keeps_its_checkpoint(database, status):
    (job_id,) = add_jobs(database, [1])
    with database.write() as connection:
        progress.replace_checkpoint(connection, job_id, b"state", 1, "here")
        checkpoint_id = progress.checkpoint(connection, job_id)["id"]
        queue.settle(connection, job_id, status)
        kept = progress.checkpoint(connection, job_id), blobs.get(connection, checkpoint_id)
    assert list(map(bool, kept)) == [status not in ENDED] * 2


def add_events(database, count):
    with database.write() as connection:
        outbox.subscribe(connection)
        for number in range(count):
            outbox.add(connection, "test", {"number": number})


def claim_events(database, seconds=60):
    while True:
        with database.write() as connection:
            event = outbox.claim(connection, seconds)
        if event is None:
            return
        yield event


def test_an_event_is_stored_with_its_cause_and_only_for_a_subscriber(database):
    unheard, undone, told = add_jobs(database, [1] * 3)
    with database.write() as connection:
        queue.settle(connection, unheard, "succeeded")
        outbox.subscribe(connection)
    with suppress(InterruptedError), database.write() as connection:
        queue.settle(connection, undone, "succeeded")
        raise InterruptedError
    with database.write() as connection:
        queue.settle(connection, told, "failed", error="Why")
        work.delete(connection, told)
    (event,) = claim_events(database)
    assert event["type"] == "job.failed"
    assert (event["data"]["id"], event["data"]["error"]) == (told, "Why")


def test_each_event_goes_to_one_sender(databases, database):
    add_events(database, 100)
    with ThreadPoolExecutor(4) as pool:
        claimed = pool.map(lambda database: list(claim_events(database)), databases)
    assert sorted(event["data"]["number"] for some in claimed for event in some) == [*range(100)]


def test_an_event_whose_sender_died_is_due_again(database):
    add_events(database, 1)
    first = next(claim_events(database, seconds=-1))
    assert [event["id"] for event in claim_events(database)] == [first["id"]]


def test_the_outbox_drops_the_oldest_and_the_outdated(database, monkeypatch):
    add_events(database, 5)
    events = metadata.tables["outbox"]
    with database.write() as connection:
        assert not outbox.has_excess(connection)
        monkeypatch.setattr(outbox, "MAX_EVENTS", 3)
        assert outbox.has_excess(connection)
        assert outbox.drop_excess(connection) == 2
        third = outbox.claim(connection, 0)
        long_ago = third["created_at"] - outbox.KEEP_SECONDS - 1
        connection.execute(events.update().filter_by(id=third["id"]), {"created_at": long_ago})
        assert outbox.drop_excess(connection) == 1
    assert [event["data"]["number"] for event in claim_events(database)] == [3, 4]


@given(st.binary(min_size=1, max_size=50))
def test_blobs_come_back_whole(databases, content):
    with pytest.MonkeyPatch.context() as patch, databases[0].write() as connection:
        patch.setattr(blobs, "CHUNK_BYTES", 4)
        blobs.put(connection, "owner", content)
        assert blobs.get(connection, "owner") == content
        blobs.delete(connection, ["owner"])
        assert blobs.get(connection, "owner") is None


AWKWARD = "aZéÉжЖ大%_/\\.[(|'"


@given(st.lists(st.text(AWKWARD, min_size=1, max_size=6), min_size=3, max_size=3), st.data())
def test_a_search_finds_the_words_as_typed_in_any_case(databases, texts, data):
    name, dataset, tag = texts
    ends = [text[start:].swapcase() for text in texts for start in (0, -1)]
    word = st.sampled_from(ends) | st.text(AWKWARD, min_size=1, max_size=2)
    words = data.draw(st.lists(word, min_size=1, max_size=2))
    with databases[0].write() as connection:
        job_id = work.add(connection, "job", work.Order({}, "xor", dataset, name=name, tags=[tag]))
        found, _ = work.page(connection, "job", JobFilter(search=" ".join([job_id, *words])))
        work.delete(connection, job_id)
    assert bool(found) == all(word.lower() in " ".join(texts).lower() for word in words)
