"""One inference request of /v2, from its body to its reply."""

import math
from typing import Any, NamedTuple
from wsgiref.types import WSGIEnvironment

import numpy as np
import orjson
from pydantic import ValidationError

from epochal.data.protocols import ArraySchema, Columns, TableSchema
from epochal.data.tables.reading.names import listed, match_names
from epochal.data.tables.reading.records import columns_from_rows
from epochal.data.tensors import Tensor
from epochal.errors import Invalid, Malformed, NotFound, TooLarge
from epochal.limits import Limits
from epochal.model.decoding import Prediction
from epochal.model.trained import Model
from epochal.server.api.bodies import read_body
from epochal.server.api.context import Context
from epochal.server.api.documents import (
    ARRAYS,
    OBJECTS,
    fields,
    parse_document,
    plain,
    refusing_deep_nesting,
)
from epochal.server.api.routing import Answer
from epochal.server.api.tensors import Input, inputs_by_name, to_binary
from epochal.server.serving.model_cache import Served
from epochal.specs.open_inference import InferenceRequest
from epochal.specs.validation import as_invalid

HEADER_LENGTH = "Inference-Header-Content-Length"


def find_model(context: Context, name: str, version: str | None) -> Served:
    served = context.models.get(name)
    if version not in (None, served.id):
        raise NotFound(f"The version of {name!r} is {served.id}. Ask for that, or for none.")
    return served


def answer(
    context: Context, environ: WSGIEnvironment, name: str, version: str | None = None
) -> Answer:
    limits = context.service.settings
    body, served = read_body(environ, limits), find_model(context, name, version)
    with context.turn(body):
        return _infer(name, served, body, _json_length(environ, body), limits)


def _infer(name: str, served: Served, body: bytes, length: int, limits: Limits) -> Answer:
    """The body is `length` bytes of JSON, then the binary tensors."""
    model = served.model
    asked = _read_request(body[:length], limits)
    inputs = inputs_by_name(asked.inputs, memoryview(body)[length:])
    outputs = _outputs(asked, model)
    with refusing_deep_nesting():
        prediction = model.predict_from(_Tensors(inputs, model.input_tensors, limits))
    head: dict[str, Any] = {"model_name": name, "model_version": served.id}
    if asked.id is not None:
        head["id"] = asked.id
    if prediction.warnings:
        head["parameters"] = {"warnings": "\n".join(prediction.warnings)}
    return _reply(head, outputs, prediction)


def _json_length(environ: WSGIEnvironment, body: bytes) -> int:
    try:
        length = int(environ.get("HTTP_INFERENCE_HEADER_CONTENT_LENGTH", len(body)))
    except ValueError:
        length = -1
    if not 0 <= length <= len(body):
        raise Malformed(f"{HEADER_LENGTH} must be a number up to the body's {len(body)} bytes.")
    return length


def _read_request(text: bytes, limits: Limits) -> InferenceRequest:
    document = parse_document(text)
    tensors = document.pop("inputs", None)
    if not isinstance(tensors, ARRAYS) or not all(isinstance(item, OBJECTS) for item in tensors):
        raise Invalid("give a list of tensors: name, shape, datatype and data.", "inputs")
    limits.check("max_columns", len(tensors), "Input tensors")
    document = _plain_but_data(document)
    document["inputs"] = [_plain_but_data(fields(tensor)) for tensor in tensors]
    try:
        return InferenceRequest.model_validate(document)
    except ValidationError as error:
        raise as_invalid(error) from None


def _plain_but_data(values: dict[str, Any]) -> dict[str, Any]:
    return {name: value if name == "data" else plain(value) for name, value in values.items()}


def _row_count(given: Input, limits: Limits) -> int:
    rows = given.tensor.shape[0]
    limits.check("max_request_rows", rows, "Rows", TooLarge)
    if not rows:
        raise given.invalid("has no rows. Give at least one")
    return rows


