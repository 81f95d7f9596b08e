"""/v1/models/{ref}/predict"""

import json
from wsgiref.types import WSGIEnvironment

import orjson
from flask import request
from werkzeug.datastructures import MIMEAccept
from werkzeug.http import parse_accept_header

from epochal.data.arrays.encoding import ArrayEncoding
from epochal.data.sources import Csv, Picture
from epochal.errors import Invalid, Malformed, TooLarge
from epochal.limits import Limits
from epochal.model.decoding import Prediction
from epochal.model.trained import Model
from epochal.server.api.bodies import read_body
from epochal.server.api.context import LARGE_BODY_BYTES, Context, context
from epochal.server.api.documents import (
    ARRAYS,
    large_number_rows,
    number_rows,
    parse_document,
    plain,
    refusing_deep_nesting,
)
from epochal.server.api.routing import BINARY, Answer, Ref, blueprint, described
from epochal.specs.predictions import PredictionOptions, PredictionRows
from epochal.specs.resources import Predictions

routes = blueprint("predictions", "/v1/models")

# Browsers on Windows give a .csv file Excel's type.
CSV_TYPES = ("text/csv", "text/tab-separated-values", "application/csv", "application/vnd.ms-excel")
# Proxies refuse replies whose headers pass 4 KB.
WARNINGS_HEADER_BYTES = 3000
DEFAULTS = PredictionOptions()

_TEXT = {"schema": {"type": "string"}}
_FILES = {"text/csv": _TEXT, "image/png": BINARY, "image/jpeg": BINARY}
_BODY = {"required": True, "content": described(routes, PredictionRows) | _FILES}
_REPLY = {
    "content": described(routes, Predictions) | {"text/csv": _TEXT},
    "headers": {
        "Epochal-Model-Id": {"description": "With CSV: the model that answered."} | _TEXT,
        "Epochal-Warnings": {"description": "With CSV: the first warnings, as JSON."} | _TEXT,
    },
}


@routes.post("/<ref>/predict", request_body=_BODY, responses={200: _REPLY})
def predict(path: Ref, query: PredictionOptions) -> Answer:
    """Predict from raw rows, as JSON or CSV, or from a picture

    The reply is CSV if `Accept` prefers `text/csv`.
    """
    return answer(context(), request.environ, path.ref, query)


def answer(
    context: Context, environ: WSGIEnvironment, ref: str, query: PredictionOptions = DEFAULTS
) -> Answer:
    limits = context.service.settings
    body, served = read_body(environ, limits), context.models.get(ref)
    media_type = environ.get("CONTENT_TYPE", "").partition(";")[0].strip().lower()
    with context.turn(body):
        if media_type in CSV_TYPES:
            prediction = served.model.predict_from(Csv(body, limits))
        elif media_type.startswith("image/"):
            prediction = served.model.predict_from(Picture(body, limits, query.digit))
        else:  # Whatever the type, so that a bare `curl -d` works.
            prediction = _predict_json(body, media_type, served.model, limits)
    if _prefers_csv(environ.get("HTTP_ACCEPT", "")):
        return _csv_reply(served.id, prediction, query.verbatim)
    return _json_reply(served.id, prediction)


def _predict_json(body: bytes, media_type: str, model: Model, limits: Limits) -> Prediction:
    shape = model.encoding.shape if isinstance(model.encoding, ArrayEncoding) else None
    is_large = len(body) > LARGE_BODY_BYTES
    if shape and is_large and (numbers := large_number_rows(body, shape, limits)) is not None:
        return model.predict(numbers)
    try:
        document = parse_document(body)
    except Malformed as error:
        if media_type == "application/json":
            raise
        hint = "To send a file, make it the whole body, as text/csv, image/png or image/jpeg."
        raise Malformed(f"{error} {hint}") from None
    rows = document.pop("inputs", None)
    if not isinstance(rows, ARRAYS):
        raise Invalid('send {"inputs": [row, ...]}, with a list even for one row.', "inputs")
    if document:
        raise Invalid("unknown field. The body holds `inputs` alone.", next(iter(document))[:200])
    limits.check("max_request_rows", len(rows), "Rows", TooLarge)
    if shape and (numbers := number_rows(rows, shape)) is not None:
        return model.predict(numbers)
    with refusing_deep_nesting():
        return model.predict([plain(row) for row in rows])


def _prefers_csv(accept: str) -> bool:
    if "csv" not in accept.lower():  # Parsing it is slow.
        return False
    offers = ["application/json", "text/csv", "text/csv; charset=utf-8"]
    return parse_accept_header(accept, MIMEAccept).best_match(offers) in offers[1:]


def _json_reply(model_id: str, prediction: Prediction) -> Answer:
    fields: dict[str, object] = {"model_id": model_id, "predictions": prediction.predictions}
    if prediction.classes is not None:
        fields |= {"classes": prediction.classes, "probabilities": prediction.probabilities}
    fields["warnings"] = prediction.warnings
    content = orjson.dumps(fields, option=orjson.OPT_SERIALIZE_NUMPY)
    return Answer(content, {"Content-Type": "application/json"})


def _csv_reply(model_id: str, prediction: Prediction, verbatim: bool) -> Answer:
    # These load Polars.
    from epochal.server.serving.csv_output import to_csv
    from epochal.server.serving.results import results_frame

    warnings = prediction.warnings[:20]
    while len(json.dumps(warnings)) > WARNINGS_HEADER_BYTES:
        warnings.pop()
    headers = {"Epochal-Model-Id": model_id, "Epochal-Warnings": json.dumps(warnings)}
    headers["Content-Type"] = "text/csv; charset=utf-8"
    return Answer(to_csv(results_frame(prediction), verbatim), headers)
