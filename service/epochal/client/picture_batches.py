"""Predictions for many pictures, which travel as zips of a few megabytes."""

import csv
import io
import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import IO, TYPE_CHECKING
from zipfile import ZipFile, ZipInfo

from urllib3 import BaseHTTPResponse

from epochal.client.connection import Connection, route
from epochal.client.folders import counting, shrunk
from epochal.client.replies import Json
from epochal.errors import EpochalError, Forbidden, Invalid, TooLarge
from epochal.pictures.files import File, skipped, sort_out
from epochal.wording import listed

if TYPE_CHECKING:
    from epochal.pictures.decoding import Size

BATCH_BYTES = 8_000_000
BATCH_PICTURES = 500

Batch = list[tuple[str, bytes]]


class PictureRun:
    """All batches go to one model, even if an alias moves."""

    def __init__(self, connection: Connection, ref: str, query: Json, show: bool | None) -> None:
        self._connection, self._ref, self._query, self._show = connection, ref, query, show
        self.warnings: list[str] = []

    def replies(self, files: list[File]) -> Iterator[Json]:
        for reply in self._send_all(files, "application/json"):
            fields = json.loads(reply.data)
            self._ref = fields["model_id"]
            self.warnings += fields["warnings"]
            yield fields

    def write_csv(self, files: list[File], into: IO[bytes]) -> None:
        answered = set[str]()
        for number, reply in enumerate(self._send_all(files, "text/csv")):
            answered.update(
                row[0] for row in csv.reader(io.StringIO(reply.data.decode(), newline=""))
            )
            self._ref = reply.headers["Epochal-Model-Id"]
            self.warnings += json.loads(reply.headers["Epochal-Warnings"])
            into.write(_without_header(reply.data) if number else reply.data)
        # A reply's header has room for only so many warnings.
        lacking = [it for it in files if answered.isdisjoint((it.name, f"'{it.name}"))]
        said = " ".join(self.warnings)
        if unnamed := [it.name for it in sort_out(lacking)[0] if repr(it.name) not in said]:
            self.warnings.append(f"Also skipped as unreadable: {listed(unnamed, 200)}.")

    def _send_all(self, files: list[File], accept: str) -> Iterator[BaseHTTPResponse]:
        pictures, self.warnings = sort_out(files)
        answered = False
        with counting("predicting", len(pictures), self._show) as count:
            for batch in _batches(shrunk(pictures, self._size())):
                for reply in self._send(batch, accept):
                    answered = True
                    yield reply
                count(len(batch))
        if not answered:
            raise Invalid(" ".join(["There is no picture that can be read.", *self.warnings[:3]]))

    def _send(self, batch: Batch, accept: str) -> Iterator[BaseHTTPResponse]:
        with ZipFile(body := io.BytesIO(), "w") as archive:
            for name, content in batch:
                archive.writestr(ZipInfo(name), content)
        path = route("models", self._ref, "predict")
        headers = {"Content-Type": "application/zip", "Accept": accept}
        try:
            yield self._connection.send("POST", path, body, query=self._query, headers=headers)
        except EpochalError as error:
            if isinstance(error, Invalid) and error.field == "files":
                self.warnings.append(str(error).removeprefix("files: "))
            elif not isinstance(error, TooLarge):
                raise
            elif half := len(batch) // 2:
                yield from self._send(batch[:half], accept)
                yield from self._send(batch[half:], accept)
            else:
                self.warnings += skipped([(batch[0][0], error)])

    def _size(self) -> "Size | None":
        """The model's, if shrinking here changes no pixel. The predict-only key can't ask."""
        from epochal.pictures.decoding import Size

        with suppress(Forbidden):
            model = self._connection.get(route("models", self._ref))
            self._ref, inputs = model["id"], model["inputs"]
            is_plain = inputs.get("resize") == "stretch" and not self._query.get("digit")
            if is_plain and inputs["shape"][2:] != [4]:
                return Size(inputs["shape"][1], inputs["shape"][0])
        return None


def _batches(bodies: Iterable[tuple[str, bytes]]) -> Iterator[Batch]:
    batch, size, names = Batch(), 0, set[str]()
    for name, body in bodies:
        is_full = len(batch) == BATCH_PICTURES or size + len(body) > BATCH_BYTES
        if batch and (is_full or name in names):
            yield batch
            batch, size, names = [], 0, set()
        batch.append((name, body))
        names.add(name)
        size += len(body)
    if batch:
        yield batch


def _without_header(table: bytes) -> bytes:
    """A label in the header may hold a line break, inside quotes."""
    end = table.index(b"\n")
    while table.count(b'"', 0, end) % 2:
        end = table.index(b"\n", end + 1)
    return table[end + 1 :]
