"""/v1/models/{ref}/boundary.png and /misclassified.png"""

from flask import Response

from epochal.server.api.context import context, service
from epochal.server.api.routing import BINARY, Ref, blueprint
from epochal.server.operations import plots
from epochal.specs.queries import Query

routes = blueprint("pictures", "/v1/models")

_PNG = {"description": "The picture", "content": {"image/png": BINARY}}


class Look(Query):
    theme: plots.Theme = "light"


@routes.get("/<ref>/boundary.png", responses={200: _PNG})
def draw_boundary(path: Ref, query: Look) -> Response:
    """Draw a two-input model's decision boundary, with its 5%, 50% and 95% contours"""
    return _picture(plots.boundary, path, query)


@routes.get("/<ref>/misclassified.png", responses={200: _PNG})
def draw_misclassified(path: Ref, query: Look) -> Response:
    """Draw the images that a model got wrong, most confident first"""
    return _picture(plots.misclassified, path, query)


def _picture(plot: plots.Plot, path: Ref, query: Look) -> Response:
    png = plots.draw(service(), context().models.get(path.ref), plot, query.theme)
    return Response(png, mimetype="image/png")
