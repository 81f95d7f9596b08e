"""A regression's steady rise or fall with time, which a network alone could not carry on."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from epochal.data.protocols import Floats, Variable
from epochal.data.signature import Block, Graph

_MOST_GROWTH = 50.0


class Trend(Struct, frozen=True):
    """The network answers as if it were the time `now`. The trend moves that to the row's time.

    `time` and `by` are places in a row of `Inputs.values`. A missing time counts as `now`.
    """

    time: int
    earliest: float
    now: float
    latest: float
    """Beyond `earliest` and `latest`, the trend stands still."""
    slopes: list[float]
    """For a unit of time. One for each slot of `by`, then the one for all other rows."""
    by: int | None
    compound: bool
    """The slopes are those of the target's logarithm."""
    floor: bool
    """No value is below zero."""
    before: "Trend | None" = None
    """An ancestor's, which stopped where this one starts. It is applied first."""

    def fits(self, variables: Sequence[Variable]) -> bool:
        ordered = {place: variable.ordered for place, variable in enumerate(variables)}
        grouped = len(self.slopes) == 1 if self.by is None else ordered.get(self.by) is False
        in_order = self.earliest <= self.now <= self.latest
        own = ordered.get(self.time) and grouped and self.slopes and in_order
        return bool(own and (not self.before or self.before.fits(variables)))

    def rise(self, values: NDArray[Any]) -> Floats:
        """From `now` to each row's time."""
        times = np.clip(values[:, self.time], self.earliest, self.latest)
        slots = np.array(-1) if self.by is None else np.nan_to_num(values[:, self.by], nan=-1)
        rise = np.take(self.slopes, np.minimum(slots.astype(np.intp), len(self.slopes) - 1))
        rise = rise * np.nan_to_num(times - self.now)
        return np.asarray(np.clip(rise, -_MOST_GROWTH, _MOST_GROWTH) if self.compound else rise)

    def remove(self, targets: Floats, values: NDArray[Any]) -> Floats:
        rise = self.rise(values)
        level = targets * np.exp(-rise) if self.compound else targets - rise
        return self.before.remove(level, values) if self.before else level

    def apply(self, estimates: NDArray[Any], values: NDArray[Any]) -> Floats:
        if self.before:
            estimates = self.before.apply(estimates, values)
        rise = self.rise(values)
        moved = estimates * np.exp(rise) if self.compound else estimates + rise
        return np.asarray(np.maximum(moved, 0) if self.floor else moved)

    def to_onnx(
        self, op: Graph, estimates: str, variables: Sequence[Variable], blocks: Sequence[Block]
    ) -> str:
        """`apply`. The graph has an input for each column, and a block for each category."""
        if self.before:
            estimates = self.before.to_onnx(op, estimates, variables, blocks)
        columns = [*dict.fromkeys(variable.column for variable in variables)]
        times = op.inputs[columns.index(variables[self.time].column)].name
        times = op("Where", op("IsNaN", times), self.now, times)
        slope: Any = self.slopes[-1]
        if self.by is not None:
            before = sum(not variable.ordered for variable in variables[: self.by])
            slots = [block.name for block in blocks if block.gain is not None][before]
            slope = op("Gather", self.slopes, slots)
        rise = op("Mul", op("Sub", op("Clip", times, self.earliest, self.latest), self.now), slope)
        if self.compound:
            moved = op("Mul", estimates, op("Exp", op("Clip", rise, -_MOST_GROWTH, _MOST_GROWTH)))
        else:
            moved = op("Add", estimates, rise)
        return op("Max", moved, 0.0) if self.floor else moved
