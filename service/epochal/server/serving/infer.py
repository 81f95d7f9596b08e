"""One inference request of /v2, from its body to its reply."""

import re
from collections.abc import Iterable
from functools import lru_cache, partial
from itertools import islice
from typing import Any, NamedTuple

from pydantic import ValidationError

from epochal.data.signature import Tensor
from epochal.errors import Invalid, Malformed, NotFound
from epochal.limits import Limits
from epochal.model.decoding import Prediction
from epochal.model.trained import Model
from epochal.server.serving.json_numbers import ROOM_FOR_A_BYTE, read_numbers
from epochal.server.serving.json_text import check_values, parse_json, parse_object
from epochal.server.serving.model_cache import Served
from epochal.server.serving.reply import JSON, Asked, Reply, joined, to_json
from epochal.server.serving.spool import Spool
from epochal.server.serving.tensors import Tensors, Written, inputs_by_name, to_binary
from epochal.specs.open_inference import InferenceRequest
from epochal.specs.validation import as_invalid
from epochal.wording import listed

HEADER_LENGTH = "Inference-Header-Content-Length"
_DATA = re.compile(rb'"data"[ \t\r\n]*:[ \t\r\n]*(?=\[)')


class Infer(NamedTuple):
    ref: str
    version: str | None
    header_length: str | None
    """Where the JSON ends and the binary tensors begin, as the request gives it."""

    def read(self, served: Served, body: bytes, limits: Limits, hurried: bool) -> Asked:
        check_version(self.ref, self.version, served)
        model, length = served.model, self._json_length(len(body))
        asked, lifted = _read_request(body[:length], limits, len(model.input_tensors))
        tensors = inputs_by_name(asked.inputs, memoryview(body)[length:], lifted)
        outputs = _outputs(asked, model)
        inputs = model.encoding.read(Tensors(tensors, model.input_tensors, limits))
        head: dict[str, Any] = {"model_name": self.ref, "model_version": served.id}
        if asked.id is not None:
            head["id"] = asked.id
        if inputs.warnings:
            head["parameters"] = {"warnings": "\n".join(inputs.warnings)}
        return Asked(inputs, partial(_reply, head, outputs, len(inputs.values), limits))

    def _json_length(self, size: int) -> int:
        try:
            length = size if self.header_length is None else int(self.header_length)
        except ValueError:
            length = -1
        if not 0 <= length <= size:
            raise Malformed(f"{HEADER_LENGTH} must be a number up to the body's {size} bytes.")
        return length


def check_version(ref: str, version: str | None, served: Served) -> None:
    if version not in (None, served.id):
        raise NotFound(f"The version of {ref!r} is {served.id}. Ask for that, or for none.")


def _lift_numbers(text: bytes, most: int, room: int) -> tuple[bytes, dict[str, Written]]:
    """Take up to `most` arrays of numbers out of `text`, leaving a name in each one's place."""
    rest, lifted, start = [], dict[str, Written](), 0
    for key in islice(_DATA.finditer(text), most):
        if numbers := read_numbers(text, room, key.end()):
            rest += [text[start : key.end()], b'"\\u0000%d"' % len(lifted)]
            written = Written(numbers.values, memoryview(text)[key.end() : numbers.end])
            lifted[f"\0{len(lifted)}"] = written
            start, room = numbers.end, room - numbers.values.nbytes
    return b"".join([*rest, text[start:]]), lifted


def _read_request(
    text: bytes, limits: Limits, tensor_count: int
) -> tuple[InferenceRequest, dict[str, Written]]:
    rest, lifted = _lift_numbers(text, tensor_count, ROOM_FOR_A_BYTE * limits.max_body_bytes)
    check_values(rest, limits)
    try:
        return (_usual_envelope if len(rest) < 2000 else _envelope)(
            rest, limits.max_columns
        ), lifted
    except Malformed:
        check_values(text, limits)
        parse_json(text)  # This finds the fault at its place in the body.
        raise


def _envelope(text: bytes, max_columns: int) -> InferenceRequest:
    fields = parse_object(text)
    tensors = fields.get("inputs")
    if not isinstance(tensors, list) or not all(isinstance(item, dict) for item in tensors):
        raise Invalid("give a list of tensors: name, shape, datatype and data.", "inputs")
    Limits(max_columns=max_columns).check("max_columns", len(tensors), "Input tensors")
    try:
        return InferenceRequest.model_validate(fields)
    except ValidationError as error:
        raise as_invalid(error) from None


# Without their numbers, an application's requests are mostly all the same.
_usual_envelope = lru_cache(100)(_envelope)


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
    head: dict[str, Any],
    outputs: list[tuple[Tensor, bool]],
    rows: int,
    limits: Limits,
    parts: Iterable[Prediction],
) -> Reply:
    binaries = {tensor.name: Spool(limits) for tensor, binary in outputs if binary}

    def split(prediction: Prediction) -> dict[str, Any]:
        """Writes the binary tensors, and gives the others."""
        values = {tensor.name: _values(tensor, prediction) for tensor, _ in outputs}
        for (name, datatype, _), binary in outputs:
            if binary:
                binaries[name].write(to_binary(values.pop(name), datatype))
        return values

    data = joined(map(split, parts), limits)
    head["outputs"] = [
        {"name": tensor.name, "datatype": tensor.datatype}
        | {"shape": [rows, *tensor.shape[1:]]}
        | (
            {"parameters": {"binary_data_size": len(binaries[tensor.name])}}
            if binary
            else {"data": data[tensor.name]}
        )
        for tensor, binary in outputs
    ]
    text = to_json(head, limits)
    if not binaries:
        return Reply(text, JSON)
    headers = {"Content-Type": "application/octet-stream", HEADER_LENGTH: str(sum(map(len, text)))}
    return Reply([*text, *binaries.values()], headers)


def _values(tensor: Tensor, prediction: Prediction) -> Any:
    if tensor.name == "probabilities" and prediction.probabilities is not None:
        return prediction.probabilities.ravel()
    return prediction.predictions
