"""A whole model as one ONNX graph, from raw columns to labels or the user's units."""

from collections.abc import Callable, Iterator
from functools import reduce
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray
from onnx import helper

from epochal.data.signature import Block, Graph
from epochal.engine import LEAK, VARIANCE_FLOOR, Network
from epochal.model.blend import Share
from epochal.model.onnx.graph import GraphBuilder
from epochal.model.trained import Model


def _normalised_sigmoid(op: Graph, x: str) -> str:
    # Runtimes approximate Sigmoid's small values, and dividing by their sum would magnify that.
    x = op("Exp", op("Neg", op("Clip", x, np.float32(-69), np.float32(69))))
    x = op("Reciprocal", op("Add", x, np.float32(1)))
    return op("Div", x, op("ReduceSum", x, [1]))


Floats = NDArray[np.float32]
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
    layers = iter(network.layers(index))
    if network.stem:
        blocks = [_convolved(op, blocks[0].name, network, layers)]
    (weights, biases), *later = layers
    products = (_first_product(op, block, weights[block.inputs]) for block in blocks)
    x = op("Add", reduce(lambda total, product: op("Add", total, product), products), biases)
    for weights, biases in later:
        x = op("Gemm", ACTIVATIONS[network.activation](op, x), weights, biases)
    return OUTPUTS[network.output](op, x)


def _convolved(
    op: Graph, x: str, network: Network, layers: Iterator[tuple[Floats, Floats]]
) -> Block:
    """Takes the stem's weights from `layers`. ONNX has its channels first."""
    assert network.stem
    x = op("Transpose", op("Reshape", x, [-1, *network.stem.picture]), perm=[0, 3, 1, 2])
    for stage in network.stem.stages:
        (weights, biases), size = next(layers), stage.kernel
        kernels: Any = weights.reshape(size, size, -1, stage.filters).transpose(3, 2, 0, 1)
        if stage.standardised:
            kernels = _standardised(op, kernels, len(weights))
        pads = [(size - 1) // 2] * 2 + [size // 2] * 2
        x = op("Conv", x, kernels, biases, kernel_shape=[size, size], pads=pads)
        if stage.pool > 1:
            x = op("MaxPool", x, kernel_shape=[stage.pool] * 2, strides=[stage.pool] * 2)
        if stage.norm:
            gains, shifts = (each.reshape(-1, 1, 1) for each in next(layers))
            x = _standardised(op, x, 1)
            x = op("Add", op("Mul", x, 1 + gains), shifts)
        x = ACTIVATIONS[network.activation](op, x)
    flat = op("Flatten", op("Transpose", x, perm=[0, 2, 3, 1]))
    return Block(flat, list(range(network.stem.outputs)))


def _standardised(op: Graph, x: Any, times: int) -> str:
    """Each picture or filter, with mean 0 and a variance of 1 / `times`."""
    x = op("Sub", x, op("ReduceMean", x, axes=[1, 2, 3]))
    variance = op("Mul", op("ReduceMean", op("Mul", x, x), axes=[1, 2, 3]), np.float32(times))
    return op("Div", x, op("Sqrt", op("Add", variance, np.float32(VARIANCE_FLOOR))))


def _first_product(op: Graph, block: Block, weights: Floats) -> str:
    if block.gain is None:
        return op("MatMul", block.name, weights)
    # Picking a row of weights spares a one-hot matrix. -1 picks the last row, of zeros.
    return op("Gather", np.pad(weights * np.float32(block.gain), [(0, 1), (0, 0)]), block.name)
