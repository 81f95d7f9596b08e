"""/v1/models"""

from typing import Literal

from flask import Response

from epochal.server.api.context import context, service
from epochal.server.api.deferrals import alone
from epochal.server.api.routing import BINARY, Ref, blueprint, download, no_content, reply
from epochal.server.operations import models
from epochal.server.serving.spool import Spool
from epochal.specs.predictions import PredictionRows
from epochal.specs.queries import ModelFilter, Query
from epochal.specs.resources import Extras, Insight, Page, StoredModel

routes = blueprint("models", "/v1/models")


class Export(Query):
    format: Literal["safetensors", "onnx"] = "safetensors"


@routes.get("", responses={200: Page[StoredModel]})
def list_models(query: ModelFilter) -> Response:
    """List models, newest first"""
    return reply(models.list_models(service(), query))


@routes.get("/<ref>", responses={200: StoredModel})
def get_model(path: Ref) -> Response:
    """Get a model's description and scores"""
    return reply(models.get_model(service(), path.ref))


@routes.delete("/<ref>", responses={204: None})
def delete_model(path: Ref) -> Response:
    """Delete a model that has no alias and is not in use"""
    models.delete_model(service(), path.ref)
    return no_content()


@routes.get("/<ref>/insight", responses={200: Insight})
def get_insight(path: Ref) -> Response:
    """Get column importance, sample predictions and misclassified images"""
    return reply(models.get_insight(service(), path.ref))


@routes.get("/<ref>/example", responses={200: PredictionRows})
def get_example(path: Ref) -> Response:
    """Get a body that the model predicts from"""
    return reply(PredictionRows(inputs=[context().models.get(path.ref).model.encoding.example()]))


@routes.get("/<ref>/extras", responses={200: Extras})
def get_extras(path: Ref) -> Response:
    """Get the coverage levels and reasons that the model can add to a prediction"""
    return reply(models.extras_of(context().models.get(path.ref).model))


@routes.get("/<ref>/export", responses={200: {"content": {"application/octet-stream": BINARY}}})
@alone
def export_model(path: Ref, query: Export) -> Response:
    """Download a model with all that prediction needs"""
    if query.format == "safetensors":
        model_id, file = models.open_model_file(service(), path.ref)
        return download(*file, f"{model_id}.safetensors")
    from epochal.model.onnx.export import to_onnx  # Slow to import, and seldom needed.

    model_id, model, *_ = context().models.get(path.ref)
    exports = context().exports
    graph = exports[model_id] = exports.get(model_id) or Spool(service().settings, [to_onnx(model)])
    return download(graph.pieces(), len(graph), f"{model_id}.onnx")
