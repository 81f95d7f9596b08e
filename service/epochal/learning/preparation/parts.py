"""Dividing a job's labelled rows into training, validation and test parts."""

import dataclasses
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from epochal.data.builtin import BUILTIN
from epochal.data.dataset import Arrays, Dataset, Table
from epochal.data.splits import Indices, Splitter, sample_per_class
from epochal.data.tables.reading.names import listed
from epochal.errors import Invalid
from epochal.learning.preparation.repeats import count_shared, first_copies
from epochal.model.answers import Classes, fit_classes, spell
from epochal.specs.job import JobSpec


class Part(NamedTuple):
    """Some rows of a dataset."""

    source: Dataset
    rows: Indices
    all_targets: NDArray[Any]
    """For every row of the source: its class index, or its value in the user's units."""

    @property
    def size(self) -> int:
        return len(self.rows)

    @property
    def targets(self) -> NDArray[Any]:
        return self.all_targets[self.rows]

    def dataset(self) -> Dataset:
        """A copy of these rows."""
        source = self.source
        if isinstance(source, Table):
            return dataclasses.replace(source, frame=source.frame[self.rows])
        return Arrays(source.info, source.inputs.take(self.rows, axis=0), source.targets[self.rows])

    def sample(self, size: int) -> "Part":
        """At most `size` of the rows, in a random order that is the same every time."""
        chosen = np.random.default_rng(0).choice(self.rows, min(size, self.size), replace=False)
        return self._replace(rows=chosen)


class Parts(NamedTuple):
    train: Part
    validation: Part
    test: Part
    classes: Classes | None
    warnings: list[str]


def divide(spec: JobSpec, load: Callable[[str], Dataset], classes: Classes | None) -> Parts:
    """`classes` are those of the model of `init_from`, if any."""
    dataset = load(spec.dataset)
    warnings: list[str] = []
    if spec.task == "classification":
        found = fit_classes(_spellings(dataset, spec.target)[0])
        if classes and (new := set(map(str, found.labels)) - set(map(str, classes.labels))):
            raise Invalid(f"the model has no class {listed(sorted(new))}.", "init_from")
        classes = classes or found
    whole = _labelled(dataset, spec, classes, "dataset", warnings)
    train, *held = _split(whole, spec, classes, warnings)
    for place, field in enumerate(("validation_dataset", "test_dataset")):
        if name := getattr(spec, field):
            other = load(name)
            held[place] = _labelled(other, spec, classes, field, warnings)
            if shared := count_shared(dataset, other, spec):
                warnings.append(
                    f"Found {_rows(shared)} of {field} with the same inputs as a row of the "
                    "training dataset. Such rows flatter the model."
                )
    return Parts(train, held[0], held[1], classes, warnings)


def _split(whole: Part, spec: JobSpec, classes: Classes | None, warnings: list[str]) -> list[Part]:
    dataset, rows = whole.source, whole.rows
    random = np.random.default_rng(spec.split_seed)
    splitter = Splitter(whole.all_targets if classes else None)
    if spec.time_column and isinstance(dataset, Table):
        splitter = Splitter(times=dataset.frame[spec.time_column].to_numpy())
    elif spec.dataset not in BUILTIN and (spec.test or spec.validation):
        splitter = splitter._replace(groups=first_copies(dataset, spec))
    if splitter.groups is not None:
        copies = np.count_nonzero(splitter.groups != np.arange(dataset.info.rows))
        warnings.append(
            f"Found {_rows(copies)} with the same inputs as an earlier row. "
            "Identical rows were kept on one side of the split."
        )

    held = {}
    for field, share in (("test", spec.test), ("validation", spec.validation)):
        fixed = getattr(dataset, f"{field}_rows", None)
        if fixed is None:
            rows, held[field] = splitter.hold_out(rows, share, random)
        else:
            rows = rows[~np.isin(rows, fixed)]
            held[field] = fixed if share or field == "test" else fixed[:0]
        if share and not len(held[field]):
            warnings.append(
                f"No rows could be spared for {field}, so there are no {field} figures."
            )
    if spec.samples_per_class:
        rows = sample_per_class(rows, whole.all_targets, spec.samples_per_class, random)
    return [whole._replace(rows=part) for part in (rows, held["validation"], held["test"])]


def _labelled(
    dataset: Dataset, spec: JobSpec, classes: Classes | None, field: str, warnings: list[str]
) -> Part:
    """The rows that have a usable target."""
    where = "" if field == "dataset" else f" of {field}"
    if classes:
        spellings, codes = _spellings(dataset, spec.target)
        empty = codes == len(spellings)
        indices = classes.indices(spellings)
        targets: NDArray[Any] = np.append(indices, np.int32(-1))[codes]
        usable = targets >= 0
        if strangers := [text for text, index in zip(spellings, indices, strict=True) if index < 0]:
            count = (~usable & ~empty).sum()
            cause = f"labels that the training dataset lacks: {listed(strangers)}"
            if count > 0.1 * len(targets):
                raise Invalid(
                    f"it has {cause}. Spell them as {listed([*map(str, classes.labels)])}.", field
                )
            warnings.append(f"Left out {_rows(count)}{where} with {cause}.")
    else:
        cells = dataset.frame[spec.target or ""] if isinstance(dataset, Table) else dataset.targets
        if (targets := np.asarray(cells)).dtype.kind not in "buif":
            raise Invalid("regression needs numbers, and this dataset's target holds text.", field)
        targets = targets.astype(np.float64)
        usable = np.isfinite(targets)
        empty = ~usable
    if not usable.any():
        raise Invalid("no row has a value for the target.", field)
    if empty.any():
        warnings.append(f"Left out {_rows(empty.sum())}{where} whose target is empty.")
    return Part(dataset, np.flatnonzero(usable), targets)


def _spellings(dataset: Dataset, target: str | None) -> tuple[list[str], Indices]:
    """The different labels, and each row's place among them: one past the end if it is empty."""
    if isinstance(dataset, Arrays):
        values = np.unique(dataset.targets)
        return [*map(spell, values.tolist())], np.searchsorted(values, dataset.targets)
    cells = dataset.frame[target or ""]
    spellings = [*map(spell, cells.drop_nulls().unique().sort().to_list())]
    codes = cells.rank("dense").fill_null(len(spellings) + 1).to_numpy()
    return spellings, codes.astype(np.intp) - 1


def _rows(count: Any) -> str:
    return "1 row" if count == 1 else f"{count:,} rows"
