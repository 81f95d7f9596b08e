"""From a posted spec to a complete one. Nothing here loads a row."""

import itertools
import math
from collections.abc import Mapping
from typing import Any, NamedTuple

from epochal.data.builtin import BUILTIN, FIXED_SPLITS
from epochal.data.tables.encoding.fitting import estimate_size
from epochal.data.tables.selection import select_columns
from epochal.errors import Invalid
from epochal.learning.planning import checks
from epochal.learning.planning.defaults.dependent import follow
from epochal.learning.planning.defaults.presets import Fields, array_defaults, recipe
from epochal.learning.planning.defaults.records import table_defaults, validation_share
from epochal.specs.dataset import DatasetInfo
from epochal.specs.job import JobSpec

_TEST_SHARE = 0.2
_FEWEST_ROWS_TO_TEST = 10
_ARCHITECTURE = ("hidden", "activation", "output", "ensemble")
_ENCODING = ("target", "task", "ignore", "keep")
_SPLIT = ("validation", "test", "split_seed", "time_column", "validation_dataset", "test_dataset")
_REGRESSION: Fields = {
    "model": {"output": "linear", "loss": "squared_error"},
    "training": {"label_smoothing": 0.0},
    "metric": "rmse",
}


class Footprint(NamedTuple):
    parameters: int
    memory_bytes: int


def resolve(
    request: JobSpec,
    info: DatasetInfo,
    parent: JobSpec | None = None,
    *,
    dataset_id: str,
    held_out: Mapping[str, DatasetInfo] = {},
    parent_inputs: Mapping[str, Any] | None = None,
) -> JobSpec:
    """Fill in every default: the dataset's, then the preset's, then the fields given.

    `parent` is the spec behind `init_from`, and `parent_inputs` that model's `inputs`.
    `held_out` describes `validation_dataset` and `test_dataset`, under those names.
    """
    given = request.model_dump(exclude_unset=True) | {"dataset": dataset_id}
    for name in ("target", "task", "split_seed"):  # null asks for the default
        if given.get(name) is None:
            given.pop(name, None)
    if parent:
        given = _inherit(given, parent, info)
    spec = JobSpec.model_validate(given)
    checks.check_columns(spec, info, inherited=parent is not None)
    given["task"] = spec.task or checks.infer_task(checks.target_column(spec, info), info.rows)
    given |= {"split_seed": given.get("split_seed", spec.seed), **_shares(given, info)}
    spec = JobSpec.model_validate(given)

    defaults = _defaults(spec, info, parent)
    spec = JobSpec.model_validate(_merge(defaults, follow(given, defaults), given))
    checks.check_fields(spec, info)
    checks.check_held_out(spec, info, held_out)
    if parent_inputs:
        checks.check_takes(parent_inputs, info, "init_from")
    # Validating the dump marks every field as given, so that no later default can change the run.
    return JobSpec.model_validate(spec.model_dump())


def footprint(spec: JobSpec, info: DatasetInfo) -> Footprint:
    """Estimates of a resolved job's size."""
    if info.kind == "table":
        inputs, per_row = estimate_size(select_columns(spec, info).used, info.rows)
        row_bytes = 8 * per_row + 24 * len(info.columns)
    else:
        inputs = math.prod(info.shape)
        row_bytes = (6 if spec.dataset in BUILTIN else 14) * inputs
    outputs = checks.target_column(spec, info).distinct if spec.task == "classification" else 1
    widths = [inputs, *spec.model.hidden, outputs]
    parameters = spec.model.ensemble * sum((a + 1) * b for a, b in itertools.pairwise(widths))
    # Weights, gradients, two moments, the average and the best; then a checkpoint's copy of them.
    memory = 4 * 11 * parameters + info.rows * (row_bytes + 4 * outputs)
    batch = spec.training.batch_size
    memory += (
        12 * sum(widths[1:]) * min(_train_rows(spec, info), 4096 if batch == "full" else batch)
    )
    return Footprint(parameters, memory)


