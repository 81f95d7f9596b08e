"""What the blueprints share: path and header parameters, and the forms of reply."""

from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from flask import Response, request
from flask_openapi import APIBlueprint
from flask_openapi.utils import parse_body
from pydantic import BaseModel, ConfigDict, Field

from epochal.server.api.context import context
from epochal.specs.queries import Query, Wait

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
    content: Iterable[bytes] | bytes, filename: str, mimetype: str = "application/octet-stream"
) -> Response:
    response = Response(content, mimetype=mimetype)
    response.headers.set("Content-Disposition", "attachment", filename=filename)
    return response


def waiting(query: Wait) -> AbstractContextManager[None]:
    return context().waiting_client() if query.wait else nullcontext()
