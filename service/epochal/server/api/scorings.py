"""/v1/scorings"""

from flask import Response

from epochal.server.api.context import service
from epochal.server.api.routing import (
    BINARY,
    Id,
    Idempotency,
    blueprint,
    download,
    no_content,
    reply,
    reply_when_ended,
)
from epochal.server.operations import scorings
from epochal.server.operations.scorings import SCORINGS
from epochal.specs.queries import RunFilter, Wait
from epochal.specs.resources import Page
from epochal.specs.scoring import Scoring, ScoringSpec

routes = blueprint("scorings", "/v1/scorings")

MEDIA_TYPES = {"csv": "text/csv", "parquet": "application/vnd.apache.parquet"}


@routes.post("", responses={202: Scoring})
def submit_scoring(body: ScoringSpec, header: Idempotency) -> Response:
    """Predict every row of a dataset, on the workers"""
    scoring = scorings.submit_scoring(service(), body, header.key)
    return reply(scoring, 202, f"/v1/scorings/{scoring.id}")


@routes.get("", responses={200: Page[Scoring]})
def list_scorings(query: RunFilter) -> Response:
    """List scoring runs, newest first"""
    return reply(SCORINGS.page(service(), query))


@routes.get("/<id>", responses={200: Scoring})
def get_scoring(path: Id, query: Wait) -> Response:
    """Get a scoring run, or wait for it to end"""
    return reply_when_ended(SCORINGS.get(service(), path.id), service().work_watch, query)


@routes.delete("/<id>", responses={204: None})
def delete_scoring(path: Id) -> Response:
    """Delete an ended scoring run and its result"""
    SCORINGS.delete(service(), path.id)
    return no_content()


@routes.post("/<id>/cancel", responses={200: Scoring})
def cancel_scoring(path: Id) -> Response:
    """Cancel a scoring run"""
    return reply(SCORINGS.stop(service(), path.id, "cancelled"))


@routes.get(
    "/<id>/result", responses={200: {"content": dict.fromkeys(MEDIA_TYPES.values(), BINARY)}}
)
def download_result(path: Id) -> Response:
    """Download the predictions, in the dataset's row order"""
    format, file = scorings.open_result(service(), path.id)
    return download(*file, f"{path.id}.{format}", MEDIA_TYPES[format])
