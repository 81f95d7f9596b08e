"""A job's labelled rows, all read in one way. Whatever is refused here can be at submission."""

from collections.abc import Callable
from typing import NamedTuple

from epochal.data.dataset import Dataset, Outline, Selection
from epochal.data.protocols import Indices, Schema
from epochal.errors import Invalid, blaming
from epochal.learning.labelled import Labelled, classes_in, label
from epochal.learning.lineage import Ancestor
from epochal.learning.planning.checks import check_decision, check_settled, check_target
from epochal.learning.preparation.periods import periods
from epochal.model.decoding import Classes, spell
from epochal.model.trained import Model
from epochal.specs.job import JobSpec
from epochal.wording import listed

Loader = Callable[[str], Dataset]

_FAMILIAR = 0.1


class Gathered(NamedTuple):
    selection: Selection
    whole: Labelled
    held_out: dict[str, Labelled]
    """By the field that names each."""
    warnings: list[str]


def gather(spec: JobSpec, load: Loader, parent: Model | None) -> Gathered:
    """The dataset is read as the `parent` reads it, and held-out rows as the dataset is."""
    dataset, warnings = load(spec.dataset), list[str]()
    if parent:
        dataset = _read_as(dataset, parent.encoding.schema, "init_from", warnings)
    outline = dataset.outline.offering(parent.inputs) if parent else dataset.outline
    selection = outline.select(spec.roles)
    if parent:  # Planning could only assume how it reads the rows.
        check_target(spec, selection.target)
    check_settled(selection)
    classes = None
    if spec.task == "classification":
        classes = _classes(spec, classes_in(dataset, selection.target), parent)
    whole = label(dataset, spec.target, classes, "dataset", warnings)
    held_out = {}
    for field, name in spec.held_out.items():
        other = _read_as(load(name), selection.schema, field, warnings)
        held_out[field] = label(other, spec.target, classes, field, warnings)
    return Gathered(selection, whole, held_out, warnings)


def check_rows(spec: JobSpec, outline: Outline, load: Loader, parent: Model | None) -> None:
    """Refuse what `gather` would. A published set's rows are not needed for that."""
    if known := outline.traits.classes:
        _classes(spec, Classes([*range(known)]), parent)
    else:
        gather(spec, load, parent)


def clusters_of(rows: Labelled) -> Indices | None:
    """For each of the rows, a number shared by those that are not independent."""
    return periods(rows) if rows.clusters is None else rows.clusters[rows.rows]


def is_familiar(rows: Labelled, ancestor: Ancestor | None) -> bool:
    """Whether the ancestor has learned from a good part of the rows, or may have."""
    if not (ancestor and ancestor.learned):
        return bool(ancestor)
    return bool(ancestor.learned.seen(ancestor.model, rows.source)[rows.rows].mean() > _FAMILIAR)


def _read_as(dataset: Dataset, schema: Schema, field: str, warnings: list[str]) -> Dataset:
    with blaming(field):
        dataset, found = dataset.read_as(schema.labelled())
    warnings += [f"{field}: {warning}" for warning in found]
    return dataset


def _classes(spec: JobSpec, found: Classes, parent: Model | None) -> Classes:
    classes = parent.decoding if parent and isinstance(parent.decoding, Classes) else found
    if new := classes.lacking(found.spellings):
        raise Invalid(f"the model has no class {listed(new)}.", "init_from")
    check_decision(spec, classes.width)
    for field, labels in spec.named_classes.items():
        if unknown := classes.lacking([*map(spell, labels)]):
            known = listed(classes.spellings)
            raise Invalid(f"there is no class {listed(unknown)}. The classes are {known}.", field)
    return classes
