"""Runs a training job from its last checkpoint to its end."""

import dataclasses
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from sqlalchemy import Connection

from epochal.errors import Diverged
from epochal.learning.lineage import Ancestor
from epochal.learning.preparation.problem import Problem, prepare
from epochal.learning.stages.programme import Programme
from epochal.learning.training.run import SLICE_SECONDS
from epochal.server.operations.attempt import Attempt, SlotCache
from epochal.server.operations.jobs.ladder import Ladder, Pruned
from epochal.server.operations.jobs.promotion import challenge, conclude, still_stands
from epochal.server.operations.jobs.storing import Candidate, Ledger
from epochal.server.operations.lineage import load_ancestor
from epochal.server.operations.service import Service
from epochal.server.store import models, queue, work
from epochal.specs.job import JobSpec
from epochal.specs.resources import StopCause

# Large checkpoints are spaced out, to take at most this share of the time.
STORING_SHARE = 0.05


def train(service: Service, attempt: Attempt, cache: SlotCache) -> bool:
    return _Training(service, attempt, cache).run()


class _Training:
    def __init__(self, service: Service, attempt: Attempt, cache: SlotCache) -> None:
        self._service, self._attempt = service, attempt
        job = attempt.work
        self._id: str = job["id"]
        self._spec = spec = JobSpec.model_validate(job["spec"])
        with service.database.read() as connection:
            self._ledger = Ledger(connection, job)
            checkpoint = self._ledger.read_checkpoint(connection)
        parent = load_ancestor(service, spec.init_from) if spec.init_from else None
        self._problem = _prepare(spec, parent, job["sweep_id"], cache)
        self._ledger.warnings += self._problem.warnings
        self._ladder = Ladder(service, job, self._problem)
        # A sweep would measure the same thing in every trial.
        self._programme = Programme(self._problem, probing=not job["sweep_id"])
        self._course = self._programme.start(checkpoint)
        self._is_out_of_time = False

    def run(self) -> bool:
        try:
            if not self._train():
                self._checkpoint()
                return False
        except Diverged as error:
            with self._storing() as connection:
                queue.settle(connection, self._id, "failed", error=str(error))
        except Pruned as verdict:
            self._ledger.warnings.append(str(verdict))
            with self._storing() as connection:
                self._ladder.store(connection, pruned=True)
                work.set_state(connection, "job", self._id, stopped_by="pruned")
                queue.settle(connection, self._id, "cancelled")
        else:
            self._finish()
        return True

    def _train(self) -> bool:
        course, limit = self._course, self._spec.max_seconds
        interval = self._service.settings.checkpoint_seconds
        # The first checkpoint comes early: it is the first sign of life that users see.
        due = time.monotonic() + interval / 4
        while not course.finished:
            if self._attempt.should_stop:
                return False
            run = course.first_run
            if limit and course.seconds >= limit:
                if run:
                    self._ledger.warnings.append(
                        f"Stopped by max_seconds ({limit:g}) after {run.epoch} of "
                        f"{self._spec.training.epochs} epochs."
                    )
                course.stop(f"The job reached max_seconds ({limit:g}) first.")
                self._is_out_of_time = True
                break
            if run and run.position >= self._ladder.next_rung:
                self._ladder.climb(run)
                with self._attempt.transaction() as connection:
                    self._ladder.store(connection, pruned=False)
                continue
            if (now := time.monotonic()) >= due:
                self._checkpoint()
                cost = time.monotonic() - now
                due = now + cost + max(interval, min(cost / STORING_SHARE, 10 * interval))
            self._ledger.new_epochs += course.advance(SLICE_SECONDS, until=self._ladder.next_rung)
        return True

    def _checkpoint(self) -> None:
        with self._storing(self._course.checkpoint()):
            pass

    @contextmanager
    def _storing(self, checkpoint: bytes | None = None) -> Iterator[Connection]:
        """A transaction that begins by storing the results so far."""
        best = self._course.best
        candidate = Candidate(best, self._spec.metric, self._problem.learned) if best else None
        with self._attempt.transaction() as connection:
            if candidate:
                self._ledger.store_model(connection, candidate)
            self._ledger.store_progress(connection, self._course, checkpoint)
            yield connection

    def _finish(self) -> None:
        course, ledger = self._course, self._ledger
        found = self._programme.conclude(course)
        served, learned, scored, metrics, insight, summary, warnings, _ = found
        candidate = Candidate(served, self._spec.metric, learned)
        ledger.warnings += warnings
        while True:
            contest = challenge(self._service, self._problem, scored, candidate.model)
            with self._attempt.transaction() as connection:
                if contest and not still_stands(connection, contest):
                    continue
                model_id = ledger.store_model(connection, candidate)
                models.update(
                    connection, model_id, metrics=metrics, insight=insight, summary=summary
                )
                ledger.note_report(metrics, self._spec.metric)
                if contest:
                    ledger.warnings += conclude(connection, contest, self._id, model_id)
                ledger.store_progress(connection, course, None)
                work.set_state(connection, "job", self._id, stopped_by=self._stopped_by(metrics))
                queue.settle(connection, self._id, "succeeded")
                return

    def _stopped_by(self, metrics: dict[str, Any]) -> StopCause | None:
        """A job's epochs are its first setting's, which may also have been given up."""
        if self._is_out_of_time:
            return "max_seconds"
        is_short = self._course.epoch < self._spec.settings[0].training.epochs
        is_given_up = any(first["epoch"] is None for first in metrics.get("portfolio", [])[:1])
        return "early_stopping" if is_short and not is_given_up else None


def _prepare(
    spec: JobSpec, parent: Ancestor | None, sweep_id: str | None, cache: SlotCache
) -> Problem:
    """Trials in a row share their encoded rows, which can take longer than a pruned trial."""
    rest = spec.model_dump_json(exclude={"model", "training", "seed", "name"})
    key = sweep_id, rest, bool(spec.training.augmentation)
    if key in cache.problems:
        return dataclasses.replace(cache.problems[key], spec=spec)
    cache.problems.clear()
    problem = prepare(spec, cache.load, parent)
    if sweep_id:
        cache.problems[key] = problem
    return problem
