"""The values of /v2's tensors, from and to JSON or the binary tensor extension."""

import math
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from typing import Any, NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray

from epochal.data.protocols import ArraySchema, Columns, TableSchema
from epochal.data.signature import Tensor
from epochal.data.tables.reading.by_schema import Cells, LeftOut, read_columns
from epochal.data.tables.reading.names import match_present
from epochal.errors import Invalid, TooLarge
from epochal.limits import Limits
from epochal.server.serving.json_text import VALUE_BYTES, parse_json
from epochal.specs.open_inference import Datatype, InputTensor

DTYPES = {
    name: np.dtype(name.lower().replace("fp", "float")).newbyteorder("<")
    for name in get_args(Datatype)
    if name != "BYTES"
}


class Written(NamedTuple):
    """A tensor's `data`, if that is an array of numbers in JSON."""

    numbers: NDArray[np.floating]
    text: memoryview


class Input(NamedTuple):
    tensor: InputTensor
    content: memoryview | None
    """Its share of the body's binary part."""
    data: Any

    def numbers(self) -> NDArray[Any]:
        """The values, flat. A null is NaN."""
        if self.content is not None and self.tensor.datatype != "BYTES":
            return self._binary_numbers(self.content)
        if isinstance(data := self.data, Written):
            self._check_count(data.numbers.size)
            return data.numbers.ravel()
        cells = self.cells()
        with suppress(TypeError, ValueError, OverflowError):
            if (numbers := np.array(cells, np.float64)).ndim == 1:
                return numbers
        raise self.invalid("holds something other than numbers")

    def cells(self) -> list[Any]:
        """The values, flat, as Python's own."""
        if self.content is None:
            data = self.data
            cells: list[Any] = parse_json(bytes(data.text)) if isinstance(data, Written) else data
            if not isinstance(cells, list):
                raise self.invalid("needs a list as its `data`, or a `binary_data_size`")
            while cells and all(isinstance(cell, list) for cell in cells):
                cells = list(chain.from_iterable(cells))
        elif self.tensor.datatype == "BYTES":
            cells = list(self._strings(self.content))
        else:
            cells = self._binary_numbers(self.content).tolist()
        self._check_count(len(cells))
        return cells

    def invalid(self, problem: str) -> Invalid:
        return Invalid(f"The input {self.tensor.name!r:.200} {problem}.")

    def _binary_numbers(self, content: memoryview) -> NDArray[Any]:
        dtype = DTYPES[self.tensor.datatype]
        if len(content) != (size := math.prod(self.tensor.shape) * dtype.itemsize):
            raise self.invalid(f"has {len(content)} bytes, but its shape and datatype take {size}")
        # After JSON of any length these are seldom aligned, which slows each pass over them.
        return np.frombuffer(content, dtype).copy()

    def _strings(self, content: memoryview) -> Iterator[str]:
        end = 0
        for _ in range(math.prod(self.tensor.shape)):
            start = end + 4
            end = start + int.from_bytes(content[end:start], "little")
            if end > len(content):
                raise self.invalid("ends before its last string does")
            try:
                yield str(content[start:end], "utf-8")
            except UnicodeDecodeError:
                raise self.invalid("holds text that is not UTF-8") from None
        if end < len(content):
            raise self.invalid(f"holds more strings than its shape, {self.tensor.shape}")

    def _check_count(self, count: int) -> None:
        if count != math.prod(self.tensor.shape):
            raise self.invalid(f"has {count} values, which don't fill {self.tensor.shape}")


class Tensors(NamedTuple):
    """A request's inputs, as a source of rows."""

    inputs: dict[str, Input]
    signature: list[Tensor]
    limits: Limits

    def numbers(self, schema: ArraySchema) -> tuple[Any, list[str]]:
        if len(self.inputs) != 1:  # Its name is free, as clients such as MLServer's make one up.
            count = len(self.inputs)
            raise Invalid(f"this model takes one tensor, 'input', not {count}.", "inputs")
        (given,) = self.inputs.values()
        shape, width = given.tensor.shape, math.prod(schema.shape)
        if shape[1:] not in ([width], list(schema.shape)):
            raise given.invalid(f"has shape {shape}, but the model takes [rows, {width}]")
        rows = self._row_count(given)
        if given.tensor.datatype != "UINT8":  # The others are widened.
            self._check_values(rows * width, 2)
        return given.numbers().reshape(rows, -1), []

    def columns(self, schema: TableSchema) -> tuple[Columns, list[str]]:
        inputs = self.inputs
        # A tensor that had to be renamed may still come under its column's name.
        pairs = zip(self.signature, schema.wanted, strict=True)
        names = [column.name if column.name in inputs else tensor.name for tensor, column in pairs]
        texts = schema.optional
        optional = [name for name, it in zip(names, schema.wanted, strict=True) if it.name in texts]
        found = match_present(names, optional, inputs, schema.names, "The request")
        rows = self._row_count(inputs[next(iter(found.values()))])
        count = sum(math.prod(given.tensor.shape) for given in inputs.values())
        self._check_values(count, VALUE_BYTES)
        cells: list[Cells] = []
        for name, column in zip(names, schema.wanted, strict=True):
            if name not in found:
                cells.append(LeftOut([None] * rows))
                continue
            given = inputs[found[name]]
            if (shape := given.tensor.shape) not in ([rows], [rows, 1]):
                raise given.invalid(f"has shape {shape}, not [{rows}]: one value a row")
            if column.type in ("number", "date") and given.tensor.datatype != "BYTES":
                numbers = given.numbers().astype(np.float64)
                cells.append(numbers.tolist() if np.isinf(numbers).any() else numbers)
            else:
                cells.append(given.cells())
        others = (given.cells() for given in inputs.values() if given.tensor.datatype == "BYTES")
        return read_columns(cells, schema.wanted, others)[:2]

    def _check_values(self, count: int, bytes_each: int) -> None:
        what = f"Bytes of the tensors' values, at {bytes_each} each"
        self.limits.check("max_body_bytes", count * bytes_each, what, TooLarge)

    def _row_count(self, given: Input) -> int:
        rows = given.tensor.shape[0]
        self.limits.check("max_request_rows", rows, "Rows", TooLarge)
        if not rows:
            raise given.invalid("has no rows. Give at least one")
        return rows


def inputs_by_name(
    tensors: list[InputTensor], binary: memoryview, lifted: dict[str, Written]
) -> dict[str, Input]:
    """Hand each tensor its share of the binary data, which follows their order, or its numbers."""
    inputs, start = {}, 0
    for tensor in tensors:
        content = None
        if tensor.parameters and (size := tensor.parameters.binary_data_size) is not None:
            content, start = binary[start : start + size], start + size
        given = Input(
            tensor,
            content,
            lifted.get(tensor.data) if isinstance(tensor.data, str) else tensor.data,
        )
        if tensor.name in inputs:
            raise given.invalid("is given twice")
        inputs[tensor.name] = given
    if start != len(binary):
        raise Invalid(
            f"The inputs' binary_data_size add up to {start} bytes, but {len(binary)} follow the "
            "JSON. Check them, and the header Inference-Header-Content-Length."
        )
    return inputs


def to_binary(values: Any, datatype: str) -> bytes:
    if datatype != "BYTES":
        return np.asarray(values, DTYPES[datatype]).tobytes()
    encoded = [text.encode() for text in values]
    return b"".join([len(item).to_bytes(4, "little") + item for item in encoded])
