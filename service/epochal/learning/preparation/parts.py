"""Dividing a job's labelled rows into training, validation and test parts."""

from typing import NamedTuple

import numpy as np

from epochal.data.dataset import Selection
from epochal.data.splits import Splitter, sample_per_class
from epochal.learning.labelled import Labelled
from epochal.learning.preparation.gathering import Gathered
from epochal.learning.preparation.repeats import count_shared, first_copies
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
        return self.train._replace(rows=np.sort(np.concatenate(own)))


def divide(spec: JobSpec, gathered: Gathered) -> Parts:
    """Adds to the warnings of `gathered`."""
    selection, whole, held_out, warnings = gathered
    parts = _split(whole, spec, selection, warnings)
    for field, rows in held_out.items():
        parts = parts._replace(**{field.removesuffix("_dataset"): rows})
        if shared := count_shared(whole.source, rows.source, selection):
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
