"""Gives a job's model the alias that its spec asks for, if it wins it."""

from sqlalchemy import Connection

from epochal.errors import NotFound
from epochal.learning.evaluation.contest import judge
from epochal.learning.preparation.problem import Problem
from epochal.model.trained import Model
from epochal.server.operations.lineage import load_ancestor
from epochal.server.operations.service import Service
from epochal.server.store import aliases, holds, work
from epochal.specs.resources import Promotion


def challenge(service: Service, problem: Problem, scored: Model, served: Model) -> Promotion | None:
    """The outcome against the present holder. Scoring takes long, so it is in no transaction."""
    if (alias := problem.spec.alias) is None:
        return None
    while True:
        with service.database.read() as connection:
            holder_id = aliases.holder_id(connection, alias)
        try:
            holder = load_ancestor(service, holder_id) if holder_id else None
        except NotFound:  # It has lost the alias since, and been deleted.
            continue
        return Promotion(alias=alias, holder_id=holder_id, **judge(problem, scored, served, holder))


def still_stands(connection: Connection, promotion: Promotion) -> bool:
    """Whether the alias has the same holder. It then keeps it until the transaction ends."""
    holds.lock_references(connection)
    return aliases.holder_id(connection, promotion.alias) == promotion.holder_id


def conclude(connection: Connection, promotion: Promotion, job_id: str, model_id: str) -> list[str]:
    """Move the alias, or return the warning that says why not."""
    work.set_state(connection, "job", job_id, promotion=promotion.model_dump())
    if promotion.promoted:
        aliases.point(connection, promotion.alias, model_id, "job")
        return []
    outcome = f"stays with {promotion.holder_id}" if promotion.holder_id else "was not made"
    return [f"The alias {promotion.alias!r} {outcome}. {promotion.reason}"]
