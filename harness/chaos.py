"""Runs jobs through random faults, and counts those that are lost, stuck, different or untold."""

import random
import shutil
import signal
import sqlite3
import sys
import time
from collections import Counter
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import psutil
import psycopg

from harness.receiver import Receiver
from harness.servers import SmallDisk, until
from harness.stack import ENDED, open_stack

LEASE_SECONDS = 2
EPOCHS = 30
ALIAS = "chaos"
SCALED_ONLY = ("freeze_redis", "crash_postgresql", "freeze_postgresql")
SPECS = [
    {
        "dataset": "xor-blobs",
        "seed": seed,
        "model": {"hidden": [96, 96], "dropout": 0.1, "ensemble": 1 + seed % 2},
        "training": {"epochs": EPOCHS, "batch_size": 16, "early_stopping": None},
    }
    for seed in range(5)
]


class Faults:
    """An API and two workers. Each public method is a fault, and repairs what an operator would."""

    def __init__(self, stack, disk):
        self._stack, self._disk = stack, disk
        self._workers = [self._start_worker(), self._start_worker()]
        stack.serve(workers=0)

    def _start_worker(self):
        return self._stack.start("worker", "--workers", 1)

    def _replace(self, worker):
        self._workers[self._workers.index(worker)] = self._start_worker()

    def _busy(self):
        """A worker and the job that it is running, if there is one."""
        for worker in self._workers[:]:
            # One that finds no database at its start says so and exits, to be started again.
            if worker.process.poll() == 1 and not worker.events("started"):
                self._replace(worker)
        listed = {w["pid"]: w["jobs"] for w in self._stack.api.items("/v1/workers")}
        busy = [(w, listed[w.process.pid][0]) for w in self._workers if listed.get(w.process.pid)]
        return busy[0] if busy else None

    def kill_slot(self, worker, job_id):
        for slot in worker.descendants():
            slot.kill()

    def freeze_slot(self, worker, job_id):
        """Nobody wakes it, so the run times out unless its supervisor replaces it."""
        slots = worker.descendants()
        for slot in slots:
            slot.suspend()
        until(lambda: not any(slot.is_running() for slot in slots), what="a slot's replacement")

    def kill_worker(self, worker, job_id):
        worker.kill()
        self._replace(worker)

    def terminate_worker(self, worker, job_id):
        worker.stop()
        self._replace(worker)

    def freeze_worker(self, worker, job_id):
        worker.signal_all(signal.SIGSTOP)
        time.sleep(LEASE_SECONDS + 1)
        worker.signal_all(signal.SIGCONT)

    def kill_api(self, worker, job_id):
        self._stack.server.kill()
        self._stack.serve(workers=0)

    def pause_job(self, worker, job_id):
        if self._stack.api.post(f"/v1/jobs/{job_id}/pause").json()["status"] == "paused":
            self._stack.api.post(f"/v1/jobs/{job_id}/resume").raise_for_status()

    def empty_broker(self, worker, job_id):
        if redis := self._stack.redis:
            redis.crash()
            redis.start()
        else:
            file = Path(self._stack.env["EPOCHAL_HOME"]) / "broker.db"
            with closing(sqlite3.connect(file, timeout=60)) as broker, broker:
                broker.execute("DELETE FROM messages")

    def fill_disk(self, worker, job_id):
        deadline = time.monotonic() + LEASE_SECONDS + 1
        while time.monotonic() < deadline:
            self._disk.fill()  # Again and again, to take whatever the service gives back.
            time.sleep(0.05)
        self._disk.clear()

    def freeze_redis(self, worker, job_id):
        with self._stack.frozen([psutil.Process(self._stack.redis.process.pid)]):
            time.sleep(LEASE_SECONDS + 1)

    def crash_postgresql(self, worker, job_id):
        self._stack.postgres.crash()
        self._stack.postgres.start()
        until(self._stack.is_ready)

    def freeze_postgresql(self, worker, job_id):
        with self._stack.postgres.frozen():
            assert self._stack.api.get("/readyz", timeout=60).status_code == 503
            time.sleep(LEASE_SECONDS / 2)
        until(self._stack.is_ready)


FAULTS = [name for name in vars(Faults) if not name.startswith("_")]


