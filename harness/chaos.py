"""Runs jobs through random faults, and counts those that are lost, stuck or different."""

import random
import signal
import sqlite3
import sys
import time
from collections import Counter
from contextlib import closing, suppress
from pathlib import Path

import psutil

from harness.servers import until
from harness.stack import ENDED, open_stack

LEASE_SECONDS = 2
EPOCHS = 30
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

    def __init__(self, stack):
        self._stack = stack
        self._workers = [self._start_worker(), self._start_worker()]
        stack.serve(workers=0)

    def _start_worker(self):
        return self._stack.start("worker", "--workers", 1)

    def _replace(self, worker):
        self._workers[self._workers.index(worker)] = self._start_worker()

    def _busy(self):
        """A worker and the job that it is running, if there is one."""
        listed = {w["pid"]: w["jobs"] for w in self._stack.api.items("/v1/workers")}
        busy = [(w, listed[w.process.pid][0]) for w in self._workers if listed.get(w.process.pid)]
        return busy[0] if busy else None

    def kill_slot(self, worker, job_id):
        for slot in worker.descendants():
            slot.kill()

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

    def freeze_redis(self, worker, job_id):
        with self._stack.frozen([psutil.Process(self._stack.redis.process.pid)]):
            time.sleep(LEASE_SECONDS + 1)

    def crash_postgresql(self, worker, job_id):
        self._stack.postgres.crash()
        self._stack.postgres.start()
        until(self._stack.is_ready)


def run(kind, job_count, fault_count, seed):
    """Counts of `faults`, `resumed`, `lost`, `stuck` and `different`."""
    rng = random.Random(seed)
    names = [name for name in vars(Faults) if not name.startswith("_")]
    if kind == "embedded":
        names = [name for name in names if name not in ("freeze_redis", "crash_postgresql")]
    counts, expected = Counter(), {}
    with open_stack(kind, lease_seconds=LEASE_SECONDS, checkpoint_seconds=0.05) as stack:
        api, faults = stack.api, Faults(stack)
        undisturbed = [api.model(api.train(spec))["weights_sha256"] for spec in SPECS]

        def submit():
            which = rng.randrange(len(SPECS))
            expected[api.submit(SPECS[which])["id"]] = undisturbed[which]

        def victim():
            """Every fault must hit a running job, so submit another if all have ended."""
            if all_ended(api):
                submit()
            return faults._busy()

        for fault in range(1, fault_count + 1):
            while len(expected) < job_count * fault // fault_count:
                submit()
            # A job that is killed three times before its first checkpoint rightly fails, so a
            # restarted slot gets a moment's work before the next fault.
            until(victim)
            time.sleep(rng.uniform(0.1, 0.5))
            getattr(faults, rng.choice(names))(*until(victim))
            counts["faults"] += 1

        with suppress(TimeoutError):
            until(lambda: time.sleep(0.5) or all_ended(api), 60 + job_count)
        counts["jobs"] = len(expected)
        for job_id, weights in expected.items():
            counts.update(verdict(api, job_id, weights))
    return counts


def all_ended(api):
    return not any(api.read("/v1/jobs", status=s, limit=1)["items"] for s in ("queued", "running"))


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
