"""Dividing a job's labelled rows into training, validation and test parts."""

import dataclasses
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from epochal.data.builtin import BUILTIN
from epochal.data.dataset import Arrays, Dataset, Table
from epochal.data.encoding.selection import select_columns
from epochal.data.encoding.target import Classes, fit_classes, spell
from epochal.data.reading.names import listed
from epochal.data.splits import Indices, Splitter, sample_per_class
from epochal.errors import Invalid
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
    train, validation, test = _split(whole, spec, classes, warnings)
    if spec.validation_dataset:
        source = load(spec.validation_dataset)
        validation = _labelled(source, spec, classes, "validation_dataset", warnings)
    if spec.test_dataset:
        test = _labelled(load(spec.test_dataset), spec, classes, "test_dataset", warnings)
    return Parts(train, validation, test, classes, warnings)


def _split(whole: Part, spec: JobSpec, classes: Classes | None, warnings: list[str]) -> list[Part]:
    dataset, rows = whole.source, whole.rows
    random = np.random.default_rng(spec.split_seed)
    splitter = Splitter(whole.all_targets if classes else None)
    if spec.time_column and isinstance(dataset, Table):
        splitter = Splitter(times=dataset.frame[spec.time_column].to_numpy())
    elif spec.dataset not in BUILTIN and (spec.test or spec.validation):
        splitter = splitter._replace(groups=_identical_rows(dataset, spec, warnings))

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


def _identical_rows(dataset: Dataset, spec: JobSpec, warnings: list[str]) -> Indices | None:
    """For each row, the first that has the same inputs. None if no rows need stay together."""
    distinct: Iterable[int]
    if isinstance(dataset, Table):
        used = select_columns(spec, dataset.info).used
        hashes = dataset.frame[[column.name for column in used]].hash_rows().to_numpy()
        distinct = (column.distinct + bool(column.missing) for column in used)
    else:
        flat = dataset.inputs.reshape(len(dataset.inputs), -1)
        hashes = np.fromiter((hash(row.tobytes()) for row in flat), np.int64, len(flat))
        distinct = (len(np.unique(column)) for column in flat.T)
    _, first, group = np.unique(hashes, return_index=True, return_inverse=True)
    if len(first) == len(hashes):
        return None
    # Where the columns allow few combinations, rows repeat by chance, as future rows will. Holding
    # out every row of a combination would only keep the model from learning it.
    combinations = 1
    for count in distinct:
        combinations *= count
        if combinations > len(hashes) / 2:
            warnings.append(
                f"{_rows(len(hashes) - len(first))} repeat the inputs of an earlier row. "
                "Identical rows were kept on one side of the split."
            )
            return first[group]
    return None


def _rows(count: Any) -> str:
    return "1 row" if count == 1 else f"{count:,} rows"
