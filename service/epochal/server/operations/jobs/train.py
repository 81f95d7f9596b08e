"""Runs a training job from its last checkpoint to its end."""

import dataclasses
import time
from collections.abc import Iterator
from contextlib import contextmanager

import msgspec
from sqlalchemy import Connection

from epochal.errors import Diverged
from epochal.learning.evaluation.report import report
from epochal.learning.preparation.problem import Problem, prepare
from epochal.learning.training.run import SLICE_SECONDS
from epochal.model.trained import Model
from epochal.server.operations.attempt import Attempt, SlotCache
from epochal.server.operations.jobs.ladder import Ladder, Pruned
from epochal.server.operations.jobs.promotion import challenge
from epochal.server.operations.jobs.storing import Candidate, Ledger
from epochal.server.operations.service import Service
from epochal.server.store import models, queue
from epochal.specs.job import JobSpec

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
            parent = models.content(connection, spec.init_from) if spec.init_from else None
        self._problem = _prepare(spec, parent, job["sweep_id"], cache)
        self._ledger.warnings += self._problem.warnings
        self._ladder = Ladder(service, job, self._problem)
        self._run = self._problem.start(checkpoint)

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
                queue.settle(connection, self._id, "cancelled")
        else:
            self._finish()
        return True

    def _train(self) -> bool:
        run, limit = self._run, self._spec.max_seconds
        interval = self._service.settings.checkpoint_seconds
        # The first checkpoint comes early: it is the first sign of life that users see.
        due = time.monotonic() + interval / 4
        while not run.finished:
            if self._attempt.should_stop:
                return False
            if limit and run.seconds >= limit:
                self._ledger.warnings.append(
                    f"Stopped by max_seconds ({limit:g}) after {run.epoch} of "
                    f"{self._spec.training.epochs} epochs."
                )
                run.stop()
                break
            if run.position >= self._ladder.next_rung:
                self._ladder.climb(run)
                with self._attempt.transaction() as connection:
                    self._ladder.store(connection, pruned=False)
                continue
            if (now := time.monotonic()) >= due:
                self._checkpoint()
                cost = time.monotonic() - now
                due = now + cost + max(interval, min(cost / STORING_SHARE, 10 * interval))
            self._ledger.new_epochs += run.advance(SLICE_SECONDS, until=self._ladder.next_rung)
        return True

    def _checkpoint(self) -> None:
        with self._storing(self._run.checkpoint()):
            pass

    @contextmanager
    def _storing(self, checkpoint: bytes | None = None) -> Iterator[Connection]:
        """A transaction that begins by storing the results so far."""
        best = self._run.best
        candidate = Candidate(self._problem, best) if best else None
        with self._attempt.transaction() as connection:
            if candidate:
                self._ledger.store_model(connection, candidate)
            self._ledger.store_progress(connection, self._run, checkpoint)
            yield connection

    def _finish(self) -> None:
        run, ledger = self._run, self._ledger
        assert run.best is not None, "a finished run has scored at least once"
        candidate = Candidate(self._problem, run.best)
        findings = report(candidate.model, self._problem.parts)
        ledger.warnings += findings.warnings
        stored = msgspec.to_builtins(findings)
        metrics = {"validation": stored["validation"], "test": stored["test"]}
        # A run that holds no rows out has no score until it is reported on.
        if candidate.score is None and findings.validation:
            candidate.score = getattr(findings.validation, self._spec.metric)
        checkpoint = run.checkpoint()
        while True:
            contest = challenge(self._service, self._spec, self._problem, candidate.model)
            with self._attempt.transaction() as connection:
                if contest and not contest.still_stands(connection):
                    continue
                model_id = ledger.store_model(connection, candidate)
                models.update(connection, model_id, metrics=metrics, insight=stored["insight"])
                if contest:
                    ledger.warnings += contest.conclude(connection, model_id)
                ledger.store_progress(connection, run, checkpoint)
                queue.settle(connection, self._id, "succeeded")
                return


def _prepare(
    spec: JobSpec, parent: bytes | None, sweep_id: str | None, cache: SlotCache
) -> Problem:
    """Trials in a row share their encoded rows, which can take longer than a pruned trial."""
    rest = spec.model_dump_json(exclude={"model", "training", "seed", "name"})
    key = sweep_id, rest, bool(spec.training.augmentation)
    if key in cache.problems:
        return dataclasses.replace(cache.problems[key], spec=spec)
    cache.problems.clear()
    problem = prepare(spec, cache.load, Model.from_bytes(parent) if parent else None)
    if sweep_id:
        cache.problems[key] = problem
    return problem
