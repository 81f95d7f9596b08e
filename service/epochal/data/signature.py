"""A model's inputs and outputs as other programs see them: over /v2, and in an ONNX graph."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol


class Tensor(NamedTuple):
    name: str
    datatype: str
    """As the Open Inference Protocol names it."""
    shape: list[int]
    """-1 is the number of rows."""


class Graph(Protocol):
    """An ONNX graph that is being built."""

    inputs: Sequence[Tensor]

    def __call__(self, operator: str, *operands: Any, **attributes: Any) -> str:
        """Add a node, and name its result. An operand is a name, or else a constant."""

    def cast(self, name: str, datatype: str) -> str: ...


class Block(NamedTuple):
    """Some of the network's inputs, in a graph."""

    name: str
    """FP32 [rows, inputs]. With a `gain`, INT64 [rows]: the one input that is set, or -1."""
    inputs: list[int]
    gain: float | None = None