class _Tensors(NamedTuple):
    inputs: dict[str, Input]
    signature: list[Tensor]
    limits: Limits

    def columns(self, schema: TableSchema) -> Columns:
        return _columns(self.inputs, self.signature, schema, self.limits)

    def numbers(self, schema: ArraySchema) -> Any:
        return _array(self.inputs, schema, self.limits)


def _array(inputs: dict[str, Input], schema: ArraySchema, limits: Limits) -> Any:
    width = math.prod(schema.shape)
    if len(inputs) != 1:  # Its name is free, as clients such as MLServer's make one up.
        raise Invalid(f"this model takes one tensor, 'input', not {len(inputs)}.", "inputs")
    (given,) = inputs.values()
    shape = given.tensor.shape
    if shape[1:] not in ([width], schema.shape):
        raise given.invalid(f"has shape {shape}, but the model takes [rows, {width}]")
    rows = _row_count(given, limits)
    return given.numbers().reshape(rows, -1)


def _columns(
    inputs: dict[str, Input], tensors: list[Tensor], schema: TableSchema, limits: Limits
) -> Columns:
    # A tensor that had to be renamed may still come under its column's name.
    pairs = zip(tensors, schema.wanted, strict=True)
    names = [column.name if column.name in inputs else tensor.name for tensor, column in pairs]
    found = [inputs[name] for name in match_names(names, inputs, schema.names, "The request")]
    rows = _row_count(found[0], limits)
    columns: Columns = {}
    for given, column in zip(found, schema.wanted, strict=True):
        if given.tensor.shape not in ([rows], [rows, 1]):
            raise given.invalid(f"has shape {given.tensor.shape}, not [{rows}]: one value a row")
        if column.type in ("number", "date") and given.tensor.datatype != "BYTES":
            columns[column.name] = numbers = given.numbers().astype(np.float64)
            if (infinite := np.isinf(numbers)).any():
                raise given.invalid(f"is infinite in row {infinite.argmax() + 1}")
        else:
            cells = list(zip(given.cells()))
            columns |= columns_from_rows(cells, [column], [column.name])
    return columns


def _outputs(asked: InferenceRequest, model: Model) -> list[tuple[Tensor, bool]]:
    """The tensors to send, and for each whether as binary data."""
    offered = {tensor.name: tensor for tensor in model.output_tensors}
    default = bool(asked.parameters and asked.parameters.binary_data_output)
    if not asked.outputs:
        return [(tensor, default) for tensor in offered.values()]
    chosen = {}
    for output in asked.outputs:
        if output.name not in offered:
            raise Invalid(f"this model has {listed(offered)}, not {output.name!r:.200}.", "outputs")
        binary = output.parameters.binary_data if output.parameters else None
        chosen[output.name] = offered[output.name], default if binary is None else binary
    return list(chosen.values())


def _reply(
    head: dict[str, Any], outputs: list[tuple[Tensor, bool]], prediction: Prediction
) -> Answer:
    head["outputs"], binaries = [], []
    for (name, datatype, shape), binary in outputs:
        values: Any = prediction.predictions
        if name == "probabilities" and prediction.probabilities is not None:
            values = prediction.probabilities.ravel()
        shape = [len(prediction.predictions), *shape[1:]]
        output: dict[str, Any] = {"name": name, "datatype": datatype, "shape": shape}
        if binary:
            binaries.append(to_binary(values, datatype))
            output["parameters"] = {"binary_data_size": len(binaries[-1])}
        else:
            output["data"] = values
        head["outputs"].append(output)
    text = orjson.dumps(head, option=orjson.OPT_SERIALIZE_NUMPY)
    if not binaries:
        return Answer(text, {"Content-Type": "application/json"})
    headers = {"Content-Type": "application/octet-stream", HEADER_LENGTH: str(len(text))}
    return Answer(b"".join([text, *binaries]), headers)
