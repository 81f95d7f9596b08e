"""Pruning: a sweep's trial is compared with the others at each rung of its training."""

import math

from sqlalchemy import Connection

from epochal.learning.preparation.problem import Problem
from epochal.learning.search.pruning import rung_position, should_prune
from epochal.learning.search.ranking import cost
from epochal.learning.training.run import Run
from epochal.server.operations.service import Service
from epochal.server.store import sweeps
from epochal.server.store.sql import Row


class Pruned(Exception):
    """The trial is too far behind the others to go on."""


class Ladder:
    """The rungs that a job has to pass: none, unless it is a trial of a sweep that prunes."""

    def __init__(self, service: Service, job: Row, problem: Problem) -> None:
        self._database, self._job, self._spec = service.database, job, problem.spec
        self._images = problem.parts.train.source.info.pixels
        self.scores: list[float] = []
        self.next_rung = math.inf
        """In epochs."""
        if job["sweep_id"] and problem.held.size:
            with self._database.read() as connection:
                if sweeps.get(connection, job["sweep_id"])["spec"]["prune"]:
                    # After a crash, the rungs that were passed stay passed.
                    self.scores = sweeps.rungs_of(connection, job["id"])
                    self._aim()

    def climb(self, run: Run) -> None:
        """Compare the run with those that were here before. Raises `Pruned`."""
        metric, rung = self._spec.metric, len(self.scores)
        so_far = (run.score(), run.best.val_score if run.best else None)
        score = min(so_far, key=lambda score: cost(metric, score))
        assert score is not None
        with self._database.read() as connection:
            others = sweeps.rungs(connection, self._job["sweep_id"])
        self.scores.append(score)
        self._aim()
        if should_prune(metric, score, [scores[rung] for scores in others if len(scores) > rung]):
            whole = "first setting" if self._spec.portfolio else "training"
            raise Pruned(
                f"Pruned by {self._job['sweep_id']} after {run.progress:.0%} of its {whole}: "
                f"its {metric} of {score:.4g} was behind most other trials' at that point."
            )

    def store(self, connection: Connection, *, pruned: bool) -> None:
        outcome = {"status": "pruned", "score": self.scores[-1]} if pruned else {}
        sweeps.update_trial(connection, self._job["id"], rungs=self.scores, **outcome)

    def _aim(self) -> None:
        self.next_rung = rung_position(self._spec, len(self.scores), images=self._images)
