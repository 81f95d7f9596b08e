"""How much memory training takes."""

from epochal.engine.layout import chunk_limit, parameter_count, workspace_sizes
from epochal.engine.trainer import CORES
from epochal.specs.network import ModelSpec, TrainingSpec


def training_bytes(
    widths: tuple[int, ...], model: ModelSpec, training: TrainingSpec, rows: int
) -> int:
    """The peak of all that depends on the network, when it trains on `rows` rows."""
    size, limit = parameter_count(widths), chunk_limit(widths)
    batch = rows if training.batch_size == "full" else min(training.batch_size, rows)
    threads, adam = min(training.threads, CORES), training.optimizer != "sgd"
    followers = (adam or training.momentum > 0) + adam + (training.averaging > 0)
    saved = model.ensemble * size * (2 + followers) + size * (batch > limit)
    work = sum(workspace_sizes(widths, limit * threads, threads, True))
    # A checkpoint is copied twice as it is written, and the best network once to be served.
    return 4 * (3 * saved + (model.ensemble + threads) * size + 2 * work)
