"""What the blueprints share: path and header parameters, and the forms of reply."""

from collections.abc import Iterable
from typing import Any

from flask import Response, request
from flask_openapi import APIBlueprint
from flask_openapi.utils import parse_body
from pydantic import BaseModel, ConfigDict, Field

from epochal.server.api.deferrals import WAITED, NeedsPause, Pause
from epochal.server.store.watch import Watch
from epochal.specs.queries import Query, Wait
from epochal.specs.resources import ENDED

BINARY = {"schema": {"type": "string", "format": "binary"}}


class Id(BaseModel):
    id: str


class Ref(BaseModel):
    ref: str = Field(description="A model id or an alias.")


class Headers(Query):
    model_config = ConfigDict(extra="ignore")


class Idempotency(Headers):
    key: str | None = Field(None, alias="Idempotency-Key", min_length=1, max_length=255)
    """Posting the same key and body again returns what the first request created."""


def blueprint(name: str, prefix: str) -> APIBlueprint:
    problem: dict[str, Any] = {"schema": {"$ref": "#/components/schemas/Problem"}}
    error = {"description": "An error", "content": {"application/problem+json": problem}}
    return APIBlueprint(
        name,
        __name__,
        url_prefix=prefix,
        abp_tags=[{"name": name}],
        abp_security=[{"key": []}],
        abp_responses={"422": error, "default": error},
        operation_id_callback=lambda *, name, **_: name,
    )


def described(routes: APIBlueprint, model: type[BaseModel]) -> dict[str, Any]:
    """The OpenAPI `content` of a JSON body that a view reads or writes by itself."""
    content, schemas = parse_body(model)
    routes.components_schemas.update(schemas)
    return content


def reply(resource: BaseModel, status: int = 200, location: str | None = None) -> Response:
    headers = {"Location": request.script_root + location} if location else None
    return Response(resource.model_dump_json(), status, headers, mimetype="application/json")


def no_content() -> Response:
    return Response(status=204)


def download(
    chunks: Iterable[bytes], size: int, filename: str, mimetype: str = "application/octet-stream"
) -> Response:
    # Flask's own wrapper would hold on to each chunk for as long as the client takes over it.
    response = Response(chunks, mimetype=mimetype, direct_passthrough=True)
    response.content_length = size  # So that a client can tell if it was cut short.
    response.headers.set("Content-Disposition", "attachment", filename=filename)
    return response


def reply_when_ended(resource: Any, watch: Watch, query: Wait) -> Response:
    if query.wait and resource.status not in ENDED and WAITED not in request.environ:
        raise NeedsPause(Pause(watch, resource.id, query.wait, until_ended=True))
    return reply(resource)
