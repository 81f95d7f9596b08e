"""/v1/models/{ref}/predict"""

from typing import NoReturn
from wsgiref.types import WSGIEnvironment

from flask import request

from epochal.server.api.express import express, hand_over
from epochal.server.api.routing import BINARY, Ref, blueprint, described
from epochal.server.serving.predict import Predict
from epochal.specs.predictions import PredictionOptions, PredictionRows
from epochal.specs.resources import Predictions

routes = blueprint("predictions", "/v1/models")

DEFAULTS = PredictionOptions()

_TEXT = {"schema": {"type": "string"}}
_FILES = {"text/csv": _TEXT, "image/png": BINARY, "image/jpeg": BINARY, "application/zip": BINARY}
_BODY = {"required": True, "content": described(routes, PredictionRows) | _FILES}
_REPLY = {
    "content": described(routes, Predictions) | {"text/csv": _TEXT},
    "headers": {
        "Epochal-Model-Id": {"description": "With CSV: the model that answered."} | _TEXT,
        "Epochal-Warnings": {"description": "With CSV: the first warnings, as JSON."} | _TEXT,
    },
}


def _question(environ: WSGIEnvironment, ref: str, query: PredictionOptions = DEFAULTS) -> Predict:
    content_type, accept = environ.get("CONTENT_TYPE", ""), environ.get("HTTP_ACCEPT", "")
    return Predict(ref, content_type, accept, query)


@routes.post("/<ref>/predict", request_body=_BODY, responses={200: _REPLY})
@express(_question, PredictionOptions)
def predict(path: Ref, query: PredictionOptions) -> NoReturn:
    """Predict from raw rows, as JSON or CSV, from a picture, or from a zip of pictures

    The reply is CSV if `Accept` prefers `text/csv`.
    """
    hand_over(_question(request.environ, path.ref, query))
