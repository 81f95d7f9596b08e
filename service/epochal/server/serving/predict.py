"""One prediction request of /v1, from its body to its reply."""

import io
import json
from codecs import BOM_UTF8
from collections.abc import Iterable
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

from werkzeug.datastructures import MIMEAccept
from werkzeug.http import parse_accept_header

from epochal.data.protocols import Encoding, Inputs, Source
from epochal.data.sources import Pictures, TableBody
from epochal.errors import Invalid, TooLarge
from epochal.limits import Limits
from epochal.model.decoding import Prediction
from epochal.pictures.archives import archived_files
from epochal.pictures.files import in_memory, is_litter, sort_out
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
ARCHIVE_TYPES = (
    *("application/zip", "application/x-zip-compressed"),
    *("application/x-tar", "application/gzip"),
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
        if self._media_type in ARCHIVE_TYPES:
            inputs, files = self._read_archive(model.encoding, body, limits, hurried)
        else:
            inputs, files = model.encoding.read(self._rows(body, limits, hurried)), None
        if explain:
            cells = len(inputs.values) * len(model.explainer.columns)
            what = "Cells to explain in one request, and not in a scoring run"
            limits.check("max_explained_cells", cells, what, TooLarge)
        if _prefers_csv(self.accept):
            reply = partial(
                _csv_reply, served.id, files, inputs.warnings, self.options.verbatim, limits
            )
        else:
            reply = partial(_json_reply, served, files, inputs.warnings, limits)
        return Asked(inputs, reply, coverage, explain)

    @property
    def _media_type(self) -> str:
        return self.content_type.partition(";")[0].strip().lower()

    def _read_archive(
        self, encoding: Encoding, body: bytes, limits: Limits, hurried: bool
    ) -> tuple[Inputs, list[str]]:
        """With the names of the pictures that could be read."""
        if hurried:
            raise TooLarge

        def check(size: int) -> None:
            limits.check("max_body_bytes", size, "Bytes after decompression", TooLarge)

        with archived_files(io.BytesIO(body), check) as files:
            found, warnings = sort_out(it for it in files if not is_litter(it.name))
            if not found:
                raise Invalid("The body is not a zip or tar archive of pictures.")
            limits.check("max_request_rows", len(found), "Pictures", TooLarge)
            check(len(found) * encoding.width)
            pictures = Pictures(found, limits, self.options.digit, skip=True)
            inputs = encoding.read(pictures)
        return inputs._replace(warnings=[*inputs.warnings, *warnings]), pictures.names

    def _rows(self, body: bytes, limits: Limits, hurried: bool) -> Source:
        media_type = self._media_type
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
    served: Served,
    files: list[str] | None,
    warnings: list[str],
    limits: Limits,
    parts: Iterable[Prediction],
) -> Reply:
    by_row = joined(map(Prediction.by_row, parts), limits)
    fields: dict[str, Any] = {"model_id": served.id, "predictions": by_row["predictions"]}
    known = {"files": files, "classes": served.model.classes, "class_names": served.class_names}
    fields |= {name: value for name, value in known.items() if value is not None}
    return Reply(to_json({**fields, **by_row, "warnings": warnings}, limits), JSON)


def _csv_reply(
    model_id: str,
    files: list[str] | None,
    warnings: list[str],
    verbatim: bool,
    limits: Limits,
    parts: Iterable[Prediction],
) -> Reply:
    warnings = warnings[:20]
    while len(json.dumps(warnings)) > WARNINGS_HEADER_BYTES:
        warnings.pop()
    headers = {"Epochal-Model-Id": model_id, "Epochal-Warnings": json.dumps(warnings)}
    headers["Content-Type"] = "text/csv; charset=utf-8"
    names = iter(files or ())

    def columns(part: Prediction) -> dict[str, Any]:
        first = {"file": list(islice(names, len(part.predictions)))} if files else {}
        return first | result_columns(part, "csv")

    texts = (
        to_csv(columns(part), verbatim, header=not number) for number, part in enumerate(parts)
    )
    return Reply([held(texts, limits)], headers)
