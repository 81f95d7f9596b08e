"""Dividing a job's labelled rows into training, validation and test parts."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from epochal.data.dataset import Dataset, Selection
from epochal.data.splits import Splitter, sample_per_class
from epochal.data.tables.reading.names import listed
from epochal.errors import Invalid
from epochal.learning.labelled import Labelled, classes_in, counted_rows, label
from epochal.learning.preparation.repeats import count_shared, first_copies
from epochal.model.decoding import Classes
from epochal.specs.job import JobSpec


class Parts(NamedTuple):
    train: Labelled
    validation: Labelled
    test: Labelled

    def judges(self) -> tuple[Labelled, Labelled]:
        """The rows that give the validation and the test figures."""
        exhaustive = self.train.source.outline.traits.exhaustive
        return (self.train, self.train) if exhaustive else (self.validation, self.test)


def divide(
    spec: JobSpec,
    selection: Selection,
    load: Callable[[str], Dataset],
    classes: Classes | None,
    warnings: list[str],
) -> Parts:
    """`classes` are those of the model of `init_from`, if any."""
    dataset = load(spec.dataset)
    if spec.task == "classification":
        found = classes_in(dataset, spec.target)
        if classes and (new := set(found.spellings) - set(classes.spellings)):
            raise Invalid(f"the model has no class {listed(sorted(new))}.", "init_from")
        classes = classes or found
    whole = label(dataset, spec.target, classes, "dataset", warnings)
    parts = _split(whole, spec, selection, warnings)
    for field, name in spec.held_out.items():
        other = load(name)
        rows = label(other, spec.target, classes, field, warnings)
        parts = parts._replace(**{field.removesuffix("_dataset"): rows})
        if shared := count_shared(dataset, other, selection):
            warnings.append(
                f"Found {counted_rows(shared)} of {field} with the same inputs as a row of the "
                "training dataset. Such rows flatter the model."
            )
    return parts


def _split(whole: Labelled, spec: JobSpec, selection: Selection, warnings: list[str]) -> Parts:
    dataset, rows = whole.source, whole.rows
    random = np.random.default_rng(spec.split_seed)
    splitter = Splitter(whole.all_targets if whole.classes else None)
    if spec.time_column:
        splitter = Splitter(times=dataset.values(spec.time_column))
    elif not dataset.outline.traits.published and (spec.test or spec.validation):
        splitter = splitter._replace(groups=first_copies(dataset, selection))
    if splitter.groups is not None:
        copies = np.count_nonzero(splitter.groups != np.arange(dataset.info.rows))
        warnings.append(
            f"Found {counted_rows(copies)} with the same inputs as an earlier row. "
            "Identical rows were kept on one side of the split."
        )

    held = {}
    for field, share, fixed in (
        ("test", spec.test, dataset.test_rows),
        ("validation", spec.validation, dataset.validation_rows),
    ):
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
    return Parts(*(whole._replace(rows=part) for part in (rows, held["validation"], held["test"])))
