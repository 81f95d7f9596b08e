"""Runs a training job from its last checkpoint, storing its progress as it goes."""

import time
from collections.abc import Callable
from functools import cache
from importlib.metadata import version
from typing import Any

import msgspec
from llvmlite.binding import get_host_cpu_name
from sqlalchemy import Connection

from epochal.data.dataset import Dataset
from epochal.errors import Diverged
from epochal.learning.evaluation.report import report
from epochal.learning.preparation.problem import prepare
from epochal.learning.training.run import EpochResult
from epochal.model.trained import Model
from epochal.server.operations.service import Service
from epochal.server.store import blobs, models, progress, queue
from epochal.specs.job import JobSpec
from epochal_worker.lease import Lease
from epochal_worker.promotion import challenge
from epochal_worker.trial import Ladder, Pruned, shared_problem

# How long training runs between looks at the lease.
SLICE_SECONDS = 0.05
# Large checkpoints are spaced out, to take at most this share of the time.
STORING_SHARE = 0.05


def train(service: Service, lease: Lease, load: Callable[[str], Dataset]) -> bool:
    return TrainingJob(service, lease, load).run()


@cache
def platform() -> str:
    """What must be the same for a resumed run to repeat an undisturbed one, bit for bit."""
    libraries = (f"{name} {version(name)}" for name in ("epochal", "numba", "numpy", "scipy"))
    return ", ".join([get_host_cpu_name(), *libraries])


class TrainingJob:
    def __init__(self, service: Service, lease: Lease, load: Callable[[str], Dataset]) -> None:
        self._service, self._lease = service, lease
        job = lease.job
        self._id: str = job["id"]
        self._spec = JobSpec.model_validate(job["spec"])
        self._model_id: str | None = job["model_id"]
        with service.database.read() as connection:
            stored = progress.checkpoint(connection, self._id) if job["attempts"] > 1 else None
            checkpoint = blobs.get(connection, stored["id"]) if stored else None
            parent = self._spec.init_from and models.content(connection, self._spec.init_from)
            best = models.get(connection, self._model_id) if self._model_id else None
        self._model_epoch: int | None = best["epoch"] if best else None
        start = Model.from_bytes(parent) if parent else None
        self._problem = shared_problem(job, self._spec, lambda: prepare(self._spec, load, start))
        self._ladder = Ladder(service, job, self._problem)
        self._run = self._problem.start(checkpoint)
        self._unstored: list[EpochResult] = []
        self._warnings: list[str] = [*job["warnings"], *self._problem.warnings]
        if stored and stored["platform"] != platform():
            self._warnings.append(
                f"Resumed on {platform()} from a checkpoint made on {stored['platform']}, "
                "so the weights may differ slightly from those of an undisturbed run."
            )

    def run(self) -> bool:
        try:
            if not self._train():
                self._checkpoint()
                return False
        except Diverged as error:
            with self._lease.transaction() as connection:
                self._store_results(connection)
                queue.settle(connection, self._id, "failed", error=str(error))
            return True
        except Pruned as verdict:
            self._warnings.append(str(verdict))
            with self._lease.transaction() as connection:
                self._store_results(connection)
                self._ladder.store(connection, pruned=True)
                queue.settle(connection, self._id, "cancelled")
            return True
        self._finish()
        return True

    def _train(self) -> bool:
        run, limit = self._run, self._spec.max_seconds
        interval = self._service.settings.checkpoint_seconds
        # The first checkpoint comes early: it is the first sign of life that users see.
        due = time.monotonic() + interval / 4
        while not run.finished:
            if self._lease.should_stop:
                return False
            if limit and run.seconds >= limit:
                self._warnings.append(
                    f"Stopped by max_seconds ({limit:g}) after {run.epoch} of "
                    f"{self._spec.training.epochs} epochs."
                )
                run.stop()
                break
            if run.position >= self._ladder.next_rung:
                self._ladder.climb(run)
                with self._lease.transaction() as connection:
                    self._ladder.store(connection, pruned=False)
                continue
            if (now := time.monotonic()) >= due:
                self._checkpoint()
                cost = time.monotonic() - now
                due = now + cost + max(interval, min(cost / STORING_SHARE, 10 * interval))
            self._unstored += run.advance(SLICE_SECONDS, until=self._ladder.next_rung)
        return True

    def _checkpoint(self) -> None:
        content = self._run.checkpoint()
        with self._lease.transaction() as connection:
            self._store_results(connection)
            progress.replace_checkpoint(connection, self._id, content, self._run.epoch, platform())

    def _finish(self) -> None:
        best = self._run.best
        assert best is not None, "a finished run has scored at least once"
        model, checkpoint = self._problem.model(best.network), self._run.checkpoint()
        findings = report(model, self._problem.parts)
        self._warnings += findings.warnings
        while True:
            contest = challenge(self._service, self._spec, self._problem, model)
            with self._lease.transaction() as connection:
                if contest and not contest.still_stands(connection):
                    continue
                if contest and contest.refusal:
                    self._warnings.append(contest.refusal)
                self._store_results(connection)
                assert self._model_id is not None
                stored = msgspec.to_builtins(findings)
                metrics = {"validation": stored["validation"], "test": stored["test"]}
                models.update(
                    connection, self._model_id, metrics=metrics, insight=stored["insight"]
                )
                epoch = self._run.epoch
                progress.replace_checkpoint(connection, self._id, checkpoint, epoch, platform())
                if contest:
                    contest.award(connection, self._model_id)
                # XOR holds no rows out, so it has no score until it is reported on.
                score = best.val_score
                if score is None and findings.validation:
                    score = getattr(findings.validation, self._spec.metric)
                queue.settle(connection, self._id, "succeeded", fraction=1, score=score)
                return

    def _store_results(self, connection: Connection) -> None:
        """New epochs and a new best model. If the commit fails, the attempt is abandoned."""
        run = self._run
        progress.add_metrics(connection, self._id, self._unstored)
        self._unstored = []
        columns: dict[str, Any] = {"epoch": run.epoch, "seconds": run.seconds, "crashes": 0}
        columns |= {"fraction": run.progress, "warnings": list(dict.fromkeys(self._warnings))}
        if (best := run.best) and best.epoch != self._model_epoch:
            model = self._problem.model(best.network)
            scores = {"loss": best.val_loss, self._spec.metric: best.val_score}
            self._model_id = models.add(
                connection,
                model.to_bytes(),
                job_id=self._id,
                epoch=best.epoch,
                task=model.task,
                classes=model.classes,
                inputs=model.inputs,
                weights_sha256=model.weights_sha256,
                metrics={"validation": None if best.val_score is None else scores, "test": None},
            )
            self._model_epoch = best.epoch
            columns |= {"model_id": self._model_id, "score": best.val_score}
            models.prune(connection, self._id)
        queue.update(connection, self._id, **columns)
