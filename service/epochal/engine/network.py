"""A trained network, or an ensemble of them."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Self

import numpy as np

from epochal.engine.inference import infer
from epochal.engine.kernels.machine import Floats, aligned_zeros
from epochal.engine.kernels.memory import Workspace
from epochal.engine.layers import dense, lay_out, normalisation
from epochal.engine.layers.outputs import Objective
from epochal.engine.rows import Rows
from epochal.engine.state import Labels
from epochal.engine.stem import Stem

Layers = Sequence[tuple[Floats, Floats]]
"""One member's weights[inputs, outputs] and biases[outputs], layer by layer."""

_NO_LABELS = Labels(Objective(False, False, 0.0), np.empty(0, np.float32), np.empty(0, np.float32))
_NO_MARKS = np.empty((2, 0))


class Network:
    """`widths` runs from inputs to outputs; a `stem` comes before the first dense layer.

    `parameters` is copied; `layout` describes it.
    """

    def __init__(
        self,
        widths: tuple[int, ...],
        activation: str,
        output: str,
        parameters: Floats,
        stem: Stem | None = None,
    ) -> None:
        self.widths, self.activation, self.output = tuple(map(int, widths)), activation, output
        if stem and not stem.fits(self.widths[0]):
            raise ValueError("the convolutions do not fit the pictures")
        self.stem, self.layout = stem, lay_out(self.widths, activation, output, stem)
        self.parameters = aligned_zeros(len(parameters), self.layout.parameter_count)
        self.parameters[:] = parameters
        # Workspaces for one sparse or dense row. Making one takes as long as the prediction.
        self._spares: tuple[list[Workspace], list[Workspace]] = [], []

    @classmethod
    def from_layers(
        cls, members: Sequence[Layers], activation: str, output: str, stem: Stem | None = None
    ) -> Self:
        inputs = math.prod(stem.picture) if stem else len(members[0][0][0])
        widths = inputs, *(len(biases) for _, biases in members[0][stem.layers if stem else 0 :])
        network = cls(widths, activation, output, np.zeros((len(members), 1), np.float32), stem)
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
        stem: Stem | None = None,
    ) -> Self:
        network = cls(widths, activation, output, np.zeros((members, 1), np.float32), stem)
        kinds = [place.kind for place in network.layout.places if place.weight_rows]
        for member in range(members):
            random = np.random.default_rng([seed, member])
            for kind, (weights, biases) in zip(kinds, network.layers(member), strict=True):
                if kind != normalisation.KIND:
                    weights[:], biases[:] = dense.draw(init, len(weights), len(biases), random)
        return network

    def like(self, parameters: Floats) -> Self:
        """The same layers, with other members."""
        return type(self)(self.widths, self.activation, self.output, parameters, self.stem)

    @property
    def members(self) -> int:
        return len(self.parameters)

    @property
    def nbytes(self) -> int:
        """With the workspace that it keeps, which for large pictures outweighs the weights."""
        layout = self.layout
        return self.parameters.nbytes + 4 * (layout.workspace_size(1, True) + layout.scratch_size)

    def __str__(self) -> str:
        """Its layers, as 784-256-10 or 28x28x1-conv32-conv64-10."""
        first, *later = map(str, self.widths)
        if not self.stem:
            return "-".join([first, *later])
        stages = (f"conv{stage.filters}" for stage in self.stem.stages)
        return "-".join(["x".join(map(str, self.stem.picture)), *stages, *later])

    def multiplications(self, inputs: int) -> int:
        """Of all members, for a row that sets this many of its inputs."""
        first, convolving = (
            (self.stem.outputs, self.stem.multiplications) if self.stem else (inputs, 0)
        )
        return self.members * (
            convolving + sum(a * b for a, b in pairwise((first, *self.widths[1:])))
        )

    def layers(self, member: int) -> list[tuple[Floats, Floats]]:
        """Views of one member's weights and biases, without the padding."""
        return self.layout.unpadded(self.parameters[member])

    def predict(self, rows: Rows) -> Floats:
        """The members' mean answer to each row. With several outputs, probabilities."""
        if rows.width != self.widths[0]:
            raise ValueError(f"the network takes {self.widths[0]} inputs, not {rows.width}")
        count, in_full = len(rows), rows.storage.dense or bool(self.stem)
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
