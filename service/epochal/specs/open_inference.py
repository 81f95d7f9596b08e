"""The messages of the Open Inference Protocol. Unknown fields are other servers' extensions."""

from typing import Annotated, Any, Literal

from pydantic import Field, NonNegativeInt

from epochal.specs.resources import Resource

Datatype = Literal[
    "BOOL", "BYTES", "FP16", "FP32", "FP64",
    "INT8", "INT16", "INT32", "INT64", "UINT8", "UINT16", "UINT32", "UINT64",
]  # fmt: skip


class InputParameters(Resource):
    binary_data_size: NonNegativeInt | None = None
    """The tensor's size in bytes, if it follows the JSON instead of being in `data`."""


class InputTensor(Resource):
    name: str
    shape: list[Annotated[int, Field(ge=0, lt=2**63)]] = Field(min_length=1, max_length=16)
    datatype: Datatype
    parameters: InputParameters | None = None
    data: Any = None
    """The values in row-major order, flat or nested."""


class OutputParameters(Resource):
    binary_data: bool | None = None
    classification: Literal[0] = 0
    """Triton's top-k extension is not supported."""


class RequestedOutput(Resource):
    name: str
    parameters: OutputParameters | None = None


class RequestParameters(Resource):
    binary_data_output: bool = False


class InferenceRequest(Resource):
    id: str | None = None
    parameters: RequestParameters | None = None
    inputs: list[InputTensor]
    outputs: list[RequestedOutput] | None = None


class TensorMetadata(Resource):
    name: str
    datatype: Datatype
    shape: list[int]


class OutputTensor(TensorMetadata):
    data: list[float | str] | None = None
    parameters: InputParameters | None = None


class InferenceResponse(Resource):
    model_name: str
    model_version: str
    """The id of the model that answered."""
    id: str | None = None
    parameters: dict[str, str] | None = None
    """`warnings`, one a line, if there are any."""
    outputs: list[OutputTensor]


class ModelMetadata(Resource):
    name: str
    versions: list[str]
    platform: str
    inputs: list[TensorMetadata]
    outputs: list[TensorMetadata]
    parameters: dict[str, str]
    """`classes`: the order of `probabilities`, as a JSON list."""


class ModelReady(Resource):
    name: str
    ready: bool = True


class ServerMetadata(Resource):
    name: str
    version: str
    extensions: list[str]


class ServerLive(Resource):
    live: bool = True


class ServerReady(ServerLive):
    ready: bool = True


class InferenceError(Resource):
    error: str
