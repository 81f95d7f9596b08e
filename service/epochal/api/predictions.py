"""/v1/models/{ref}/predict"""

import orjson
from flask import Response, request

from epochal.api.bodies import parse_json, read_body
from epochal.api.context import context, service
from epochal.api.routing import BINARY, Ref, blueprint
from epochal.errors import Invalid
from epochal.specs.queries import Query
from epochal.specs.resources import Predictions

routes = blueprint("predictions", "/v1/models")

_ROWS = {
    "type": "object",
    "properties": {"inputs": {"type": "array", "items": {}}},
    "required": ["inputs"],
}
_BODY = {"required": True, "content": {"application/json": {"schema": _ROWS}, "text/csv": BINARY}}


class CsvOptions(Query):
    verbatim: bool = False
    """In a CSV reply, leave text that a spreadsheet would run as a formula as it is."""


@routes.post("/<ref>/predict", request_body=_BODY, responses={200: Predictions})
def predict(path: Ref, query: CsvOptions) -> Response:
    """Predict from raw rows"""
    model_id, model = context().models.get(path.ref)
    limits, body = service().settings, read_body()
    if request.mimetype == "text/csv":
        prediction = model.predict_csv(body, limits)
    else:
        parsed = parse_json(body)
        if not isinstance(parsed, dict) or not isinstance(rows := parsed.get("inputs"), list):
            raise Invalid('send {"inputs": [row, ...]}.', "inputs")
        limits.check("max_request_rows", len(rows), "Rows")
        prediction = model.predict(rows)
    fields: dict[str, object] = {
        "model_id": model_id,
        "predictions": prediction.predictions,
        "warnings": prediction.warnings,
    }
    if prediction.classes is not None:
        fields |= {"classes": prediction.classes, "probabilities": prediction.probabilities}
    content = orjson.dumps(fields, option=orjson.OPT_SERIALIZE_NUMPY)
    return Response(content, mimetype="application/json")
