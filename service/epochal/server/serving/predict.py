"""One prediction request of /v1, from its body to its reply."""

import json
from codecs import BOM_UTF8
from collections.abc import Iterable
from functools import partial
from typing import Any, NamedTuple

from werkzeug.datastructures import MIMEAccept
from werkzeug.http import parse_accept_header

from epochal.data.protocols import Source
from epochal.data.sources import Pictures, TableBody
from epochal.errors import TooLarge
from epochal.limits import Limits
from epochal.model.decoding import Prediction
from epochal.pictures.files import in_memory
from epochal.server.serving.csv_output import to_csv
from epochal.server.serving.json_rows import JsonRows
from epochal.server.serving.model_cache import Served
from epochal.server.serving.reply import JSON, Asked, Reply, held, joined, to_json
from epochal.server.serving.results import result_columns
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
    content_type: str
    accept: str
    options: PredictionOptions

    def read(self, served: Served, body: bytes, limits: Limits, hurried: bool) -> Asked:
        """If `hurried`, what could take long is refused as too large."""
        model, coverage, explain = served.model, self.options.coverage, self.options.explain
        model.check_coverage(coverage)
        model.check_explain(explain)
        if explain and hurried:  # One row's reasons take hundreds of predictions.
            raise TooLarge
        inputs = model.encoding.read(self._rows(body, limits, hurried))
        if explain:
            cells = len(inputs.values) * len(model.explainer.columns)
            what = "Cells to explain in one request, and not in a scoring run"
            limits.check("max_explained_cells", cells, what, TooLarge)
        if _prefers_csv(self.accept):
            reply = partial(_csv_reply, served.id, inputs.warnings, self.options.verbatim, limits)
        else:
            reply = partial(_json_reply, served, inputs.warnings, limits)
        return Asked(inputs, reply, coverage, explain)

    def _rows(self, body: bytes, limits: Limits, hurried: bool) -> Source:
        media_type = self.content_type.partition(";")[0].strip().lower()
        if media_type in FILE_TYPES:
            return TableBody(body, limits, only_one_row=hurried)
        if media_type.startswith("image/"):
            if hurried:
                raise TooLarge
            return Pictures([in_memory(body)], limits, self.options.digit)
        # Whatever the type, so that a bare `curl -d` works.
        return JsonRows(
            body.removeprefix(BOM_UTF8), limits, labelled=media_type == "application/json"
        )


def _prefers_csv(accept: str) -> bool:
    if "csv" not in accept.lower():  # Parsing it is slow.
        return False
    offers = ["application/json", "text/csv", "text/csv; charset=utf-8"]
    return parse_accept_header(accept, MIMEAccept).best_match(offers) in offers[1:]


def _json_reply(
    served: Served, warnings: list[str], limits: Limits, parts: Iterable[Prediction]
) -> Reply:
    by_row = joined(map(Prediction.by_row, parts), limits)
    fields: dict[str, Any] = {"model_id": served.id, "predictions": by_row["predictions"]}
    if served.model.classes is not None:
        fields["classes"] = served.model.classes
    return Reply(to_json({**fields, **by_row, "warnings": warnings}, limits), JSON)


def _csv_reply(
    model_id: str, warnings: list[str], verbatim: bool, limits: Limits, parts: Iterable[Prediction]
) -> Reply:
    warnings = warnings[:20]
    while len(json.dumps(warnings)) > WARNINGS_HEADER_BYTES:
        warnings.pop()
    headers = {"Epochal-Model-Id": model_id, "Epochal-Warnings": json.dumps(warnings)}
    headers["Content-Type"] = "text/csv; charset=utf-8"
    texts = (
        to_csv(result_columns(part, "csv"), verbatim, header=number == 0)
        for number, part in enumerate(parts)
    )
    return Reply([held(texts, limits)], headers)
