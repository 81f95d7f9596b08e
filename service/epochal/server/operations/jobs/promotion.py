"""Decides whether a job's model takes the alias that its spec asks for."""

from dataclasses import dataclass

from sqlalchemy import Connection

from epochal.errors import Invalid
from epochal.learning.evaluation.report import validation_score
from epochal.learning.preparation.problem import Problem
from epochal.model.trained import Model
from epochal.server.operations.service import Service
from epochal.server.store import aliases, holds, models
from epochal.specs.job import JobSpec, is_better


@dataclass(frozen=True)
class Contest:
    """The outcome against one holder. Scoring takes long, so it happens outside any transaction."""

    alias: str
    holder_id: str | None
    refusal: str | None

    def still_stands(self, connection: Connection) -> bool:
        """Whether the alias has the same holder. It then keeps it until the transaction ends."""
        holds.lock_references(connection)
        return _holder_id(connection, self.alias) == self.holder_id

    def conclude(self, connection: Connection, model_id: str) -> list[str]:
        """Move the alias, or return the warning that says why it stays."""
        if self.refusal:
            return [self.refusal]
        aliases.point(connection, self.alias, model_id, "job")
        return []


def challenge(service: Service, spec: JobSpec, problem: Problem, model: Model) -> Contest | None:
    if spec.alias is None:
        return None
    with service.database.write() as connection:
        holds.lock_references(connection)
        holder_id = _holder_id(connection, spec.alias)
        content = models.content(connection, holder_id) if holder_id else None
    reason = _reason_to_keep(Model.from_bytes(content), spec, problem, model) if content else None
    refusal = reason and f"The alias {spec.alias!r} stays with {holder_id}: {reason}"
    return Contest(spec.alias, holder_id, refusal)


def _holder_id(connection: Connection, name: str) -> str | None:
    alias = aliases.find(connection, name)
    return alias["model_id"] if alias else None


def _reason_to_keep(holder: Model, spec: JobSpec, problem: Problem, model: Model) -> str | None:
    try:
        theirs, ours = (validation_score(each, spec, problem.parts) for each in (holder, model))
    except Invalid as error:
        return f"the two models cannot be compared on this job's validation rows ({error})."
    if is_better(spec.metric, ours, theirs):
        return None
    return f"its {spec.metric} on this job's validation rows is {theirs:.5g}, against {ours:.5g}."
