"""What a sweep may vary, and how a trial's values go into the base spec."""

import copy
from typing import Any

from pydantic import ValidationError

from epochal.errors import Invalid
from epochal.specs.job import JobSpec
from epochal.specs.sweep import Choices, Dimension, Params, Space
from epochal.specs.validation import as_invalid

SHARED = (
    *("dataset", "target", "task", "metric", "init_from"),
    *("validation", "folds", "test", "split_seed", "time_column", "group_column"),
    *("validation_dataset", "test_dataset"),
    # Rows that are alike in the columns used stay on one side of the split.
    *("ignore", "keep"),
)
"""The fields that decide the validation rows, or what a score on them means."""
_LABELS = ("name", "tags", "priority", "alias")
ABSENT: Any = object()


def with_params(base: JobSpec, params: Params) -> JobSpec:
    """`base` with these values. A whole `model` or `training` overrides it field by field."""
    fields = base.model_dump(exclude_unset=True)
    for path, value in sorted(copy.deepcopy(params).items()):
        *outer, name = path.split(".")
        inner = fields
        for part in outer:
            if not isinstance(inner.get(part), dict):
                inner[part] = {}
            inner = inner[part]
        is_section = path in ("model", "training") and isinstance(value, dict)
        inner[name] = inner.get(name, {}) | value if is_section else value
    try:
        return JobSpec.model_validate(fields)
    except ValidationError as error:
        raise as_invalid(error) from None


def varied(space: Space) -> set[str]:
    """The paths that trials give a value, also through choices for a whole section."""
    paths = {*space}
    for path, values in space.items():
        for choice in values.choices if isinstance(values, Choices) else []:
            paths |= {f"{path}.{name}" for name in choice} if isinstance(choice, dict) else set()
    return paths


def value_at(fields: Any, path: str) -> Any:
    """What a dumped spec holds at a dotted path, or ABSENT."""
    for name in path.split("."):
        fields = fields.get(name, ABSENT) if isinstance(fields, dict) else ABSENT
    return fields


def value_of(values: Dimension, drawn: Any) -> Any:
    """What a sampler's number stands for. Choices and steps are drawn by their place."""
    if isinstance(values, Choices):
        return values.choices[drawn]
    if values.step:
        return values.after(drawn)
    # People copy a trial's values, so digits that are too fine to matter are dropped.
    return values.rounded(drawn, 3 if values.high - values.low > abs(drawn) / 2 else 12)


def check_space(space: Space, base: JobSpec) -> Space:
    """Refuse values that their fields can't take, and give each range its field's type."""
    checked: Space = {}
    for path, dimension in space.items():
        try:
            checked[path] = _check_dimension(path, dimension, base)
        except Invalid as error:
            raise Invalid(str(error).removeprefix(f"{path}: "), f"space.{path}") from None
    return checked


def grid_points(space: Space, most: int) -> dict[str, list[Any]]:
    """Each field's values in a grid, cut off past `most` of them."""
    points = {}
    for path, dimension in space.items():
        if isinstance(dimension, Choices):
            points[path] = dimension.choices
        elif dimension.step or (isinstance(dimension.low, int) and not dimension.log):
            count = min(dimension.steps, most) + 1
            points[path] = [dimension.after(steps) for steps in range(count)]
        else:
            raise Invalid("a grid needs `choices`, or a range with a `step`.", f"space.{path}")
    return points


def _check_dimension(path: str, dimension: Dimension, base: JobSpec) -> Dimension:
    field = path.partition(".")[0]
    if field in SHARED:
        raise Invalid("scores could not be compared if this varied. Set it in `base`.")
    if field in _LABELS:
        raise Invalid("this has no effect on training. Set it in `base`.")
    if path.startswith(("model.hidden.", "model.hidden[")):
        raise Invalid('vary model.hidden as a whole, such as {"choices": [[64], [256, 128]]}.')
    if path.startswith(("model.convolutions.", "model.convolutions[")):
        raise Invalid("vary model.convolutions as a whole, with a list of stages for each choice.")
    if isinstance(dimension, Choices):
        for choice in dimension.choices:
            with_params(base, {path: choice})
        # A repeated choice would be a repeated trial.
        return Choices(choices=[*{repr(choice): choice for choice in dimension.choices}.values()])
    numbers = dimension.model_dump(exclude={"log"}, exclude_none=True)
    whole = all(number == int(number) for number in numbers.values())
    # A field of whole numbers refuses 64.0, and any other takes it.
    kind = int if whole and not _takes(base, path, float(dimension.low)) else float
    typed = dimension.model_copy(update={name: kind(number) for name, number in numbers.items()})
    for end in (typed.low, typed.high):
        with_params(base, {path: end})
    return typed


def _takes(base: JobSpec, path: str, value: Any) -> bool:
    try:
        with_params(base, {path: value})
    except Invalid:
        return False
    return True
