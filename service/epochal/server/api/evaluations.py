"""/v1/evaluations"""

from flask import Response

from epochal.server.api.context import service
from epochal.server.api.routing import (
    Id,
    Idempotency,
    blueprint,
    no_content,
    reply,
    reply_when_ended,
)
from epochal.server.operations import evaluations
from epochal.server.operations.evaluations import EVALUATIONS
from epochal.specs.evaluation import Evaluation, EvaluationSpec
from epochal.specs.queries import RunFilter, Wait
from epochal.specs.resources import Page

routes = blueprint("evaluations", "/v1/evaluations")


@routes.post("", responses={202: Evaluation})
def submit_evaluation(body: EvaluationSpec, header: Idempotency) -> Response:
    """Score a model on a dataset and look for drift, on the workers"""
    evaluation = evaluations.submit_evaluation(service(), body, header.key)
    return reply(evaluation, 202, f"/v1/evaluations/{evaluation.id}")


@routes.get("", responses={200: Page[Evaluation]})
def list_evaluations(query: RunFilter) -> Response:
    """List evaluations, newest first"""
    return reply(EVALUATIONS.page(service(), query))


@routes.get("/<id>", responses={200: Evaluation})
def get_evaluation(path: Id, query: Wait) -> Response:
    """Get an evaluation, or wait for it to end"""
    return reply_when_ended(EVALUATIONS.get(service(), path.id), service().work_watch, query)


@routes.delete("/<id>", responses={204: None})
def delete_evaluation(path: Id) -> Response:
    """Delete an ended evaluation"""
    EVALUATIONS.delete(service(), path.id)
    return no_content()


@routes.post("/<id>/cancel", responses={200: Evaluation})
def cancel_evaluation(path: Id) -> Response:
    """Cancel an evaluation"""
    return reply(EVALUATIONS.stop(service(), path.id, "cancelled"))