@contextmanager
def open_arena(kind, megabytes, receiver):
    """A stack whose tables are on a small disk, and its faults."""
    settings = {"lease_seconds": LEASE_SECONDS, "checkpoint_seconds": 0.05, **receiver.settings}
    with (
        SmallDisk(megabytes) as disk,
        open_stack(kind, home=disk.path / "home", **settings) as stack,
    ):
        if stack.postgres:
            move_tables(stack, disk.path / "tables")
        yield stack, Faults(stack, disk)


def move_tables(stack, folder):
    """PostgreSQL's own log stays behind: without room for that it stops, which is a crash."""
    folder.mkdir()
    if stack.postgres.user:
        shutil.chown(folder, stack.postgres.user)
    server, name = stack.env["EPOCHAL_DATABASE_URL"].rsplit("/", 1)
    with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
        connection.execute(f"CREATE TABLESPACE small LOCATION '{folder}'")
        connection.execute(f"ALTER DATABASE {name} SET TABLESPACE small")


def run(kind, job_count, fault_count, seed, names=FAULTS):
    """Counts of `faults`, `resumed`, `lost`, `stuck`, `different`, `events` and `untold`."""
    rng, moods = random.Random(seed), random.Random(seed)
    names = [name for name in names if kind == "scaled" or name not in SCALED_ONLY]
    counts, expected, deck = Counter(), {}, []
    with Receiver() as receiver, open_arena(kind, 256 + 4 * job_count, receiver) as (stack, faults):
        api, refused = stack.api, set()

        def answer(request):
            """A quarter of the events are refused once."""
            if request.event["id"] in refused or moods.random() >= 0.25:
                return 204
            refused.add(request.event["id"])
            return 500

        receiver.answer = answer
        models = [api.model(api.train(spec)) for spec in SPECS]
        undisturbed = [model["weights_sha256"] for model in models]

        def submit():
            which = rng.randrange(len(SPECS))
            expected[api.submit(SPECS[which])["id"]] = undisturbed[which]

        def victim():
            """Every fault must hit a running job, so submit another if all have ended."""
            if not has_jobs(api, "queued", "running"):
                submit()
            return faults._busy()

        for fault in range(1, fault_count + 1):
            while len(expected) < job_count * fault // fault_count:
                submit()
            # A job that is killed three times before its first checkpoint rightly fails, so a
            # restarted slot gets a moment's work before the next fault.
            until(victim)
            time.sleep(rng.uniform(0.1, 0.5))
            target = {"model_id": models[fault % len(models)]["id"]}
            api.put(f"/v1/aliases/{ALIAS}", json=target).raise_for_status()
            deck = deck or rng.sample(names, len(names))  # Every fault comes before any repeats.
            getattr(faults, deck.pop())(*until(victim))
            counts["faults"] += 1

        with suppress(TimeoutError):
            until(lambda: time.sleep(0.5) or all_ended(api), 120 + job_count)
        counts["jobs"] = len(expected)
        for job_id, weights in expected.items():
            counts.update(verdict(api, job_id, weights))

        wanted = Counter(("job.succeeded", job_id) for job_id in expected)
        changes = api.items(f"/v1/aliases/{ALIAS}/history") if fault_count else []
        wanted.update(("alias.changed", change["model_id"]) for change in changes)
        with suppress(TimeoutError):
            until(lambda: not wanted - told(receiver), 60)
        counts["events"], counts["untold"] = wanted.total(), (wanted - told(receiver)).total()
    return counts


def told(receiver):
    """The number of distinct events, by their type and the job or the alias's new model."""
    return Counter(
        (e["type"], e["data"].get("id") or e["data"]["model_id"]) for e in receiver.events
    )


def has_jobs(api, *statuses):
    return any(api.read("/v1/jobs", status=status, limit=1)["items"] for status in statuses)


def all_ended(api):
    """A job that a full disk has paused must go on by itself."""
    return not has_jobs(api, "paused", "queued", "running")


def verdict(api, job_id, weights):
    job = api.get(f"/v1/jobs/{job_id}").json()
    if job["status"] in (404, "failed", "cancelled"):
        print("Lost:", job, file=sys.stderr)
        return ["lost"]
    if job["status"] not in ENDED:
        return ["stuck"]
    epochs = [row["epoch"] for row in api.items(f"/v1/jobs/{job_id}/metrics")]
    same = api.model(job)["weights_sha256"] == weights and epochs == list(range(1, EPOCHS + 1))
    return ["resumed"] * (job["attempts"] > 1) + ["different"] * (not same)
