"""The kinds of layer, one to a file, and the sequence of them that makes a network.

Each kind has its `shape`, which says what memory it needs, and its passes, which work on the
matrices of a `Layer`. backprop.py calls them.
"""

from functools import lru_cache

from epochal.engine.kernels.memory import Layout
from epochal.engine.layers import activation, dense, outputs


@lru_cache(maxsize=256)
def lay_out(widths: tuple[int, ...], hidden_function: str, output_function: str) -> Layout:
    """A multilayer perceptron. `widths` runs from its inputs to its outputs."""
    shapes = []
    for number, width in enumerate(widths[1:-1]):
        shapes.append(dense.shape(widths[number], width))
        shapes.append(activation.shape(width, hidden_function, number))
    shapes.append(dense.shape(widths[-2], widths[-1]))
    shapes.append(outputs.shape(widths[-1], output_function))
    return Layout(widths[0], shapes)
