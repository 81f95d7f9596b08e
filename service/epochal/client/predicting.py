"""Predictions: in requests where that is quickest, and otherwise in a scoring run."""

import json
import os
import re
from collections.abc import Sequence
from contextlib import ExitStack, nullcontext, suppress
from tempfile import TemporaryFile
from typing import IO, Any

from epochal.client import polling, transfers
from epochal.client.connection import Connection, route
from epochal.client.display import activity
from epochal.client.folders import picture_set, pictures_to_score
from epochal.client.payloads import batches, encode
from epochal.client.picture_batches import PictureRun
from epochal.client.replies import Json
from epochal.client.results import TITLES, polars_frame
from epochal.errors import Conflict, EpochalError, Invalid, TooLarge

_LISTS = {"predictions", "probabilities", "lower", "upper", "sets", "reasons", "files", "warnings"}


def extras_of(coverage: float | None, explain: int | None) -> Json:
    """Those that were asked for, as a query's or a scoring run's fields."""
    asked = {"coverage": coverage, "explain": explain}
    return {name: value for name, value in asked.items() if value is not None}


def predict(
    connection: Connection, ref: str, data: Any, extras: Json, digit: bool | None, read: Json
) -> Json:
    if isinstance(data, list | tuple) and data and all(map(transfers.is_file, data)):
        replies = []
        for one in data:
            replies.append(predict(connection, ref, one, extras, digit, read))
            ref = replies[0]["model_id"]
        return _merge(replies)
    with picture_set(data) as files:
        if files is not None:
            _refuse_for_pictures(read)
            run = PictureRun(connection, ref, extras | {"digit": digit}, None)
            return _merge(list(run.replies(files))) | {"warnings": run.warnings}
    if not transfers.is_file(data):
        return _predict_rows(connection, ref, data, extras)
    with transfers.as_file(data) as file:
        if not read and (media_type := transfers.request_type(file)):
            path, headers = route("models", ref, "predict"), {"Content-Type": media_type}
            try:
                query = extras | {"digit": digit}
                return _parse(
                    connection.send("POST", path, file, query=query, headers=headers).data
                )
            except TooLarge:
                if media_type != "text/csv":
                    raise
                file.seek(0)
        return _predict_by_scoring(connection, ref, file, extras, read)


def score(
    connection: Connection,
    ref: str,
    data: Any,
    path: transfers.Destination,
    *,
    keep: Sequence[str] = (),
    coverage: float | None = None,
    explain: int | None = None,
    verbatim: bool = False,
    digit: bool | None = None,
    progress: bool | None = None,
    **read: Any,
) -> list[str]:
    """See `Client.score`."""
    keep = [keep] if isinstance(keep, str) else keep
    options = extras_of(coverage, explain) | {"verbatim": verbatim}
    with ExitStack() as opened:
        format = "csv"
        if isinstance(path, str | os.PathLike):
            format = "parquet" if os.fspath(path).lower().endswith((".parquet", ".pq")) else "csv"
            path = opened.enter_context(transfers.saving(path))
        if (files := opened.enter_context(pictures_to_score(data))) is None:
            if isinstance(data, list | tuple) and data and all(map(transfers.is_file, data)):
                for one in data:
                    with transfers.as_file(one):  # A missing file is named.
                        pass
                raise Invalid("Give one table at a time, or only pictures and folders.")
            return _score(connection, ref, data, path, format, options, read, keep, progress)
        _refuse_for_pictures(read | ({"keep": keep} if keep else {}))
        run = PictureRun(connection, ref, options | {"digit": digit}, progress)
        if format == "csv":
            run.write_csv(files, path)
        else:
            polars_frame(_merge(list(run.replies(files)))).write_parquet(path)
        return run.warnings


def _refuse_for_pictures(options: Json) -> None:
    if options:
        raise Invalid("it applies to tables. A model reads pictures by its own rule.", min(options))


