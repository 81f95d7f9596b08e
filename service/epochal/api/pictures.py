"""/v1/models/{ref}/boundary.png and /misclassified.png"""

from flask import Response

from epochal.api.context import context, service
from epochal.api.routing import BINARY, Ref, blueprint
from epochal.operations import pictures
from epochal.specs.queries import Query

routes = blueprint("pictures", "/v1/models")

_PNG = {"description": "The picture", "content": {"image/png": BINARY}}


class Look(Query):
    theme: pictures.Theme = "light"


@routes.get("/<ref>/boundary.png", responses={200: _PNG})
def draw_boundary(path: Ref, query: Look) -> Response:
    """Draw a two-input model's decision boundary, with its 5%, 50% and 95% contours"""
    png = pictures.boundary(service(), context().models, path.ref, query.theme)
    return Response(png, mimetype="image/png")


@routes.get("/<ref>/misclassified.png", responses={200: _PNG})
def draw_misclassified(path: Ref, query: Look) -> Response:
    """Draw the images that a model got wrong, most confident first"""
    return Response(pictures.misclassified(service(), path.ref, query.theme), mimetype="image/png")
