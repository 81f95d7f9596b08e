"""/v1/sweeps"""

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
from epochal.server.operations.sweeps import manage, submit
from epochal.specs.queries import Paging, Wait
from epochal.specs.resources import Page
from epochal.specs.sweep import Sweep, SweepSpec, SweepSummary

routes = blueprint("sweeps", "/v1/sweeps")


@routes.post("", responses={202: Sweep})
def submit_sweep(body: SweepSpec, header: Idempotency) -> Response:
    """Submit a sweep"""
    sweep = submit.submit_sweep(service(), body, header.key)
    return reply(sweep, 202, f"/v1/sweeps/{sweep.id}")


@routes.get("", responses={200: Page[SweepSummary]})
def list_sweeps(query: Paging) -> Response:
    """List sweeps, newest first, without their trials"""
    return reply(manage.list_sweeps(service(), query))


@routes.get("/<id>", responses={200: Sweep})
def get_sweep(path: Id, query: Wait) -> Response:
    """Get a sweep and its leaderboard, or wait for it to end"""
    return reply_when_ended(manage.get_sweep(service(), path.id), service().sweep_watch, query)


@routes.delete("/<id>", responses={204: None})
def delete_sweep(path: Id) -> Response:
    """Delete an ended sweep, with its trials' jobs and models"""
    manage.delete_sweep(service(), path.id)
    return no_content()


@routes.post("/<id>/cancel", responses={200: Sweep})
def cancel_sweep(path: Id) -> Response:
    """Cancel a sweep, which keeps its best model"""
    manage.cancel_sweep(service(), path.id)
    return reply(manage.get_sweep(service(), path.id))
