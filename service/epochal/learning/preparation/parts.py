"""Dividing a job's labelled rows into training, validation and test parts."""

from typing import NamedTuple

import numpy as np

from epochal.data import fingerprints
from epochal.data.dataset import Dataset, Selection
from epochal.data.fingerprints import EMPTY, Fingerprints
from epochal.data.protocols import Indices
from epochal.data.splits import NO_FOLD, Splitter, sample_per_class
from epochal.errors import Invalid
from epochal.learning.identity import (
    by_column,
    identifying,
    numbered,
    repeat_by_chance,
    with_targets,
)
from epochal.learning.labelled import Labelled
from epochal.learning.lineage import TEST, VALIDATION, Ancestor
from epochal.learning.preparation.fairness import fit_to_judge, keep_folds, keep_sides
from epochal.learning.preparation.gathering import Gathered
from epochal.specs.job import JobSpec
from epochal.wording import counted_rows


class Parts(NamedTuple):
    train: Labelled
    validation: Labelled
    test: Labelled

    def judges(self) -> tuple[Labelled, Labelled]:
        """The rows that give the validation and the test figures."""
        exhaustive = self.train.source.outline.traits.exhaustive
        return (self.train, self.train) if exhaustive else (self.validation, self.test)

    def whole(self) -> Labelled:
        """The rows of all parts, but for those that another dataset gave."""
        own = [part.rows for part in self if part.source is self.train.source]
        return self.train._replace(rows=np.sort(np.concatenate(own)), folds=None)

    def held_out(self) -> Labelled:
        """Those of the `whole` that are not training rows."""
        whole = self.whole()
        return whole._replace(rows=np.setdiff1d(whole.rows, self.train.rows))

    def unfolded(self) -> "Parts":
        """For one network: the first fold gives its validation rows, unless there are some."""
        train = self.train._replace(folds=None)
        if self.validation.size or not (is_first := self.train.own_folds == 0).any():
            return self._replace(train=train)
        sides = (train._replace(rows=train.rows[chosen]) for chosen in (~is_first, is_first))
        return Parts(next(sides), next(sides), self.test)


def divide(
    spec: JobSpec, gathered: Gathered, parent: Ancestor | None = None, *, by_position: bool = False
) -> Parts:
    """Adds to the warnings of `gathered`.

    A row's side follows from its group, id or inputs, unless it is drawn `by_position`.
    """
    selection, whole, held_out, warnings = gathered
    dataset = whole.source
    splitter = Splitter(whole.all_targets if whole.classes else None)
    if not dataset.outline.traits.published:
        keys, groups = _identify(spec, dataset, selection, warnings)
        splitter = splitter._replace(keys=None if by_position else keys, groups=groups)
        whole = whole._replace(clusters=groups)
    if spec.time_column:
        splitter = splitter._replace(times=dataset.values(spec.time_column))

    random = np.random.default_rng(spec.split_seed)
    rows = _split(spec, whole, splitter, random)
    if parent:
        rows = keep_sides(spec, whole, rows, selection, parent, warnings)
    for field, share, held in (
        ("test", spec.test, rows[2]),
        ("validation", spec.validation, rows[1]),
    ):
        if share and not len(held):
            warnings.append(
                f"No rows could be spared for {field}, so there are no {field} figures."
            )
    if spec.samples_per_class:
        rows[0] = sample_per_class(rows[0], whole.all_targets, spec.samples_per_class, random)

    parts = Parts(*(whole._replace(rows=part) for part in rows))
    if spec.folds:
        folds = np.full(len(whole.all_targets), NO_FOLD, np.int8)
        folds[rows[0]] = splitter.deal(rows[0], spec.folds, random)
        train = parts.train._replace(folds=folds)
        if parent:
            train = train._replace(folds=keep_folds(train, selection, parent))
        parts = parts._replace(train=train)
    for field, other in held_out.items():
        own = fit_to_judge(spec, field, other, gathered, parent)
        parts = parts._replace(**{field.removesuffix("_dataset"): own})
    return parts


def _identify(
    spec: JobSpec, dataset: Dataset, selection: Selection, warnings: list[str]
) -> tuple[Fingerprints, Indices | None]:
    """Each row's key, and the first row of its group if any rows must stay together."""
    selection = identifying(dataset, selection)
    keys = dataset.fingerprints(selection.schema)
    if dataset.originals is not None:
        keys = keys[dataset.originals]
    elif repeat_by_chance(dataset, selection):
        keys = numbered(with_targets(keys, dataset, spec.target))
    if spec.group_column:
        keys = _or_else(by_column(dataset, spec.group_column), keys)
    _, first, group, sizes = np.unique(keys, True, True, True)
    if selection.id_column:
        keys = _or_else(by_column(dataset, selection.id_column) * (sizes[group] == 1), keys)
    copies = len(keys) - len(first)
    if not copies or (spec.time_column and not spec.group_column):
        return keys, None
    if not spec.group_column and (spec.test or spec.validation or spec.folds):
        warnings.append(
            f"Found {counted_rows(copies)} with the same inputs as an earlier row. "
            "Identical rows were kept on one side of the split."
        )
    return keys, first[group]


def _or_else(preferred: Fingerprints, others: Fingerprints) -> Fingerprints:
    return np.where(preferred != EMPTY, preferred, others)


def _split(
    spec: JobSpec, whole: Labelled, splitter: Splitter, random: np.random.Generator
) -> list[Indices]:
    dataset, rows = whole.source, whole.rows
    if splitter.keys is not None:
        salt = random.integers(2**64, dtype=np.uint64)
        splitter = splitter._replace(keys=fingerprints.scrambled(splitter.keys ^ salt))
    held = {}
    for side, share, fixed in (
        (TEST, spec.test, dataset.test_rows),
        (VALIDATION, spec.validation, dataset.validation_rows),
    ):
        if fixed is None:
            rows, held[side] = splitter.hold_out(rows, share, random)
        else:
            if (originals := dataset.originals) is None:
                rows = rows[~np.isin(rows, fixed)]
            else:  # A copy of a held-out row is on neither side.
                fixed = fixed[np.isin(fixed, rows)]
                rows = rows[~np.isin(originals[rows], originals[fixed])]
                if not len(rows):
                    raise Invalid(
                        "every picture to train on has a copy among those that are held out. "
                        "Put each picture in only one of train/, val/ and test/.",
                        "dataset",
                    )
            held[side] = fixed if share or side == TEST else fixed[:0]
    if spec.time_column and spec.group_column and spec.test and not len(held[TEST]):
        raise Invalid(
            f"every group begins at the same {spec.time_column!r}, so none can be held out as "
            "later. Leave it out to forecast for these groups, or `time_column` to score new ones.",
            "group_column",
        )
    return [rows, held[VALIDATION], held[TEST]]