def _score(
    connection: Connection,
    ref: str,
    data: Any,
    into: IO[bytes],
    format: str,
    options: Json,
    read: Json,
    keep: Sequence[str] = (),
    show: bool | None = None,
) -> list[str]:
    """The `options` are those that requests and scoring runs share."""
    with transfers.as_file(data) as file:
        if format == "csv" and not (keep or read) and transfers.request_type(file) == "text/csv":
            with suppress(TooLarge):
                return _score_in_one_request(connection, ref, file, into, options)
            file.seek(0)
        model = connection.get(route("models", ref))
        with nullcontext() if show is False else activity("Uploading the rows"):
            dataset = _upload(connection, file, read, model["inputs"].get("options", {}))
    # The rows and the run leave the server again, whatever happens.
    with ExitStack() as cleanup:
        cleanup.callback(_remove, connection, route("datasets", dataset["id"]))
        spec = {"model": model["id"], "dataset": dataset["id"], "keep": list(keep)}
        body = encode(spec | options | {"format": format})
        path = route("scorings", connection.create(route("scorings"), body)["id"])
        cleanup.callback(_remove, connection, path)
        scoring = polling.wait(connection, path, polling.plain_state, show=show)
        polling.check_success(scoring)
        connection.send("GET", f"{path}/result", into=into)
    return list(scoring["warnings"])


def _upload(connection: Connection, file: IO[bytes], read: Json, trained: Json) -> Json:
    """As the file shows itself to be, and failing that as the training file was."""
    name = f"scoring-{os.urandom(8).hex()}"
    try:
        return transfers.upload(connection, file, None, name, read)
    except Invalid:
        if trained.keys() - read.keys():
            file.seek(0)
            with suppress(Invalid):
                return transfers.upload(connection, file, None, name, trained | read)
        raise


def _parse(reply: bytes) -> Json:
    import msgspec  # Many probabilities are worth its import, which no other reply is.

    return dict(msgspec.json.decode(reply))


def _merge(replies: list[Json]) -> Json:
    lists = _LISTS.intersection(*replies)
    return replies[0] | {name: [x for reply in replies for x in reply[name]] for name in lists}


def _predict_rows(connection: Connection, ref: str, rows: Any, extras: Json) -> Json:
    replies = []
    for start, body, media_type in batches(rows, "explain" in extras):
        where = f"Counting rows after the first {start:,}: " if start else ""
        try:
            path, headers = route("models", ref, "predict"), {"Content-Type": media_type}
            reply = _parse(connection.send("POST", path, body, query=extras, headers=headers).data)
        except Invalid as error:
            error.args = (f"{where}{error}",)
            raise
        replies.append(reply | {"warnings": [where + warning for warning in reply["warnings"]]})
        ref = reply["model_id"]  # The rest go to the same model, even if an alias moves.
    return _merge(replies)


def _predict_by_scoring(
    connection: Connection, ref: str, file: IO[bytes], extras: Json, read: Json
) -> Json:
    import polars as pl

    model = connection.get(route("models", ref))
    with TemporaryFile() as result:
        warnings = _score(connection, model["id"], file, result, "parquet", extras, read)
        result.seek(0)
        frame = pl.read_parquet(result)
    fields = {"model_id": model["id"], "predictions": frame["prediction"].to_list()}
    if model["classes"] is not None:
        probabilities = frame[:, 1 : 1 + len(model["classes"])].to_numpy().tolist()
        fields |= {"classes": model["classes"], "probabilities": probabilities}
    fields |= {name: frame[title].to_list() for name, title in TITLES.items() if title in frame}
    if "explain" in extras:
        numeric = {it["name"] for it in model["inputs"]["columns"] if it["type"] == "number"}
        fields["reasons"] = [
            [_reason(*row[at : at + 3], numeric=numeric) for at in range(0, len(row), 3)]
            for row in frame.select("^reason_.*$").iter_rows()
        ]
    return fields | {"warnings": warnings}


def _reason(column: str, text: str | None, effect: float, *, numeric: set[str]) -> Json:
    """As a request would give it. A file's column of values can only hold text."""
    is_number = column in numeric and re.fullmatch(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?", text or "")
    value = json.loads(text) if text and is_number else text
    return {"column": column, "value": value, "effect": effect}


def _score_in_one_request(
    connection: Connection, ref: str, file: IO[bytes], into: IO[bytes], query: Json
) -> list[str]:
    path = route("models", ref, "predict")
    headers = {"Content-Type": "text/csv", "Accept": "text/csv"}
    reply = connection.send("POST", path, file, query=query, headers=headers, into=into)
    return list(json.loads(reply.headers["Epochal-Warnings"]))


def _remove(connection: Connection, path: str) -> None:
    with suppress(EpochalError):  # What is left behind matters less than the result or its error.
        try:
            connection.delete(path)
        except Conflict:
            connection.act(path, "cancel")
            connection.delete(path)
