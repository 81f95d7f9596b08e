"""Laying sets of spec fields over one another."""

from epochal.errors import Invalid
from epochal.specs.dataset import DatasetInfo
from epochal.specs.job import Fields, JobSpec
from epochal.specs.sections import ModelSpec

ARCHITECTURE = ("convolutions", "hidden", "activation", "output", "ensemble")
_ALWAYS = ("target", "task", "ignore", "keep", "folds")
_SPLIT = (
    *("validation", "test", "split_seed", "time_column", "group_column"),
    *("validation_dataset", "test_dataset"),
)


def merge(*layers: Fields) -> Fields:
    """Later layers win, field by field, also inside `model`, `training` and its `augmentation`."""
    merged: Fields = {}
    for layer in layers:
        for name, value in layer.items():
            if name in ("model", "training", "augmentation") and value and merged.get(name):
                value = merge(merged[name], value)
            if value != {} or name not in ("model", "training"):
                merged[name] = value
    return merged


def yielding(setting: Fields, given: Fields) -> Fields:
    """A setting of a portfolio, less its changes to the fields that were given."""
    return {
        section: {name: changes[name] for name in changes if name not in given.get(section, {})}
        for section, changes in setting.items()
    }


def inherit(given: Fields, parent: JobSpec, info: DatasetInfo) -> Fields:
    """Add what a parent fixes, and refuse given fields that differ from it."""
    same_dataset = given["dataset"] == parent.dataset
    fixed = {name: getattr(parent, name) for name in _ALWAYS + _SPLIT * same_dataset}
    usual: Fields = {"split_seed": parent.split_seed, "positive_class": parent.positive_class}
    if not (given.get("class_weights") or given.get("threshold")):  # each takes the other's place
        usual |= parent.model_dump(include={"class_weights", "threshold"})
    if parent.refit is not None and "time_column" not in given:
        usual["refit"] = parent.refit
    if not same_dataset:  # the parent's encoding picks its own columns
        names = {column.name for column in info.columns}
        for field in ("ignore", "keep"):
            fixed[field] = [name for name in fixed[field] if name in names]
        columns = {field: getattr(parent, field) for field in ("group_column", "time_column")}
        usual |= {field: name for field, name in columns.items() if name in names}
    architecture = parent.model.model_dump(include={*ARCHITECTURE})
    own = given.get("model", {})
    in_full = ModelSpec.model_validate(own).model_dump(include={*own})
    for prefix, asked, carried in (
        ("", given, fixed),
        ("model.", in_full, architecture),
    ):
        for name, value in carried.items():
            wanted = asked.get(name, value)
            if name in ("ignore", "keep"):
                wanted, value = sorted(set(wanted)), sorted(set(value))
            if wanted != value:
                raise Invalid(
                    f"the model of init_from has {value!r}, which carries over, not {wanted!r}. "
                    "Leave the field out, or train a new model without init_from.",
                    prefix + name,
                )
    model = {name: it for name, it in own.items() if name not in ARCHITECTURE}
    free = given | {"model": model}
    usual["portfolio"] = [yielding(setting.model_dump(), free) for setting in parent.portfolio]
    return merge(usual, given, fixed, {"model": architecture})
