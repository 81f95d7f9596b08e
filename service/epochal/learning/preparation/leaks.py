"""Finding columns that give the target away, on a sample of the training rows."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from epochal.data.protocols import Encoding, Floats
from epochal.learning.labelled import Labelled
from epochal.wording import listed

_SAMPLE = 4_000
_FEWEST_ROWS = 20
_MOST_SUMMED = 200
_ALONE = 0.01
_SUMMED = 1e-4
"""The share of the target's variation left unexplained, below which columns are named."""


def find_leaks(train: Labelled, encoding: Encoding) -> list[str]:
    sample = train.sample(_SAMPLE)
    target, classes = sample.targets, bool(train.classes)
    if not encoding.variables or sample.size < _FEWEST_ROWS or target.min() == target.max():
        return []
    if not classes:
        target = _standardised(target)
    leaks, numbers = [], {}
    for variable, values in zip(encoding.variables, sample.read(encoding).T, strict=True):
        if _unexplained(values, target, variable.ordered, classes) < _ALONE:
            leaks.append(variable.column)
        elif variable.ordered and not variable.cyclic:
            numbers[variable.column] = np.nan_to_num(values, nan=0)
    if not classes and 1 < len(numbers) <= min(_MOST_SUMMED, sample.size // 3):
        leaks += _summands(numbers, target)
    return list(dict.fromkeys(leaks))


def leak_warnings(leaks: list[str], vouched: list[str]) -> Iterator[str]:
    if suspects := [column for column in leaks if column not in vouched]:
        yield (
            f"Possible leak: {listed(suspects)} can give the target away almost exactly. If that "
            "is not known when you predict, add it to `ignore`, or the scores will mislead. "
            "If it is known, vouch for it in `keep`: until then the model is not promoted."
        )


def _unexplained(values: Floats, target: NDArray[Any], ordered: bool, classes: bool) -> float:
    """How much rows that are neighbours by `values` differ in target, as a share of any two."""
    values = np.nan_to_num(values, nan=np.finfo(np.float64).max)
    order = np.argsort(values, kind="stable")
    values, target = values[order], target[order]
    equal = values[1:] == values[:-1]
    # Where most values repeat, as in a category, only equal ones are neighbours.
    repeats = equal.mean() > 0.5
    if not repeats and not ordered:
        return 1.0
    first, second = (
        (target[1:][equal], target[:-1][equal]) if repeats else (target[1:], target[:-1])
    )
    if not classes:
        return float(np.mean((first - second) ** 2) / 2) if first.std() > 0.5 else 1.0
    shares = np.bincount(first) / len(first)
    by_chance = (1 - shares @ shares) * len(first)
    borders = 0 if repeats else np.count_nonzero(shares) - 1
    differing = np.count_nonzero(first != second) - borders
    return float(differing / by_chance) if by_chance >= _FEWEST_ROWS / 2 + borders else 1.0


def _summands(numbers: dict[str, Floats], target: Floats) -> list[str]:
    """The columns of which the target is a weighted sum, if it is one."""
    inputs = np.column_stack([_standardised(values) for values in numbers.values()])
    weights = np.linalg.lstsq(inputs, target)[0]
    if np.mean((inputs @ weights - target) ** 2) > _SUMMED:
        return []
    return [name for name, weight in zip(numbers, weights, strict=True) if abs(weight) > 0.01]


def _standardised(values: Floats) -> Floats:
    values = values / (np.abs(values).max() or 1)
    return np.asarray((values - values.mean()) / (values.std() or 1))
