"""Finding columns that give the target away, on a sample of the training rows."""

from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from epochal.data.protocols import Encoding, Floats, Indices, Variable
from epochal.learning.labelled import Labelled
from epochal.wording import listed

_SAMPLE = 4_000
_FEWEST_ROWS = 20
_MOST_SUMMED = 200
_ALONE = 0.01
_SUMMED = 1e-4
"""The share of the target's variation left unexplained, below which columns are named."""
_OF_EACH = 200
_FEWEST_FILLED = 8
_VARIED = 4
_NEARLY_ALL, _MOSTLY, _GOOD_PART, _STRAYS = 0.85, 0.8, 0.3, 0.02


class Leaks(NamedTuple):
    by_value: list[str]
    by_being_filled: list[str]

    def suspects(self, vouched: list[str]) -> list[str]:
        return [name for name in (*self.by_value, *self.by_being_filled) if name not in vouched]

    def warnings(self, vouched: list[str]) -> Iterator[str]:
        ways = "almost exactly", "just by being filled in or not"
        found = [
            f"{listed(suspects)} can give the target away {way}"
            for names, way in zip(self, ways, strict=True)
            if (suspects := [name for name in names if name not in vouched])
        ]
        if found:
            yield (
                f"Possible leak: {', and '.join(found)}. If that is not known when you predict, "
                "add it to `ignore`, or the scores will mislead. If it is, name it in `keep` to "
                "vouch for it, so that the model can be promoted."
            )
        if kept := [name for names in self for name in names if name in vouched]:
            yield (
                f"{listed(kept)} can give the target away, but `keep` vouches that it is known "
                "when you predict."
            )


def find_leaks(train: Labelled, encoding: Encoding, known: Collection[str | None]) -> Leaks:
    """The `known` columns say when a row is, or whose: their values may well tell its target."""
    if not encoding.variables or train.size < _FEWEST_ROWS:
        return Leaks([], [])
    sample = train.sample(_SAMPLE)
    by_value = [name for name in _telling_by_value(sample, encoding) if name not in known]
    filled = _telling_by_being_filled(train, sample, encoding)
    return Leaks(by_value, [name for name in filled if name not in by_value])


def _telling_by_value(sample: Labelled, encoding: Encoding) -> list[str]:
    target, classes = sample.targets, bool(sample.classes)
    if target.min() == target.max():
        return []
    if not classes:
        target = _standardised(target)
    leaks, numbers = [], {}
    # A quantity that follows a date has a trend or a season. A class that does was cut from it.
    dates = {c.name for c in sample.source.info.columns if c.type == "date" and not classes}
    for variable, values in _readings(sample, encoding):
        is_date = variable.column in dates
        if not is_date and _unexplained(values, target, variable.ordered, classes) < _ALONE:
            leaks.append(variable.column)
        elif variable.ordered and not variable.cyclic:
            numbers[variable.column] = np.nan_to_num(values, nan=0)
    if not classes and 1 < len(numbers) <= min(_MOST_SUMMED, sample.size // 3):
        leaks += _summands(numbers, target)
    return list(dict.fromkeys(leaks))


def _readings(sample: Labelled, encoding: Encoding) -> Iterator[tuple[Variable, Floats]]:
    """Each variable's values, but a column's several scores as one: the class that they point to.

    Scores that are a model's only inputs are meant to tell the target.
    """
    variables, cells = encoding.variables, sample.read(encoding).T
    scores: dict[Variable, list[Floats]] = {}
    for variable, values in zip(variables, cells, strict=True):
        if variable.learned:
            scores.setdefault(variable._replace(blank=0), []).append(values)
        else:
            yield variable, values
    if len({variable.column for variable in variables}) == 1:
        return
    for variable, (first, *others) in scores.items():
        if others:
            yield variable._replace(ordered=False), np.argmax([first, *others], axis=0) + 0 * first
        else:
            yield variable, first


def _telling_by_being_filled(train: Labelled, sample: Labelled, encoding: Encoding) -> list[str]:
    """Columns such as a refund, which are filled in once the outcome is known."""
    outcomes = train.all_targets
    if not train.classes:  # The commonest value, as where most claims are 0, and any other.
        outcomes = (outcomes != _mode(sample.targets)).astype(np.intp)
    sizes = np.bincount(outcomes[train.rows])
    rows = np.union1d(sample.rows, _some_of_each(train.rows, outcomes[train.rows], sizes))
    sample, leaks = sample._replace(rows=rows), []
    outcomes, target = outcomes[rows], _standardised(sample.targets)
    seen = np.bincount(outcomes, minlength=len(sizes))
    for variable, values in zip(encoding.variables, sample.read(encoding).T, strict=True):
        blank = np.isnan(values) | (values == variable.blank)
        for unset, is_blank in (blank, True), (_at_default(values, blank, variable), False):
            if not _FEWEST_FILLED <= unset.sum() <= len(rows) - _FEWEST_FILLED:
                continue
            sides = (np.bincount(outcomes[side], minlength=len(sizes)) for side in (unset, ~unset))
            if any(_marks_an_outcome(marked, seen, sizes, is_blank) for marked in sides) or (
                not train.classes
                and np.mean(_standardised(unset.astype(float)) * target) ** 2 > _MOSTLY
            ):
                leaks.append(variable.column)
    return list(dict.fromkeys(leaks))


def _some_of_each(rows: Indices, outcomes: NDArray[Any], sizes: NDArray[Any]) -> Indices:
    """Rows of each outcome, since a plain sample may hardly hold a rare one."""
    wanted = min(_OF_EACH, _SAMPLE / len(sizes))
    return rows.compress(np.random.default_rng(0).random(len(rows)) * sizes[outcomes] < wanted)


def _mode(values: Floats) -> float:
    distinct, counts = np.unique(values, return_counts=True)
    return float(distinct[counts.argmax()])


def _at_default(values: Floats, blank: NDArray[np.bool_], variable: Variable) -> NDArray[np.bool_]:
    """The cells that are empty, or hold what stands for that among varied values: 0, "none"."""
    distinct, counts = np.unique(values[~blank], return_counts=True)
    if variable.cyclic or variable.learned or len(distinct) < _VARIED:
        return np.zeros_like(blank)
    second, first = np.sort(counts)[-2:]
    return blank | (values == distinct[counts.argmax()]) if first > 2 * second else blank


def _marks_an_outcome(
    marked: NDArray[Any], seen: NDArray[Any], sizes: NDArray[Any], is_blank: bool
) -> bool:
    """Of each outcome's `sizes` rows, `seen` were looked at and `marked` of those bear a mark."""
    shares = marked / np.maximum(seen, 1)
    own = int(shares.argmax())
    hits, all_marked = shares[own] * sizes[own], shares @ sizes
    others = seen.sum() - seen[own]
    if min(marked[own], others) < _FEWEST_FILLED:
        return False
    strays = (all_marked - hits) / (sizes.sum() - sizes[own])
    # Among many classes, a mark that several share does not say which.
    singles_out = len(sizes) == 2 or hits > _MOSTLY * all_marked
    nearly_all = shares[own] - strays > _NEARLY_ALL
    # Or it is on a good part of one outcome and on no other, where chance would put it on many.
    only = shares[own] > _GOOD_PART and strays < shares[own] * _STRAYS and shares[own] * others > 20
    return bool(singles_out and (nearly_all or (only and is_blank)))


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
