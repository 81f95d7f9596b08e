"""A body of the form {"inputs": [row, ...]}, as a source of rows."""

import math
from contextlib import suppress
from typing import Any, Generic, NamedTuple, TypeVar

from msgspec import Raw, Struct
from msgspec.json import Decoder

from epochal.data.protocols import ArraySchema, Columns, TableSchema
from epochal.data.sources import Values
from epochal.errors import Invalid, Malformed, TooLarge
from epochal.limits import Limits
from epochal.server.serving.json_numbers import read_numbers
from epochal.server.serving.json_text import parse_json, parse_request, skim

LARGE_BODY_BYTES = 4_000_000

Rows = TypeVar("Rows")


class _Body(Struct, Generic[Rows], forbid_unknown_fields=True):
    inputs: Rows


_ALL_ROWS = Decoder(_Body[Raw])
_EACH_ROW = Decoder(_Body[list[Raw]])


class JsonRows(NamedTuple):
    body: bytes
    limits: Limits
    labelled: bool
    """Whether its Content-Type says that it is JSON."""

    def columns(self, schema: TableSchema) -> tuple[Columns, list[str]]:
        return self._values().columns(schema)

    def numbers(self, schema: ArraySchema) -> tuple[Any, list[str]]:
        skimmed = skim(self.body, _ALL_ROWS)
        if skimmed is None or (numbers := read_numbers(skimmed.inputs)) is None:
            return self._values().numbers(schema)
        self._check_count(numbers)
        shape = numbers.shape
        if shape[-1] == 1 and shape[1:-1] in ((math.prod(schema.shape),), tuple(schema.shape)):
            return numbers[..., 0], []  # A grey image may come with an axis for its one channel.
        return numbers, []

    def _values(self) -> Values:
        if len(self.body) > LARGE_BODY_BYTES and (skimmed := skim(self.body, _EACH_ROW)):
            self._check_count(skimmed.inputs)
            # One row at a time, so that other requests are served in between.
            with suppress(Malformed):  # Below, the fault is found at its place in the body.
                return Values([parse_json(bytes(row)) for row in skimmed.inputs])
        fields = self._parse()
        if not isinstance(rows := fields.pop("inputs", None), list):
            raise Invalid('send {"inputs": [row, ...]}, with a list even for one row.', "inputs")
        if fields:
            raise Invalid("unknown field. The body holds `inputs` alone.", next(iter(fields))[:200])
        self._check_count(rows)
        return Values(rows)

    def _parse(self) -> dict[str, Any]:
        try:
            return parse_request(self.body)
        except Malformed as error:
            if self.labelled:
                raise
            hint = "To send a file, make it the whole body, as text/csv, image/png or image/jpeg."
            raise Malformed(f"{error} {hint}") from None

    def _check_count(self, rows: Any) -> None:
        self.limits.check("max_request_rows", len(rows), "Rows", TooLarge)
