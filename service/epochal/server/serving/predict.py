"""One prediction request of /v1, from its body to its reply."""

import json
from codecs import BOM_UTF8
from typing import Any, NamedTuple

from werkzeug.datastructures import MIMEAccept
from werkzeug.http import parse_accept_header

from epochal.data.protocols import Source
from epochal.data.sources import Picture, table_file
from epochal.limits import Limits
from epochal.model.decoding import Prediction
from epochal.server.serving.counters import counted_prediction
from epochal.server.serving.json_rows import JsonRows
from epochal.server.serving.json_text import to_json
from epochal.server.serving.model_cache import Served
from epochal.server.serving.reply import Reply
from epochal.specs.predictions import PredictionOptions

# Browsers on Windows give a .csv file Excel's type.
FILE_TYPES = (
    *("text/csv", "text/tab-separated-values", "application/csv", "application/vnd.ms-excel"),
    "application/vnd.apache.parquet",
)
# Proxies refuse replies whose headers pass 4 KB.
WARNINGS_HEADER_BYTES = 3000


class Predict(NamedTuple):
    ref: str
    body: bytes
    content_type: str
    accept: str
    options: PredictionOptions

    def answer(self, served: Served, limits: Limits) -> Reply:
        prediction = counted_prediction(served, self.ref, self._rows(limits))
        if _prefers_csv(self.accept):
            return _csv_reply(served.id, prediction, self.options.verbatim)
        return _json_reply(served.id, prediction)

    def _rows(self, limits: Limits) -> Source:
        media_type = self.content_type.partition(";")[0].strip().lower()
        if media_type in FILE_TYPES:
            return table_file(self.body, limits)
        if media_type.startswith("image/"):
            return Picture(self.body, limits, self.options.digit)
        # Whatever the type, so that a bare `curl -d` works.
        return JsonRows(
            self.body.removeprefix(BOM_UTF8), limits, labelled=media_type == "application/json"
        )


def _prefers_csv(accept: str) -> bool:
    if "csv" not in accept.lower():  # Parsing it is slow.
        return False
    offers = ["application/json", "text/csv", "text/csv; charset=utf-8"]
    return parse_accept_header(accept, MIMEAccept).best_match(offers) in offers[1:]


def _json_reply(model_id: str, prediction: Prediction) -> Reply:
    fields: dict[str, Any] = {"model_id": model_id, "predictions": prediction.predictions}
    if prediction.classes is not None:
        fields |= {"classes": prediction.classes, "probabilities": prediction.probabilities}
    fields["warnings"] = prediction.warnings
    return Reply(to_json(fields), {"Content-Type": "application/json"})


def _csv_reply(model_id: str, prediction: Prediction, verbatim: bool) -> Reply:
    # These load Polars.
    from epochal.server.serving.csv_output import to_csv
    from epochal.server.serving.results import results_frame

    warnings = prediction.warnings[:20]
    while len(json.dumps(warnings)) > WARNINGS_HEADER_BYTES:
        warnings.pop()
    headers = {"Epochal-Model-Id": model_id, "Epochal-Warnings": json.dumps(warnings)}
    headers["Content-Type"] = "text/csv; charset=utf-8"
    return Reply(to_csv(results_frame(prediction), verbatim), headers)
