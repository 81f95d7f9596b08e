"""How many rows and threads training takes at once, and so how much memory."""

import math
from typing import NamedTuple

from epochal.engine.kernels.crew import crew_size
from epochal.engine.kernels.memory import Layout
from epochal.engine.layers import lay_out
from epochal.engine.stem import Stem
from epochal.specs.sections import ModelSpec, TrainingSpec


class Sizes(NamedTuple):
    batch: int
    chunk: int
    """Rows that go through the network together. Less than `batch` if that is large."""
    threads: int
    slots: int
    """Rows in the workspace."""
    state: dict[str, tuple[int, ...]]
    """The shapes of the arrays that follow the parameters in `State`."""


def training_sizes(layout: Layout, members: int, training: TrainingSpec, rows: int) -> Sizes:
    size, adam = layout.parameter_count, training.optimizer != "sgd"
    batch = rows if training.batch_size == "full" else min(training.batch_size, rows)
    chunks = -(-batch // layout.chunk_limit)
    chunk = -(-batch // chunks)
    # Below some 500,000 multiplications a step, threads would wait more than they work.
    threads = crew_size(min(training.threads, batch * (size + layout.scratch_size) // 500_000))
    state: dict[str, tuple[int, ...]] = {
        "velocity": (members * (adam or training.momentum > 0), size),
        "variance": (members * adam, size),
        "average": (members * (training.averaging > 0), size),
        "gradient": (size * (chunks > 1),),
    }
    return Sizes(batch, chunk, threads, chunk * (threads if chunks > 1 else 1), state)


def scoring_sizes(layout: Layout, training: TrainingSpec, rows: int) -> tuple[int, int]:
    """The rows that each thread takes at once, and the number of threads."""
    return min(rows, layout.chunk_limit), crew_size(
        min(training.threads, rows // layout.chunk_limit)
    )


def training_bytes(
    widths: tuple[int, ...],
    model: ModelSpec,
    training: TrainingSpec,
    rows: int,
    stem: Stem | None = None,
) -> int:
    """The peak memory of all that depends on the network, when it trains on `rows` rows.

    The data is not counted. The validation rows are taken to be no more than the training rows.
    """
    layout, rows = lay_out(widths, model.activation, model.output, stem), max(rows, 1)
    sizes = training_sizes(layout, model.ensemble, training, rows)
    chunk, threads = scoring_sizes(layout, training, rows)
    network = model.ensemble * layout.parameter_count
    kept = 2 * network + sum(map(math.prod, sizes.state.values()))  # With the best so far.
    gradients = sizes.threads * (layout.parameter_count + layout.scratch_size)
    training_room = gradients + layout.workspace_size(sizes.slots, True)
    scoring_room = layout.workspace_size(chunk, True) + layout.scratch_size
    # Before training, a copy of a few rows is scored in a room of its own.
    at_start = 2 * scoring_room
    # The best network is served, and a checkpoint is held while it is copied to be stored, or
    # while the model's file is written and read back.
    at_end = training_room + network + kept + max(kept, 3 * network)
    return 4 * (kept + threads * scoring_room + max(at_start, at_end))
