"""Where a network's numbers lie in memory. This is arithmetic, until a workspace is made.

A member's parameters are one flat array: each layer's matrix of weights, then its row of biases.
Rows and columns are padded with zeros, which training leaves at zero. Checkpoints store that array.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from epochal.engine.kernels.lanes import padded, stride_of
from epochal.engine.kernels.machine import Floats, Integers, aligned_zeros
from epochal.engine.kernels.products import BLOCK, MAX_ROWS


class Shape(NamedTuple):
    """What a layer needs."""

    kind: int
    outputs: int | None = None
    """None if it changes its inputs in place."""
    weights: tuple[int, int] = (0, 0)
    """Rows and columns. Each column has a bias."""
    notes: int = 0
    """How many more values its forward pass keeps for each row."""
    settings: tuple[int, ...] = ()
    """Whatever else its passes need to know."""
    scratch: int = 0
    """How many values a thread needs during one of its passes."""
    most_rows: int = MAX_ROWS
    """That it should take at once."""


class Region(NamedTuple):
    """A matrix among the parameters, or in a workspace of one row."""

    start: int
    columns: int
    stride: int


class Place(NamedTuple):
    x: Region
    dx: Region
    y: Region
    dy: Region
    notes: Region
    weights: Region
    weight_rows: int
    biases: int
    kind: int
    settings: tuple[int, ...]


X, DX, Y, DY, NOTES, WEIGHTS, WEIGHT_ROWS = range(0, 19, 3)
BIASES, KIND, SETTINGS = range(19, 22)
"""Where the fields of a `Place` start in its row of `Layout.table`."""


class Workspace(NamedTuple):
    """Room for `rows` rows on their way through a network."""

    rows: int
    in_full: bool
    """Whether it has room to write the input rows out in full."""
    memory: Floats
    scratch: Floats
    """A row for each thread."""


class Layout:
    def __init__(self, inputs: int, shapes: Sequence[Shape]) -> None:
        self.places: list[Place] = []
        self.parameter_count = self._row_size = 0
        self._input_stride = stride_of(inputs)
        # The inputs lie before the start, so that a workspace can leave them out.
        x = dx = Region(-self._input_stride, inputs, self._input_stride)
        for kind, outputs, (rows, columns), notes, settings, *_ in shapes:
            y, dy = (self._reserve(outputs), self._reserve(outputs)) if outputs else (x, dx)
            weights = Region(self.parameter_count, columns, stride_of(columns))
            biases = weights.start + padded(rows) * weights.stride
            regions = x, dx, y, dy, self._reserve(notes), weights
            self.places.append(Place(*regions, rows, biases, kind, settings))
            self.parameter_count, x, dx = biases + weights.stride, y, dy
        units = inputs + sum(shape.outputs or 0 for shape in shapes)
        self.chunk_limit = max(4, min(*(shape.most_rows for shape in shapes), 2**24 // (3 * units)))
        """The most rows to take at once: fewer than MAX_ROWS if they would need over 64 MB."""
        self.scratch_size = padded(max(shape.scratch for shape in shapes))

    def _reserve(self, columns: int) -> Region:
        region = Region(self._row_size, columns, stride_of(columns))
        self._row_size += region.stride
        return region

    @cached_property
    def table(self) -> Integers:
        """The places, for compiled code."""
        longest = max(len(place.settings) for place in self.places)
        table = np.zeros((len(self.places), SETTINGS + longest), np.int64)
        for row, place in zip(table, self.places, strict=True):
            row[: SETTINGS + len(place.settings)] = np.hstack(place)
        return table

    def workspace_size(self, rows: int, in_full: bool) -> int:
        # Products look at BLOCK values at a time, even at the end of the last row.
        return rows * (self._row_size + in_full * self._input_stride) + BLOCK

    def workspace(self, rows: int, in_full: bool, threads: int = 1) -> Workspace:
        memory = aligned_zeros(self.workspace_size(rows, in_full))
        return Workspace(rows, in_full, memory, aligned_zeros(threads, self.scratch_size))

    def unpadded(self, parameters: Floats) -> list[tuple[Floats, Floats]]:
        """Views of one member's weights and biases, for each layer that has any."""
        views = []
        for place in self.places:
            start, columns, stride = place.weights
            if place.weight_rows:
                weights = parameters[start : place.biases].reshape(-1, stride)
                biases = parameters[place.biases :][:columns]
                views.append((weights[: place.weight_rows, :columns], biases))
        return views
