"""One inference request of /v2, from its body to its reply."""

from typing import Any, NamedTuple, TypedDict

from msgspec import Raw
from msgspec.json import Decoder
from pydantic import BaseModel, ValidationError

from epochal.data.signature import Tensor
from epochal.errors import Invalid, Malformed, NotFound
from epochal.limits import Limits
from epochal.model.decoding import Prediction
from epochal.model.trained import Model
from epochal.server.serving.counters import counted_prediction
from epochal.server.serving.json_text import parse_json, parse_request, skim, to_json
from epochal.server.serving.model_cache import Served
from epochal.server.serving.reply import Reply
from epochal.server.serving.tensors import Tensors, inputs_by_name, to_binary
from epochal.specs.open_inference import InferenceRequest, InputTensor
from epochal.specs.validation import as_invalid
from epochal.wording import listed

HEADER_LENGTH = "Inference-Header-Content-Length"


def _unchecked(message: type[BaseModel], **types: Any) -> Any:
    """The type of a dict with the fields of `message`, which may hold anything but for `types`."""
    fields = dict.fromkeys(message.model_fields, Any) | types
    return TypedDict(message.__name__, fields, total=False)  # type: ignore[operator]


_TENSOR = _unchecked(InputTensor, data=Raw)
_ALL_BUT_DATA = Decoder(_unchecked(InferenceRequest, inputs=list[_TENSOR]))  # type: ignore[valid-type]


class Infer(NamedTuple):
    ref: str
    version: str | None
    body: bytes
    """JSON, then the binary tensors."""
    header_length: str | None
    """Where the JSON ends, as the request gives it."""

    def answer(self, served: Served, limits: Limits) -> Reply:
        check_version(self.ref, self.version, served)
        model, length = served.model, self._json_length()
        asked = _read_request(self.body[:length], limits)
        inputs = inputs_by_name(asked.inputs, memoryview(self.body)[length:])
        outputs = _outputs(asked, model)
        try:
            rows = Tensors(inputs, model.input_tensors, limits)
            prediction = counted_prediction(served, self.ref, rows)
        except Malformed:
            parse_json(self.body[:length])  # This finds the fault at its place in the body.
            raise
        head: dict[str, Any] = {"model_name": self.ref, "model_version": served.id}
        if asked.id is not None:
            head["id"] = asked.id
        if prediction.warnings:
            head["parameters"] = {"warnings": "\n".join(prediction.warnings)}
        return _reply(head, outputs, prediction)

    def _json_length(self) -> int:
        size = len(self.body)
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


def _read_request(text: bytes, limits: Limits) -> InferenceRequest:
    fields = skim(text, _ALL_BUT_DATA) or parse_request(text)
    tensors = fields.get("inputs")
    if not isinstance(tensors, list) or not all(isinstance(item, dict) for item in tensors):
        raise Invalid("give a list of tensors: name, shape, datatype and data.", "inputs")
    limits.check("max_columns", len(tensors), "Input tensors")
    try:
        return InferenceRequest.model_validate(fields)
    except ValidationError as error:
        raise as_invalid(error) from None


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
) -> Reply:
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
    text = to_json(head)
    if not binaries:
        return Reply(text, {"Content-Type": "application/json"})
    headers = {"Content-Type": "application/octet-stream", HEADER_LENGTH: str(len(text))}
    return Reply(b"".join([text, *binaries]), headers)
