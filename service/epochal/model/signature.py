"""A model's input and output tensors, which /v2 and ONNX share."""

from typing import NamedTuple

from epochal.data.arrays.encoding import ArrayEncoding
from epochal.model.trained import Model


class Tensor(NamedTuple):
    name: str
    datatype: str
    """As the Open Inference Protocol names it."""
    shape: list[int]
    """-1 is the number of rows."""


def input_tensors(model: Model) -> list[Tensor]:
    """For a table, one for each of the encoding's inputs, in order."""
    encoding = model.encoding
    if isinstance(encoding, ArrayEncoding):
        return [Tensor("input", "FP32", [-1, encoding.width])]
    outputs = {tensor.name for tensor in output_tensors(model)}
    taken = outputs | {column.name for column in encoding.inputs}
    tensors = []
    for column in encoding.inputs:
        name = column.name
        if name in outputs:  # An ONNX graph cannot use one name for two tensors.
            while name in taken:
                name += "_input"
        tensors.append(Tensor(name, "FP64" if column.type in ("number", "date") else "BYTES", [-1]))
    return tensors


def output_tensors(model: Model) -> list[Tensor]:
    if (classes := model.classes) is None:
        return [Tensor("value", "FP64", [-1])]
    return [
        Tensor("label", "INT64" if isinstance(classes[0], int) else "BYTES", [-1]),
        Tensor("probabilities", "FP32", [-1, len(classes)]),
    ]
