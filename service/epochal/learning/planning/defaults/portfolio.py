"""Which settings a table's networks are trained with, and over how many folds."""

from typing import NamedTuple

from epochal.learning.planning.defaults.subjects import rounded
from epochal.learning.planning.layering import yielding
from epochal.specs.job import Fields, JobSpec


class Change(NamedTuple):
    """How a setting differs from the job's own `model` and `training`."""

    model: Fields = {}  # noqa: RUF012
    training: Fields = {}  # noqa: RUF012
    times: dict[str, float] = {}  # noqa: RUF012
    """Factors for fields of `training`."""

    @property
    def length(self) -> float:
        return self.times.get("epochs", 1)


_STEPS: Fields = {"numbers": "steps"}
_SMOOTH: Fields = {"numbers": "whitened", "activation": "silu", "dropout": 0.0}
_PENALISED: Fields = {"optimizer": "adam"}
"""Its decay is a penalty, which silences useless inputs altogether. It takes far less of it."""

PORTFOLIO = [
    Change(),
    Change(_STEPS, times={"weight_decay": 0.4, "batch_size": 2, "epochs": 0.7}),
    Change(_SMOOTH, _PENALISED, {"weight_decay": 0.002, "batch_size": 2}),
    Change({"hidden": [32, 32]}, _PENALISED, {"weight_decay": 0.01, "epochs": 0.5}),
    Change({"hidden": []}, times={"weight_decay": 3, "epochs": 0.5}),
]
ACCURATE = [
    *PORTFOLIO,
    Change(
        {"numbers": "whitened", "hidden": [64, 64, 64], "dropout": 0.0},
        times={"weight_decay": 0.15, "batch_size": 2, "epochs": 1.5},
    ),
    Change({"activation": "silu"}, _PENALISED, {"weight_decay": 0.002}),
    Change(_STEPS, times={"epochs": 0.3}),
]
"""Each list runs from the most useful, since a large table affords only its start."""

_FEWEST_ROWS = 20
_FEWEST_EPOCHS = 12
_SCARCE_ROWS, _AMPLE_ROWS = 5_000, 100_000
_WORK = {False: 1e7, True: 6e7}
"""Rows seen by all networks together, each counting for more if it has many columns."""
_MOST_FIRST_WEIGHTS = {False: 8_000_000, True: 24_000_000}
"""In the first layers of all networks together."""


class Size(NamedTuple):
    rows: int
    """All but the test rows."""
    columns: int
    inputs: int

    def epoch_work(self, folds: int) -> float:
        return (folds - 1) * self.rows * (1 + self.columns / 20)


def count_folds(rows: int, accurate: bool) -> int:
    """More folds leave each network more of the rows, which counts where they are scarce."""
    return 10 if accurate and rows < _SCARCE_ROWS else 5


def bagged(usual: Fields, size: Size, folds: int, accurate: bool) -> Fields:
    """Changes to a table's `usual` fields. Many narrow networks beat a few wide ones."""
    lengths = sum(change.length for change in (ACCURATE if accurate else PORTFOLIO))
    # Epochs give way first, then settings.
    epochs = max(_FEWEST_EPOCHS, int(_WORK[accurate] / lengths / size.epoch_work(folds)))
    width = 128 if size.rows >= _AMPLE_ROWS else 64
    return {
        "model": {"hidden": [width, width]},
        "training": {"epochs": min(epochs, usual["training"]["epochs"])},
    }


def affordable(spec: JobSpec, size: Size, folds: int) -> list[Change]:
    """None of them where the table is too small or too large for folds."""
    accurate = spec.preset == "accurate"
    changes, work = list[Change](), 0.0
    for change in ACCURATE if accurate else PORTFOLIO:
        work += size.epoch_work(folds) * spec.training.epochs * change.length
        weights = (len(changes) + 1) * folds * size.inputs * max(spec.model.hidden, default=1)
        if (
            size.rows < _FEWEST_ROWS
            or work > _WORK[accurate]
            or weights > _MOST_FIRST_WEIGHTS[accurate]
        ):
            break
        changes.append(change)
    return changes


def settings(changes: list[Change], spec: JobSpec, given: Fields) -> list[Fields]:
    """As a spec's `portfolio`. None changes a given field, and none is there twice."""
    found: list[Fields] = []
    for change in changes:
        training = dict(change.training)
        for name, factor in change.times.items():
            if isinstance(usual := getattr(spec.training, name), int):
                training[name] = max(1, round(usual * factor))
            elif isinstance(usual, float):
                training[name] = rounded(usual * factor)
        setting = yielding({"model": change.model, "training": training}, given)
        # A decay means something else to each optimiser, and momentum nothing to most.
        tied = {"optimizer", "weight_decay", "momentum"} & given.get("training", {}).keys()
        if setting not in found and not (tied and "optimizer" in training):
            found.append(setting)
    return found if len(found) > 1 else []
