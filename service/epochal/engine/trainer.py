"""Sets up the compiled loops, and runs them on a job's threads."""

import math

import numpy as np

from epochal.engine.backprop import train
from epochal.engine.inference import METRICS, infer, mean_score
from epochal.engine.kernels.crew import Crew, Room, Seat
from epochal.engine.kernels.machine import Floats, aligned_zeros
from epochal.engine.kernels.products import BLOCK
from epochal.engine.kernels.randomness import draw_order
from epochal.engine.layers.outputs import Objective
from epochal.engine.network import Network
from epochal.engine.optimizers import OPTIMIZERS, SCHEDULES, Optimizer
from epochal.engine.rows import Examples, Rows, plain
from epochal.engine.sizes import scoring_sizes, training_sizes
from epochal.engine.state import Labels, Lesson, State
from epochal.specs.sections import ModelSpec, TrainingSpec


class Trainer:
    """Trains the members of `network`, in place. All that it changes is in `state`."""

    def __init__(
        self,
        network: Network,
        examples: Examples,
        model: ModelSpec,
        training: TrainingSpec,
        seed: int,
    ) -> None:
        count = len(examples.rows)
        self._sizes = sizes = training_sizes(network.layout, network.members, training, count)
        self.batch = sizes.batch
        self._network, self._dropout, self._seed = network, float(model.dropout), seed
        self._labels = _labels(network, examples, model, training)
        extras = training.momentum or training.weight_decay or training.averaging
        self._optimizer = Optimizer(
            OPTIMIZERS.index(training.optimizer),
            SCHEDULES.index(training.schedule),
            training.epochs * -(-count // sizes.batch),
            float(training.learning_rate),
            float(training.tau0),
            float(training.kappa),
            float(training.momentum),
            float(training.weight_decay),
            float(training.averaging),
            plain=training.optimizer == "sgd" and not extras and sizes.chunk == sizes.batch,
        )
        arrays = {name: aligned_zeros(*shape) for name, shape in sizes.state.items()}
        self.state = State(network.parameters, loss=np.zeros(1), **arrays)
        self._crew = Crew(sizes.threads)
        self._room: Room | None = None

    @property
    def scored_parameters(self) -> Floats:
        """The weights to score and serve."""
        return self.state.average if len(self.state.average) else self.state.parameters

    def begin(self, rows: Rows, epoch: int, member: int) -> None:
        """Prepare one member's pass over `rows`. Epochs count from 0."""
        network, sizes, count = self._network, self._sizes, len(self._labels.targets)
        if (len(rows), rows.width) != (count, network.widths[0]):
            raise ValueError(f"expected {count} rows of {network.widths[0]} inputs")
        rows, in_full = _as_read(rows, network, sizes.chunk)
        if self._room is None or self._room.work.in_full != in_full:
            self._room = None  # Freed before the next is made.
            self._room = Room(
                np.arange(count),
                sizes.batch,
                sizes.chunk,
                network.layout.workspace(sizes.slots, in_full, sizes.threads),
                aligned_zeros(sizes.threads, network.layout.parameter_count),
                np.zeros(sizes.slots),
                np.zeros(1, np.int64),
            )
        if sizes.batch < count:
            draw_order(self._room.order, self._seed, member, epoch)
        rules = network.layout.table, self._optimizer, self._dropout
        self._lesson = Lesson(*rules, rows.storage, self._labels, self._seed, member, epoch)

    def train(self, position: int, until: int) -> int:
        """Go on with the pass from row `position` to at least `until`; return the row reached."""
        reached: int = self._crew.run(train, self._lesson, self.state, self._room, position, until)
        if reached == len(self._labels.targets):
            del self._lesson  # Frees distorted rows before the next ones are made.
        return reached


class Scorer:
    """Finds the loss and the outputs of an ensemble on fixed examples."""

    def __init__(
        self,
        network: Network,
        examples: Examples,
        model: ModelSpec,
        training: TrainingSpec,
        metric: str,
    ) -> None:
        rows, labels = examples.rows, _labels(network, examples, model, training)
        if labels.objective.classes == (metric == "rmse"):
            raise ValueError(f"the metric {metric} does not suit these targets")
        self.count = len(rows)
        self._table = network.layout.table
        chunk, threads = scoring_sizes(network.layout, training, self.count)
        rows, in_full = _as_read(rows, network, chunk)
        self._crew = Crew(threads)
        self._workspaces = [network.layout.workspace(chunk, in_full) for _ in range(threads)]
        self._marks = np.zeros((2, self.count))
        self.outputs = np.empty((self.count, network.widths[-1]), np.float32)
        self._arguments = rows.storage, np.arange(self.count), self.outputs, labels, self._marks

    def mark(self, parameters: Floats, first: int, last: int) -> None:
        self._crew.run(self._mark_share, parameters, first, last)

    def _mark_share(self, parameters: Floats, first: int, last: int, seat: Seat) -> None:
        work = self._workspaces[seat.thread]
        infer(self._table, parameters, *self._arguments, work, *seat.share(first, last))

    def loss(self) -> float:
        """Once every row is marked."""
        return float(np.add.reduce(self._marks[0])) / self.count


def score_of(metric: str, predictions: np.ndarray, targets: np.ndarray) -> float:
    arrays = plain(predictions, np.float32), plain(targets, np.float32)
    score: float = mean_score(METRICS.index(metric), *arrays)
    return math.sqrt(score) if metric == "rmse" else score


def _as_read(rows: Rows, network: Network, chunk: int) -> tuple[Rows, bool]:
    """The rows to read, and whether to write them in full, so that weights stay in the cache."""
    suits_blocks = network.widths[1] >= BLOCK and chunk >= 16
    if not (network.stem or suits_blocks):
        rows = rows.packed
    return rows, bool(network.stem) or rows.storage.dense or (suits_blocks and rows.density > 0.06)


def _labels(
    network: Network, examples: Examples, model: ModelSpec, training: TrainingSpec
) -> Labels:
    rows, targets, weights, logarithmic = examples
    classes = targets.dtype.kind != "f"
    weights = np.ones(len(rows), np.float32) if weights is None else weights / weights.mean()
    # The kernels check no bounds.
    if rows.width != network.widths[0] or not targets.shape == weights.shape == (len(rows),):
        raise ValueError("the rows, targets, weights and network differ in size")
    if classes and not 0 <= targets.min() <= targets.max() < network.widths[-1]:
        raise ValueError("a target is not one of the network's classes")
    smoothing = float(training.label_smoothing)
    objective = Objective(model.loss == "cross_entropy", classes, smoothing, logarithmic)
    if logarithmic:
        targets = np.maximum(targets, 0)
    return Labels(objective, plain(targets, np.float32), plain(weights, np.float32))
