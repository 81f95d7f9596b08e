"""Sets up the compiled loops for a spec, and runs them on its threads."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numba
import numpy as np

from epochal.engine.descent import Plan, Room, State, descend, draw_order
from epochal.engine.inference import METRICS, infer
from epochal.engine.layout import chunk_limit, make_workspace
from epochal.engine.machine import Floats, aligned_zeros
from epochal.engine.network import Network
from epochal.engine.optimizers import OPTIMIZERS, SCHEDULES, Optimizer
from epochal.engine.outputs import Objective
from epochal.engine.passes import Labels
from epochal.engine.products import BLOCK, MAX_ROWS
from epochal.engine.rows import Examples, Rows, plain
from epochal.specs.job import JobSpec

CORES: int = numba.config.NUMBA_DEFAULT_NUM_THREADS  # type: ignore[attr-defined]
"""How many this process may use. More threads than cores would only wait for each other."""


class Crew:
    """Runs a function on each of a number of threads, the caller's among them."""

    def __init__(self, threads: int) -> None:
        self.threads = threads = max(1, min(threads, CORES))
        self._pool = ThreadPoolExecutor(threads - 1, "epochal-engine") if threads > 1 else None

    def run(self, function: Callable[..., Any], *args: Any) -> Any:
        if self._pool is None:
            return function(*args, 0, 1)
        others = [
            self._pool.submit(function, *args, i, self.threads) for i in range(1, self.threads)
        ]
        result = function(*args, 0, self.threads)
        for other in others:
            other.result()
        return result


class Trainer:
    """Trains the members of `network`, in place. All that it changes is in `state`."""

    def __init__(self, spec: JobSpec, network: Network, examples: Examples) -> None:
        training, count = spec.training, len(examples.rows)
        batch = count if training.batch_size == "full" else min(training.batch_size, count)
        chunks = -(-batch // chunk_limit(network.widths))
        optimizer = Optimizer(
            OPTIMIZERS.index(training.optimizer),
            SCHEDULES.index(training.schedule),
            training.epochs * -(-count // batch),
            float(training.learning_rate),
            float(training.tau0),
            float(training.kappa),
            float(training.momentum),
            float(training.weight_decay),
            float(training.averaging),
        )
        self._plan = Plan(
            optimizer, batch, -(-batch // chunks), float(spec.model.dropout), spec.seed
        )
        self.batch = batch
        self._network, self._labels = network, _labels(spec, network, examples)
        members, size = network.parameters.shape
        adam = training.optimizer != "sgd"
        self.state = State(
            network.parameters,
            aligned_zeros(members * (adam or training.momentum > 0), size),
            aligned_zeros(members * adam, size),
            aligned_zeros(members * (training.averaging > 0), size),
            aligned_zeros(size * (chunks > 1)),
            np.zeros(1),
        )
        # Below some 500,000 multiplications a step, threads would wait more than they work.
        self._crew = Crew(min(training.threads, batch * size // 500_000))
        self._rooms: dict[bool, Room] = {}

    @property
    def scored_parameters(self) -> Floats:
        """The weights to score and serve."""
        return self.state.average if len(self.state.average) else self.state.parameters

    def begin(self, rows: Rows, epoch: int, member: int) -> None:
        """Prepare one member's pass over `rows`. Epochs count from 0."""
        widths, plan, count = self._network.widths, self._plan, len(self._labels.targets)
        if (len(rows), rows.width) != (count, widths[0]):
            raise ValueError(f"expected {count} rows of {widths[0]} inputs")
        in_full = _in_full(rows, widths, plan.chunk)
        if in_full not in self._rooms:
            threads = self._crew.threads
            slots = plan.chunk * (threads if plan.chunk < plan.batch else 1)
            self._rooms[in_full] = Room(
                make_workspace(widths, slots, threads, in_full),
                np.arange(count),
                aligned_zeros(threads, self.state.parameters.shape[1]),
                np.zeros(slots),
                np.zeros(1, np.int64),
            )
        room = self._rooms[in_full]
        if plan.batch < count:
            draw_order(room.order, plan.seed, member, epoch)
        net = self._network.architecture
        self._pass = net, plan, self.state, room, rows.storage, self._labels, epoch, member

    def train(self, position: int, until: int) -> int:
        """Go on with the pass from row `position` to at least `until`; return the row reached."""
        reached: int = self._crew.run(descend, *self._pass, position, until)
        if reached == len(self._labels.targets):
            del self._pass  # Frees distorted rows before the next ones are made.
        return reached


class Scorer:
    """Finds the loss and the metric of an ensemble on fixed examples."""

    def __init__(self, spec: JobSpec, network: Network, examples: Examples) -> None:
        rows = examples.rows
        self.count = len(rows)
        self._architecture, self._metric = network.architecture, spec.metric
        self._crew = Crew(min(spec.training.threads, self.count // MAX_ROWS))
        step, threads = min(self.count, chunk_limit(network.widths)), self._crew.threads
        in_full = _in_full(rows, network.widths, step)
        work = make_workspace(network.widths, step * threads, threads, in_full)
        self._marks = np.zeros((3, self.count))
        self._arguments = (
            rows.storage,
            np.arange(self.count),
            work,
            np.empty((self.count, network.widths[-1]), np.float32),
            _labels(spec, network, examples),
            METRICS.index(spec.metric),
            self._marks,
        )

    def mark(self, parameters: Floats, first: int, last: int) -> None:
        self._crew.run(infer, self._architecture, parameters, *self._arguments, first, last)

    def totals(self) -> tuple[float, float]:
        """The loss and the metric, once every row is marked."""
        loss, score, _ = np.add.reduce(self._marks, axis=1).tolist()
        score /= self.count
        return loss / self.count, score**0.5 if self._metric == "rmse" else score


def _in_full(rows: Rows, widths: tuple[int, ...], chunk: int) -> bool:
    """Whether to write sparse rows out in full, so that blocks of weights stay in the cache."""
    return rows.storage.dense or (widths[1] >= BLOCK and chunk >= 16 and rows.density > 0.06)


def _labels(spec: JobSpec, network: Network, examples: Examples) -> Labels:
    rows, targets, weights = examples
    classes = targets.dtype.kind != "f"
    weights = np.ones(len(rows), np.float32) if weights is None else weights / weights.mean()
    # The kernels check no bounds.
    if rows.width != network.widths[0] or not targets.shape == weights.shape == (len(rows),):
        raise ValueError("the rows, targets, weights and network differ in size")
    if classes and not 0 <= targets.min() <= targets.max() < network.widths[-1]:
        raise ValueError("a target is not one of the network's classes")
    if classes == (spec.metric == "rmse"):
        raise ValueError(f"the metric {spec.metric} does not suit these targets")
    smoothing = float(spec.training.label_smoothing)
    objective = Objective(spec.model.loss == "cross_entropy", classes, smoothing)
    return Labels(objective, plain(targets, np.float32), plain(weights, np.float32))
