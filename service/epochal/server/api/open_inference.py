"""/v2: the Open Inference Protocol. A name is a model id or an alias; a version is an id."""

from importlib.metadata import version
from typing import Any, NoReturn
from wsgiref.types import WSGIEnvironment

import orjson
from flask import Response, request
from pydantic import BaseModel, Field

from epochal.server.api.context import context, service
from epochal.server.api.express import express, hand_over
from epochal.server.api.routing import BINARY, blueprint, described, reply
from epochal.server.operations import monitoring
from epochal.server.serving.infer import HEADER_LENGTH, Infer, check_version
from epochal.server.serving.model_cache import Served
from epochal.specs.open_inference import (
    InferenceError,
    InferenceRequest,
    InferenceResponse,
    ModelMetadata,
    ModelReady,
    ServerLive,
    ServerMetadata,
    ServerReady,
)

routes = blueprint("inference", "/v2")
routes.abp_responses = {"422": InferenceError, "default": InferenceError}

_BINARY = {"application/octet-stream": BINARY}
_INFER: dict[str, Any] = {
    "description": f"With binary tensors, the header `{HEADER_LENGTH}` gives the JSON's length.",
    "request_body": {"required": True, "content": described(routes, InferenceRequest) | _BINARY},
    "responses": {200: {"content": described(routes, InferenceResponse) | _BINARY}},
}


class Named(BaseModel):
    name: str = Field(description="A model id or an alias.")


class Versioned(Named):
    version: str = Field(description="The id of the model that the name must stand for.")


def _find(path: Named) -> Served:
    served = context().models.get(path.name)
    check_version(path.name, getattr(path, "version", None), served)
    return served


def _question(environ: WSGIEnvironment, name: str, version: str | None = None) -> Infer:
    return Infer(name, version, environ.get("HTTP_INFERENCE_HEADER_CONTENT_LENGTH"))


@routes.get("", responses={200: ServerMetadata})
def describe_server() -> Response:
    """Get the server's name, version and extensions"""
    extensions = ["binary_tensor_data"]
    return reply(ServerMetadata(name="epochal", version=version("epochal"), extensions=extensions))


@routes.get("/health/live", responses={200: ServerLive})
def check_server_live() -> Response:
    """Is the process alive?"""
    return reply(ServerLive())


@routes.get("/health/ready", responses={200: ServerReady})
def check_server_ready() -> Response:
    """Can models be loaded?"""
    monitoring.check_database(service())
    return reply(ServerReady())


@routes.get("/models/<name>", responses={200: ModelMetadata})
def describe_model(path: Named) -> Response:
    """Get a model's input and output tensors"""
    model_id, model, *_ = _find(path)
    metadata = {
        "name": path.name,
        "versions": [model_id],
        "platform": "epochal",
        "inputs": [tensor._asdict() for tensor in model.input_tensors],
        "outputs": [tensor._asdict() for tensor in model.output_tensors],
        "parameters": {"classes": orjson.dumps(model.classes)} if model.classes else {},
    }
    return reply(ModelMetadata.model_validate(metadata))


@routes.get("/models/<name>/ready", responses={200: ModelReady})
def check_model_ready(path: Named) -> Response:
    """Load a model, and say that it is ready"""
    _find(path)
    return reply(ModelReady(name=path.name))


@routes.post("/models/<name>/infer", **_INFER)
@express(_question)
def run_inference(path: Named) -> NoReturn:
    """Predict from tensors"""
    hand_over(_question(request.environ, **path.model_dump()))


@routes.get("/models/<name>/versions/<version>", responses={200: ModelMetadata})
def describe_version(path: Versioned) -> Response:
    """Get the tensors of one version of a model"""
    return describe_model(path)  # type: ignore[no-any-return]


@routes.get("/models/<name>/versions/<version>/ready", responses={200: ModelReady})
def check_version_ready(path: Versioned) -> Response:
    """Load one version of a model, and say that it is ready"""
    return check_model_ready(path)  # type: ignore[no-any-return]


@routes.post("/models/<name>/versions/<version>/infer", **_INFER)
@express(_question)
def run_version(path: Versioned) -> NoReturn:
    """Predict from tensors, if the name still stands for this version"""
    hand_over(_question(request.environ, **path.model_dump()))
