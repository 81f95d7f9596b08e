"""Whether a spec's fields fit each other and the dataset. Each refusal names the field."""

import difflib
from collections.abc import Mapping
from typing import Any

from epochal.data.builtin import BUILTIN
from epochal.data.tables.reading.names import listed
from epochal.data.tables.selection import select_columns
from epochal.errors import Invalid
from epochal.learning.planning.defaults.presets import check_augmentation
from epochal.specs.dataset import Column, DatasetInfo
from epochal.specs.job import JobSpec, Task

MOST_CLASSES = 1_000
_MOST_INTEGER_CLASSES = 20


def target_column(spec: JobSpec, info: DatasetInfo) -> Column:
    if info.kind == "arrays":
        return info.columns[0]
    return next(column for column in info.columns if column.name == spec.target)


def infer_task(target: Column, rows: int) -> Task:
    if target.type != "number" or target.distinct <= 2:
        return "classification"
    # Classes repeat; measurements that happen to be whole numbers mostly don't.
    few = target.integer and target.distinct <= min(_MOST_INTEGER_CLASSES, max(5, rows // 5))
    return "classification" if few else "regression"


def check_columns(spec: JobSpec, info: DatasetInfo, inherited: bool) -> None:
    named = {
        "target": [spec.target] if spec.target else [],
        "time_column": [spec.time_column] if spec.time_column else [],
        "ignore": spec.ignore,
        "keep": spec.keep,
    }
    if info.kind == "arrays":
        if inherited and spec.target:
            raise Invalid("the model was trained on a table, and this dataset is not.", "init_from")
        for field, values in named.items():
            _refuse(values, field, "it names a table's columns, and this dataset holds arrays")
        return
    types = {column.name: column.type for column in info.columns}
    if not spec.target:
        if inherited:
            raise Invalid("the model was trained on arrays, not on a table.", "init_from")
        raise Invalid(f"name the column to predict: one of {listed(types)}.", "target")
    for field, values in named.items():
        for name in values:
            if name not in types:
                close = difflib.get_close_matches(name, list(types), 1)
                hint = f"Did you mean {close[0]!r}?" if close else f"It has {listed(types)}."
                raise Invalid(f"the dataset has no column {name!r}. {hint}", field)
    if spec.target in spec.ignore:
        raise Invalid(f"{spec.target!r} is the target. Take it off the list.", "ignore")
    if both := [name for name in spec.keep if name in spec.ignore]:
        raise Invalid(f"{listed(both)} can't be both kept and ignored.", "keep")
    if spec.time_column and types[spec.time_column] not in ("date", "number"):
        raise Invalid(f"{spec.time_column!r} holds neither dates nor numbers.", "time_column")
    used, left_out = select_columns(spec, info)
    if not used:
        reasons = "".join(f" {name!r} is {why}." for name, why in list(left_out.items())[:20])
        raise Invalid(
            f"no column is left to learn from.{reasons} Ignore fewer, or name some in `keep`.",
            "ignore" if spec.ignore else "dataset",
        )


def check_fields(spec: JobSpec, info: DatasetInfo) -> None:
    _check_target(spec, target_column(spec, info))
    model, training = spec.model, spec.training
    if spec.task == "regression":
        for field, wrong in {
            "model.output": model.output != "linear",
            "model.loss": model.loss != "squared_error",
            "metric": spec.metric != "rmse",
            "training.label_smoothing": training.label_smoothing,
            "class_weights": spec.class_weights,
            "samples_per_class": spec.samples_per_class,
        }.items():
            _refuse(wrong, field, "this value is for classification, and the task is regression")
    else:
        reason = "this value is for regression, and the task is classification"
        _refuse(model.output == "linear", "model.output", reason)
        _refuse(spec.metric == "rmse", "metric", reason)
    check_augmentation(spec.dataset, info, training.augmentation)
    _refuse(training.momentum and training.optimizer != "sgd", "training.momentum", "it needs sgd")

    if spec.dataset in BUILTIN:
        for field in ("test", "test_dataset", "validation_dataset"):
            _refuse(getattr(spec, field), field, f"{spec.dataset} has its own held-out rows")
    for field in ("validation", "test"):
        both = getattr(spec, field) and getattr(spec, f"{field}_dataset")
        _refuse(both, field, f"{field}_dataset already gives these rows")
    if spec.alias and not (spec.validation or spec.validation_dataset or spec.dataset == "xor"):
        raise Invalid("an alias is won on validation rows. Set `validation` above 0.", "alias")


def check_held_out(spec: JobSpec, info: DatasetInfo, held_out: Mapping[str, DatasetInfo]) -> None:
    for field, other in held_out.items():
        same = getattr(spec, field) == spec.dataset
        _refuse(same, field, "this is the training dataset, so its rows are not held out")
        if info.kind == "arrays":
            check_takes({"shape": info.shape}, other, field)
        else:
            needed = [spec.target, *(column.name for column in select_columns(spec, info).used)]
            check_takes({"columns": [{"name": name} for name in needed]}, other, field)


def check_takes(inputs: Mapping[str, Any], info: DatasetInfo, field: str) -> None:
    """Refuse a dataset whose rows don't fit `inputs`, which is as in `Model.inputs`."""
    if "shape" in inputs:
        if info.shape != inputs["shape"]:
            found = f"has rows of shape {info.shape}" if info.shape else "is a table"
            raise Invalid(f"rows must have shape {inputs['shape']}; the dataset {found}.", field)
        return
    names = {column.name for column in info.columns} if info.kind == "table" else set()
    if absent := [item["name"] for item in inputs["columns"] if item["name"] not in names]:
        raise Invalid(f"the dataset lacks {listed(absent)}, which the model needs.", field)


def _check_target(spec: JobSpec, target: Column) -> None:
    field = "target" if spec.target else "dataset"
    if target.distinct < 2:
        raise Invalid(f"{target.name!r} never varies, so there is nothing to learn.", field)
    if target.type == "date":
        raise Invalid(f"{target.name!r} holds dates. Predict a number or a category.", field)
    if spec.task == "regression" and target.type != "number":
        raise Invalid(f"regression needs numbers, and {target.name!r} holds labels.", "task")
    if spec.task == "classification" and target.distinct > MOST_CLASSES:
        remedy = "Use regression" if target.type == "number" else "Choose another column"
        raise Invalid(
            f"{target.name!r} has {target.distinct:,} different values, over the limit of "
            f"{MOST_CLASSES:,} classes. {remedy}.",
            field,
        )


def _refuse(wrong: object, field: str, reason: str) -> None:
    if wrong:
        raise Invalid(f"{reason}. Leave it out.", field)
