"""A trained network, or an ensemble of them."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from epochal.engine.inference import infer
from epochal.engine.kernels.machine import Floats, aligned_zeros
from epochal.engine.kernels.memory import Workspace
from epochal.engine.layers import dense, lay_out
from epochal.engine.layers.outputs import Objective
from epochal.engine.rows import Rows
from epochal.engine.state import Labels

Layers = Sequence[tuple[Floats, Floats]]
"""One member's weights[inputs, outputs] and biases[outputs], layer by layer."""

_NO_LABELS = Labels(Objective(False, False, 0.0), np.empty(0, np.float32), np.empty(0, np.float32))
_NO_MARKS = np.empty((2, 0))


class Network:
    """`widths` runs from inputs to outputs. `parameters` is copied; `layout` describes it."""

    def __init__(
        self, widths: tuple[int, ...], activation: str, output: str, parameters: Floats
    ) -> None:
        self.widths, self.activation, self.output = tuple(map(int, widths)), activation, output
        self.layout = lay_out(self.widths, activation, output)
        self.parameters = aligned_zeros(len(parameters), self.layout.parameter_count)
        self.parameters[:] = parameters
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
                weights[:], biases[:] = dense.draw(init, len(weights), len(biases), random)
        return network

    def like(self, parameters: Floats) -> Self:
        """The same layers, with other members."""
        return type(self)(self.widths, self.activation, self.output, parameters)

    @property
    def members(self) -> int:
        return len(self.parameters)

    def layers(self, member: int) -> list[tuple[Floats, Floats]]:
        """Views of one member's weights and biases, without the padding."""
        return self.layout.unpadded(self.parameters[member])

    def predict(self, rows: Rows) -> Floats:
        """The members' mean answer to each row. With several outputs, probabilities."""
        if rows.width != self.widths[0]:
            raise ValueError(f"the network takes {self.widths[0]} inputs, not {rows.width}")
        count, in_full = len(rows), rows.storage.dense
        spares = self._spares[in_full] if count == 1 else []
        try:
            work = spares.pop()
        except IndexError:
            work = self.layout.workspace(min(count, self.layout.chunk_limit) or 1, in_full)
        predictions = np.empty((count, self.widths[-1]), np.float32)
        inputs = self.layout.table, self.parameters, rows.storage, np.arange(count)
        infer(*inputs, predictions, _NO_LABELS, _NO_MARKS, work, 0, count)
        spares.append(work)
        return predictions
