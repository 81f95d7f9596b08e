"""A trained network, or an ensemble of them."""

import math
from collections.abc import Sequence
from typing import Self

import numpy as np

from epochal.engine.activations import ACTIVATIONS
from epochal.engine.inference import infer
from epochal.engine.layout import (
    Architecture,
    Workspace,
    chunk_limit,
    lay_out,
    make_workspace,
    parameter_count,
)
from epochal.engine.machine import Floats, aligned_zeros
from epochal.engine.outputs import OUTPUTS, Objective
from epochal.engine.passes import Labels
from epochal.engine.rows import Rows

Layers = Sequence[tuple[Floats, Floats]]
"""One member's weights[inputs, outputs] and biases[outputs], layer by layer."""

_NO_LABELS = Labels(Objective(False, False, 0.0), np.empty(0, np.float32), np.empty(0, np.float32))
_NO_MARKS = np.empty((3, 0))


class Network:
    """`widths` runs from inputs to outputs. `parameters` is copied; layout.py describes it."""

    def __init__(
        self, widths: tuple[int, ...], activation: str, output: str, parameters: Floats
    ) -> None:
        self.widths, self.activation, self.output = tuple(map(int, widths)), activation, output
        self.parameters = aligned_zeros(len(parameters), parameter_count(self.widths))
        self.parameters[:] = parameters
        self.architecture = Architecture(
            np.array(lay_out(self.widths), np.int64),
            ACTIVATIONS.index(activation),
            OUTPUTS.index(output),
        )
        # Workspaces for one sparse or dense row. Making one takes as long as the prediction.
        self._spares: tuple[list[Workspace], list[Workspace]] = [], []

    @classmethod
    def from_layers(cls, members: Sequence[Layers], activation: str, output: str) -> Self:
        widths = (len(members[0][0][0]), *(len(biases) for _, biases in members[0]))
        network = cls(widths, activation, output, np.zeros((len(members), 1), np.float32))
        for member, layers in enumerate(members):
            for views, arrays in zip(network.layers(member), layers, strict=True):
                for view, array in zip(views, arrays, strict=True):
                    if view.shape != array.shape:
                        raise ValueError(f"a layer has shape {array.shape}, not {view.shape}")
                    view[:] = array
        return network

    @classmethod
    def untrained(
        cls,
        widths: tuple[int, ...],
        activation: str,
        output: str,
        init: str,
        members: int,
        seed: int,
    ) -> Self:
        network = cls(widths, activation, output, np.zeros((members, 1), np.float32))
        for member in range(members):
            random = np.random.default_rng([seed, member])
            for weights, biases in network.layers(member):
                weights[:], biases[:] = _draw(init, len(weights), len(biases), random)
        return network

    @property
    def members(self) -> int:
        return len(self.parameters)

    def layers(self, member: int) -> list[tuple[Floats, Floats]]:
        """Views of one member's weights and biases, without the padding."""
        flat = self.parameters[member]
        return [
            (
                flat[at.weights : at.biases].reshape(-1, at.stride)[: at.inputs, : at.outputs],
                flat[at.biases : at.biases + at.outputs],
            )
            for at in lay_out(self.widths)
        ]

    def predict(self, rows: Rows) -> Floats:
        """The members' mean answer to each row. With several outputs, probabilities."""
        if rows.width != self.widths[0]:
            raise ValueError(f"the network takes {self.widths[0]} inputs, not {rows.width}")
        count, dense = len(rows), rows.storage.dense
        spares = self._spares[dense] if count == 1 else []
        try:
            work = spares.pop()
        except IndexError:
            work = make_workspace(self.widths, min(count, chunk_limit(self.widths)) or 1, 1, dense)
        predictions = np.empty((count, self.widths[-1]), np.float32)
        inputs = self.architecture, self.parameters, rows.storage, np.arange(count)
        infer(*inputs, work, predictions, _NO_LABELS, 0, _NO_MARKS, 0, count, 0, 1)
        spares.append(work)
        return predictions


def _draw(
    init: str, inputs: int, outputs: int, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    shape = inputs, outputs
    if init == "uniform":
        return random.uniform(-1, 1, shape), random.uniform(-1, 1, outputs)
    if init == "inverse_fan_in":
        return random.standard_normal(shape, np.float32) / inputs, random.standard_normal(outputs)
    if init == "glorot":
        bound = math.sqrt(6 / (inputs + outputs))
        return random.uniform(-bound, bound, shape), np.zeros(outputs)
    return random.standard_normal(shape, np.float32) * math.sqrt(2 / inputs), np.zeros(outputs)