def _inherit(given: Fields, parent: JobSpec, info: DatasetInfo) -> Fields:
    """Add what a parent fixes, and refuse given fields that differ from it."""
    same_dataset = given["dataset"] == parent.dataset
    fixed = {name: getattr(parent, name) for name in _ENCODING + _SPLIT * same_dataset}
    if not same_dataset:  # the parent's encoding picks its own columns
        names = {column.name for column in info.columns}
        for field in ("ignore", "keep"):
            fixed[field] = [name for name in fixed[field] if name in names]
    architecture = {name: getattr(parent.model, name) for name in _ARCHITECTURE}
    for prefix, asked, carried in (
        ("", given, fixed),
        ("model.", given.get("model"), architecture),
    ):
        for name, value in carried.items():
            wanted = (asked or {}).get(name, value)
            if name in ("ignore", "keep"):
                wanted, value = sorted(set(wanted)), sorted(set(value))
            if wanted != value:
                raise Invalid(
                    f"the model of init_from has {value!r}, which carries over, not {wanted!r}. "
                    "Leave the field out, or train a new model without init_from.",
                    prefix + name,
                )
    return _merge({"split_seed": parent.split_seed}, given, fixed, {"model": architecture})


def _shares(given: Fields, info: DatasetInfo) -> Fields:
    fixed_validation, fixed_test = FIXED_SPLITS.get(given["dataset"], (None, None))
    spare = fixed_test is None and info.rows >= _FEWEST_ROWS_TO_TEST
    test = given.get("test", _TEST_SHARE if spare and not given.get("test_dataset") else 0.0)
    if fixed_validation is not None and fixed_test is not None:
        share = fixed_validation / (info.rows - fixed_test)
        return {"test": test, "validation": 0.0 if given.get("validation") == 0 else share}
    if given.get("validation_dataset"):
        default = 0.0
    elif given["dataset"] in BUILTIN:
        default = 0.05
    else:
        default = validation_share(round(info.rows * (1 - test)))
        if given.get("alias") or given.get("training", {}).get("early_stopping"):
            default = default or 0.2
    return {"test": test, "validation": given.get("validation", default)}


def _train_rows(spec: JobSpec, info: DatasetInfo) -> int:
    target = checks.target_column(spec, info)
    _, fixed_test = FIXED_SPLITS.get(spec.dataset, (None, 0))
    rows = (info.rows - target.missing - fixed_test) * (1 - spec.test) * (1 - spec.validation)
    if spec.samples_per_class:
        rows = min(rows, spec.samples_per_class * target.distinct)
    return max(1, round(rows))


def _defaults(spec: JobSpec, info: DatasetInfo, parent: JobSpec | None) -> Fields:
    assert spec.task
    rows = _train_rows(spec, info)
    classic = spec.preset not in (None, "accurate")
    effort = None if classic else spec.preset
    if info.kind == "table":
        columns = len(select_columns(spec, info).used)
        layers = [{"metric": "log_loss"}, table_defaults(rows, columns, spec.task, effort)]
    else:
        layers = [array_defaults(spec.dataset, info, rows, effort, spec.task)]
    if parent:
        layers.append({"model": parent.model.model_dump(include={"loss", "init"})})
    if spec.preset and classic:
        layers += [recipe(spec.preset, spec.dataset, info), {"metric": "accuracy"}]
    if spec.task == "regression":
        layers.append(_REGRESSION)
    return _merge(*layers)


def _merge(*layers: Fields) -> Fields:
    """Later layers win, field by field, also inside `model`, `training` and its `augmentation`."""
    merged: Fields = {}
    for layer in layers:
        for name, value in layer.items():
            if name in ("model", "training", "augmentation") and value and merged.get(name):
                value = _merge(merged[name], value)
            if value != {} or name not in ("model", "training"):
                merged[name] = value
    return merged
