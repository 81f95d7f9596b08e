"""Keeping rows that a model would know already out of those that judge it."""

import numpy as np

from epochal.data.dataset import Selection
from epochal.data.fingerprints import EMPTY
from epochal.data.protocols import Indices
from epochal.data.splits import FoldNumbers
from epochal.errors import Invalid
from epochal.learning.identity import by_column, entities, repeat_by_chance
from epochal.learning.labelled import Labelled
from epochal.learning.lineage import TEST, TRAIN, UNKNOWN, VALIDATION, Ancestor
from epochal.learning.preparation.gathering import Gathered
from epochal.specs.job import JobSpec
from epochal.wording import counted_rows


def keep_sides(
    spec: JobSpec,
    whole: Labelled,
    rows: list[Indices],
    selection: Selection,
    parent: Ancestor,
    warnings: list[str],
) -> list[Indices]:
    """Rows that the parent knows go back to the side that they had."""
    if not parent.learned:
        warnings.append(
            "The rows that the model of init_from learned from are not known. If some of them "
            "are held out here, the scores may flatter the model."
        )
        return rows
    dataset = whole.source
    had = parent.learned.sides(parent.model, dataset, selection.id_column, whole.clusters)
    sides = np.full(len(had), UNKNOWN, np.uint8)
    for side, part in enumerate(rows):
        sides[part] = side
    # An order in time or a published split still holds: there a row can only leave the judges.
    fixed = spec.time_column or dataset.test_rows is not None
    moving = (sides != UNKNOWN) & (had < sides if fixed else had != UNKNOWN)
    homes = np.array([side if len(part) else TRAIN for side, part in enumerate(rows)], np.uint8)
    sides[moving] = homes[had[moving]]
    if len(rows[TEST]) and TEST not in sides:
        warnings.append(
            "The model of init_from has learned from every row that would be held out. "
            "For figures, add new rows or give a `test_dataset`."
        )
    return [np.flatnonzero(sides == side) for side in (TRAIN, VALIDATION, TEST)]


def keep_folds(train: Labelled, selection: Selection, parent: Ancestor) -> FoldNumbers:
    """A row that the parent learned from is out of fold only for the networks that left it out."""
    assert train.folds is not None
    if not parent.learned:
        return train.folds
    sides, had = parent.learned.places(
        parent.model, train.source, selection.id_column, train.clusters
    )
    return np.where(sides == TRAIN, had, train.folds)


def fit_to_judge(
    spec: JobSpec, field: str, other: Labelled, gathered: Gathered, parent: Ancestor | None
) -> Labelled:
    """The rows of another dataset, less those that the job may not be judged on."""
    selection, whole, _, warnings = gathered
    dataset, schema = whole.source, selection.schema
    repeated = np.isin(other.source.fingerprints(schema), dataset.fingerprints(schema))
    if repeated.any() and not repeat_by_chance(dataset, selection):
        warnings.append(
            f"Found {counted_rows(repeated.sum())} of {field} with the same inputs as a row of the "
            "training dataset. Such rows flatter the model."
        )
    unfair = {}
    if spec.group_column:
        groups = by_column(other.source, spec.group_column)
        known = np.isin(groups, by_column(dataset, spec.group_column)) & (groups != EMPTY)
        unfair[f"whose {spec.group_column!r} is in the training dataset too"] = known
        other = other._replace(clusters=entities(other.source, spec.group_column))
    if parent and parent.learned:
        had = parent.learned.sides(parent.model, other.source)
        learned = had < (TEST if field == "test_dataset" else VALIDATION)
        unfair["that the model of init_from learned from"] = learned
    for reason, mask in unfair.items():
        if (left_out := mask[other.rows]).all():
            raise Invalid(f"it has only rows {reason}. Give other rows.", field)
        if left_out.any():
            warnings.append(f"Left out {counted_rows(left_out.sum())} of {field} {reason}.")
            other = other._replace(rows=other.rows[~left_out])
    return other
