"""A body of the form {"inputs": [row, ...]}, as a source of rows."""

import math
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from msgspec import DecodeError, Raw, Struct
from msgspec.json import Decoder

from epochal.data.protocols import ArraySchema, Columns, TableSchema
from epochal.data.sources import Values
from epochal.errors import Invalid, Malformed, TooLarge
from epochal.limits import MB, Limits
from epochal.server.serving.json_numbers import ROOM_FOR_A_BYTE, read_numbers
from epochal.server.serving.json_text import check_values, parse_json, parse_object

LARGE_BODY_BYTES = 2 * MB

_OPENING = re.compile(rb'[ \t\r\n]*\{[ \t\r\n]*"inputs"[ \t\r\n]*:[ \t\r\n]*')
_CLOSING = re.compile(rb"[ \t\r\n]*\}[ \t\r\n]*")
_BLANKS = bytes(byte if byte == ord("\n") else ord(" ") for byte in range(256))


class _Body(Struct, forbid_unknown_fields=True):
    inputs: list[Raw]


_EACH_ROW = Decoder(_Body)


class _Unparsed(Sequence[Any]):
    """Parses a row when it is asked for, so that few are held, and other threads get their turn."""

    def __init__(self, body: bytes) -> None:
        self._body, self._rows = body, _EACH_ROW.decode(body).inputs

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, row: Any) -> Any:
        try:
            return parse_json(bytes(self._rows[row]))
        except Malformed:
            # After as many blanks as came before it, the fault is at its place in the body.
            text = bytes(self._rows[row])
            return parse_json(self._body[: self._body.index(text)].translate(_BLANKS) + text)


class JsonRows(NamedTuple):
    body: bytes
    limits: Limits
    labelled: bool
    """Whether its Content-Type says that it is JSON."""

    def columns(self, schema: TableSchema) -> tuple[Columns, list[str]]:
        return self._values().columns(schema)

    def numbers(self, schema: ArraySchema) -> tuple[Any, list[str]]:
        opening = _OPENING.match(self.body)
        room = ROOM_FOR_A_BYTE * self.limits.max_body_bytes
        found = opening and read_numbers(self.body, room, opening.end())
        if not found or not _CLOSING.fullmatch(self.body, found.end):
            del found
            return self._values().numbers(schema)
        self._check_count(numbers := found.values)
        shape = numbers.shape
        if shape[-1] == 1 and shape[1:-1] in ((math.prod(schema.shape),), tuple(schema.shape)):
            return numbers[..., 0], []  # A grey image may come with an axis for its one channel.
        return numbers, []

    def _values(self) -> Values:
        check_values(self.body, self.limits)
        if len(self.body) > LARGE_BODY_BYTES:
            # `parse_json` takes more than this, and says more of what it refuses.
            with suppress(DecodeError, RecursionError):
                self._check_count(unparsed := _Unparsed(self.body))
                return Values(unparsed)
        fields = self._parse()
        if not isinstance(rows := fields.pop("inputs", None), list):
            raise Invalid('send {"inputs": [row, ...]}, with a list even for one row.', "inputs")
        if fields:
            raise Invalid("unknown field. The body holds `inputs` alone.", next(iter(fields))[:200])
        self._check_count(rows)
        return Values(rows)

    def _parse(self) -> dict[str, Any]:
        try:
            return parse_object(self.body)
        except Malformed as error:
            if self.labelled:
                raise
            hint = "To send a file, make it the whole body, as text/csv, image/png or image/jpeg."
            raise Malformed(f"{error} {hint}") from None

    def _check_count(self, rows: Any) -> None:
        self.limits.check("max_request_rows", len(rows), "Rows", TooLarge)
