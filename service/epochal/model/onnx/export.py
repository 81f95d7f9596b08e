"""A whole model as one ONNX graph, from raw columns to labels or the user's units."""

from collections.abc import Callable
from functools import reduce

import msgspec
import numpy as np
from numpy.typing import NDArray
from onnx import helper

from epochal.data.signature import Block, Graph
from epochal.engine import LEAK, Network
from epochal.model.blend import Share
from epochal.model.onnx.graph import GraphBuilder
from epochal.model.trained import Model


def _normalised_sigmoid(op: Graph, x: str) -> str:
    # Runtimes approximate Sigmoid's small values, and dividing by their sum would magnify that.
    x = op("Exp", op("Neg", op("Clip", x, np.float32(-69), np.float32(69))))
    x = op("Reciprocal", op("Add", x, np.float32(1)))
    return op("Div", x, op("ReduceSum", x, [1]))


Step = Callable[[Graph, str], str]
OUTPUTS: dict[str, Step] = {
    "softmax": lambda op, x: op("Softmax", x, axis=1),
    "sigmoid": _normalised_sigmoid,
    "linear": lambda op, x: x,
}
ACTIVATIONS: dict[str, Step] = {
    "relu": lambda op, x: op("Relu", x),
    "leaky_relu": lambda op, x: op("LeakyRelu", x, alpha=LEAK),
    "sigmoid": lambda op, x: op("Sigmoid", x),
    "tanh": lambda op, x: op("Tanh", x),
    "silu": lambda op, x: op("Mul", x, op("Sigmoid", x)),
}


def to_onnx(model: Model) -> bytes:
    op = GraphBuilder(model.input_tensors, model.output_tensors)
    blocks = model.encoding.to_onnx(op)
    mean = op("Sum", *(_share(op, blocks, share) for share in model.blend.shares))
    results = model.decoding.to_onnx(op, mean)
    if model.trend:
        results = [model.trend.to_onnx(op, results[0], model.encoding.variables, blocks)]
    graph = op.finish(results)
    about = {name: getattr(model, name) for name in ("classes", "positive_class", "threshold")}
    known = {name: msgspec.json.encode(it).decode() for name, it in about.items() if it is not None}
    helper.set_model_props(graph, known)
    return bytes(graph.SerializeToString())


def _share(op: Graph, blocks: list[Block], share: Share) -> str:
    members = (_member(op, blocks, share.network, index) for index in range(share.network.members))
    return op("Mul", op("Mean", *members), np.float32(share.weight))


def _member(op: Graph, blocks: list[Block], network: Network, index: int) -> str:
    (weights, biases), *later = network.layers(index)
    products = (_first_product(op, block, weights[block.inputs]) for block in blocks)
    x = op("Add", reduce(lambda total, product: op("Add", total, product), products), biases)
    for weights, biases in later:
        x = op("Gemm", ACTIVATIONS[network.activation](op, x), weights, biases)
    return OUTPUTS[network.output](op, x)


def _first_product(op: Graph, block: Block, weights: NDArray[np.float32]) -> str:
    if block.gain is None:
        return op("MatMul", block.name, weights)
    # Picking a row of weights spares a one-hot matrix. -1 picks the last row, of zeros.
    return op("Gather", np.pad(weights * np.float32(block.gain), [(0, 1), (0, 0)]), block.name)
