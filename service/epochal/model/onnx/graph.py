"""Builds an ONNX graph from expressions."""

import itertools
from collections.abc import Sequence
from importlib.metadata import version
from typing import Any

import numpy as np
from onnx import ModelProto, NodeProto, TensorProto, ValueInfoProto, helper, numpy_helper

from epochal.data.signature import Tensor

# Old enough for runtimes from 2022 on.
IR_VERSION = 8
OPSETS = {"": 17, "ai.onnx.ml": 3, "com.microsoft": 1}

_TYPES = {
    "BOOL": TensorProto.BOOL,
    "FP32": TensorProto.FLOAT,
    "FP64": TensorProto.DOUBLE,
    "INT64": TensorProto.INT64,
    "BYTES": TensorProto.STRING,
}


class GraphBuilder:
    def __init__(self, inputs: Sequence[Tensor], outputs: Sequence[Tensor]) -> None:
        self.inputs, self.outputs = inputs, outputs
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []
        taken = {tensor.name for tensor in inputs}
        self._names = (name for n in itertools.count() if (name := f"t{n}") not in taken)

    def __call__(self, operator: str, *operands: Any, **attributes: Any) -> str:
        names = [item if isinstance(item, str) else self._constant(item) for item in operands]
        result = next(self._names)
        self._nodes.append(helper.make_node(operator, names, [result], **attributes))
        return result

    def cast(self, name: str, datatype: str) -> str:
        return self("Cast", name, to=_TYPES[datatype])

    def finish(self, results: Sequence[str]) -> ModelProto:
        """`results` become the outputs, in order."""
        for result, output in zip(results, self.outputs, strict=True):
            self._nodes.append(helper.make_node("Identity", [result], [output.name]))
        inputs, outputs = list(map(_declare, self.inputs)), list(map(_declare, self.outputs))
        domains = {"ai.onnx.ml", *(node.domain for node in self._nodes)}
        return helper.make_model(
            helper.make_graph(self._nodes, "epochal", inputs, outputs, self._constants),
            ir_version=IR_VERSION,
            opset_imports=[
                helper.make_opsetid(*opset) for opset in OPSETS.items() if opset[0] in domains
            ],
            producer_name="epochal",
            producer_version=version("epochal"),
        )

    def _constant(self, value: Any) -> str:
        """Python's floats are FP64, and its integers INT64."""
        self._constants.append(numpy_helper.from_array(np.asarray(value), next(self._names)))
        return self._constants[-1].name


def _declare(tensor: Tensor) -> ValueInfoProto:
    shape: list[str | int] = ["rows", *tensor.shape[1:]]
    return helper.make_tensor_value_info(tensor.name, _TYPES[tensor.datatype], shape)
