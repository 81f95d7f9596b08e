"""Rows of a dataset whose targets are known: what training and evaluation both start from."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from epochal.data.dataset import Dataset
from epochal.data.protocols import Encoding, Indices
from epochal.data.splits import NO_FOLD, FoldNumbers
from epochal.errors import Invalid
from epochal.model.decoding import Classes, fit_classes, spell
from epochal.specs.dataset import Column
from epochal.wording import counted_rows, listed


class Labelled(NamedTuple):
    source: Dataset
    rows: Indices
    all_targets: NDArray[Any]
    """For every row of the source: its index among `classes`, or its value in the user's units."""
    classes: Classes | None
    clusters: Indices | None = None
    """For every row of the source: a number shared by rows that are not independent."""
    times: NDArray[np.float64] | None = None
    """For every row of the source, where later rows are predicted from earlier ones."""
    folds: FoldNumbers | None = None
    """For every row of the source, where networks are bagged over these rows."""

    @property
    def size(self) -> int:
        return len(self.rows)

    @property
    def targets(self) -> NDArray[Any]:
        return self.all_targets[self.rows]

    @property
    def own_folds(self) -> FoldNumbers:
        return np.full(self.size, NO_FOLD, np.int8) if self.folds is None else self.folds[self.rows]

    def read(self, encoding: Encoding) -> NDArray[Any]:
        """The rows' `Inputs.values`, through the very code that prediction uses."""
        return self.source.read(encoding, self.rows)

    def sample(self, size: int) -> "Labelled":
        """At most `size` of the rows, in a random order that is the same every time."""
        chosen = np.random.default_rng(0).choice(self.rows, min(size, self.size), replace=False)
        return self._replace(rows=chosen)


def classes_in(dataset: Dataset, target: Column) -> Classes:
    return fit_classes([*map(spell, dataset.levels(target.name)[0])], target.notation.boolean)


def label(
    dataset: Dataset, target: str | None, classes: Classes | None, field: str, warnings: list[str]
) -> Labelled:
    """The rows that have a usable target. `field` is the one that named the dataset."""
    where = "" if field == "dataset" else f" of {field}"
    if classes:
        levels, codes = dataset.levels(target)
        spellings, empty = [*map(spell, levels)], codes == len(levels)
        targets: NDArray[Any] = np.append(classes.indices(spellings), np.int32(-1))[codes]
        usable = targets >= 0
        if strangers := classes.lacking(spellings):
            count = (~usable & ~empty).sum()
            cause = f"labels that the training dataset lacks: {listed(strangers)}"
            if count > 0.1 * len(targets):
                raise Invalid(f"it has {cause}. Spell them as {listed(classes.spellings)}.", field)
            warnings.append(f"Left out {counted_rows(count)}{where} with {cause}.")
    else:
        if (targets := dataset.values(target)).dtype.kind not in "buif":
            raise Invalid("regression needs numbers, and this dataset's target holds text.", field)
        targets = targets.astype(np.float64)
        usable = np.isfinite(targets)
        empty = ~usable
    if not usable.any():
        raise Invalid("no row has a value for the target.", field)
    if empty.any():
        warnings.append(f"Left out {counted_rows(empty.sum())}{where} whose target is empty.")
    return Labelled(dataset, np.flatnonzero(usable), targets, classes)
