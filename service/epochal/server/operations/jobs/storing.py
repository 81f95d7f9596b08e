"""What a training job stores as it goes: its epochs, its checkpoint and its best model."""

import hashlib
from functools import cache, cached_property
from importlib.metadata import version
from typing import Any

from llvmlite.binding import get_host_cpu_name
from sqlalchemy import Connection

from epochal.learning.lineage import Learned
from epochal.learning.stages.course import Course, Result
from epochal.learning.training.checkpoint import is_outdated
from epochal.learning.training.run import EpochResult
from epochal.model.trained import Model
from epochal.server.store import blobs, models, progress, queue
from epochal.server.store.sql import Row
from epochal.specs.job import Metric


@cache
def platform() -> str:
    """What must be the same for a resumed run to repeat an undisturbed one, bit for bit."""
    libraries = (f"{name} {version(name)}" for name in ("epochal", "numba", "numpy", "scipy"))
    return ", ".join([get_host_cpu_name(), *libraries])


class Candidate:
    """A run's best network, as the file that would be served."""

    def __init__(self, best: Result, metric: Metric, learned: Learned) -> None:
        self.epoch, self.score, self.content = best.epoch, best.val_score, best.content
        self.learned = learned
        self.identity = _identity(self.epoch, self.content)
        scores = {"loss": best.val_loss, metric: best.val_score}
        self.metrics = {"validation": None if self.score is None else scores, "test": None}

    @cached_property
    def model(self) -> Model:
        """Read back from the file, so that nothing else can be reported on or contested."""
        return Model.from_bytes(self.content)


class Ledger:
    """A job's results, and which of them are stored. If a commit fails, the attempt is over."""

    def __init__(self, connection: Connection, job: Row) -> None:
        self._job = job
        self.new_epochs: list[EpochResult] = []
        self.warnings: list[str] = [*job["warnings"]]
        self._best: dict[str, Any] = {"model_id": job["model_id"], "score": job["score"]}
        self._best_identity = None
        self._starts_again = False
        if model_id := job["model_id"]:
            epoch = models.get(connection, model_id)["epoch"]
            self._best_identity = _identity(epoch, models.content(connection, model_id))

    def read_checkpoint(self, connection: Connection) -> bytes | None:
        stored = self._job["attempts"] > 1 and progress.checkpoint(connection, self._job["id"])
        if not stored:
            return None
        content = blobs.get(connection, stored["id"])
        if content and is_outdated(content):
            self._starts_again = True
            self.warnings.append(
                "Started again from the first epoch: the checkpoint came from an earlier version "
                "of Epochal, which split and encoded rows in another way."
            )
            return None
        if stored["platform"] != platform():
            self.warnings.append(
                f"Resumed on {platform()} from a checkpoint made on {stored['platform']}, "
                "so the weights may differ slightly from those of an undisturbed run."
            )
        return content

    def store_model(self, connection: Connection, candidate: Candidate) -> str:
        """The id under which these very bytes are stored, as the job's best model."""
        if candidate.identity != self._best_identity:
            model = candidate.model
            models.prune(connection, self._job["id"])
            self._best["model_id"] = models.add(
                connection,
                candidate.content,
                job_id=self._job["id"],
                epoch=candidate.epoch,
                task=model.task,
                classes=model.classes,
                inputs=model.inputs,
                weights_sha256=model.weights_sha256,
                metrics=candidate.metrics,
            )
            models.attach_record(connection, self._best["model_id"], candidate.learned.to_bytes())
            self._best_identity = candidate.identity
        self._best["score"] = candidate.score
        return str(self._best["model_id"])

    def note_report(self, metrics: dict[str, Any], metric: str) -> None:
        """Lists of jobs show these scores without opening each model's report."""
        usual = {"validation": self._best["score"]}
        if self._best["score"] is None and (metrics["test"] or {}).get("exhaustive"):
            self._best["score"] = metrics["test"][metric]
            usual = {"training": self._best["score"]}
        scores = usual | {rows: metrics[rows][metric] for rows in metrics["worse"]}
        self._best["scores"] = {rows: score for rows, score in scores.items() if score is not None}

    def store_progress(
        self, connection: Connection, course: Course, checkpoint: bytes | None
    ) -> None:
        job_id = self._job["id"]
        if self._starts_again:
            progress.delete_metrics(connection, job_id)
            self._starts_again = False
        progress.add_metrics(connection, job_id, self.new_epochs)
        self.new_epochs = []
        if checkpoint:
            progress.replace_checkpoint(connection, job_id, checkpoint, course.epoch, platform())
        queue.record_progress(
            connection,
            self._job,
            fraction=course.progress,
            seconds=course.seconds,
            warnings=list(dict.fromkeys(self.warnings)),
            epoch=course.epoch,
            **self._best,
        )


def _identity(epoch: int, content: bytes) -> tuple[int, bytes]:
    # An epoch alone won't do: 0 is both `init_from`'s network and one stopped in its first epoch.
    return epoch, hashlib.sha256(content).digest()
