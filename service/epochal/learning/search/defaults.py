"""The space that is searched when none is given. It lies around the base's own values."""

from epochal.errors import Invalid
from epochal.learning.search.space import ABSENT, value_at
from epochal.specs.dataset import DatasetInfo
from epochal.specs.job import JobSpec
from epochal.specs.sweep import Choices, Range, Space


def default_space(given: JobSpec, resolved: JobSpec, info: DatasetInfo) -> Space:
    """Leaves alone whatever the user has given."""
    model, training = resolved.model, resolved.training
    space: Space = {}
    if training.schedule == "robbins_monro":
        space["training.tau0"] = _around(training.tau0, 10, 10)
    else:
        space["training.learning_rate"] = _around(training.learning_rate, 5, 3)
    if model.hidden and not resolved.init_from:
        space["model.hidden"] = _shapes(model.hidden)
    most_dropout = 0.3 if info.kind == "arrays" else 0.4
    space["model.dropout"] = Range(low=0, high=max(most_dropout, model.dropout))
    if training.optimizer == "adamw":
        space["training.weight_decay"] = _around(training.weight_decay or 0.03, 10, 10)
    if info.kind == "arrays" and model.loss == "cross_entropy":
        space["training.label_smoothing"] = Range(low=0, high=max(0.15, training.label_smoothing))

    fixed = given.model_dump(exclude_unset=True)
    space = {path: values for path, values in space.items() if value_at(fixed, path) is ABSENT}
    if not space:
        raise Invalid("`base` sets all that the default space varies. Give a space.", "space")
    return space


def _around(value: float, below: float, above: float) -> Range:
    return Range(low=float(f"{value / below:.2g}"), high=float(f"{value * above:.2g}"), log=True)


def _shapes(hidden: list[int]) -> Choices:
    narrower, wider = [-(-width // 2) for width in hidden], [2 * width for width in hidden]
    depths = [hidden[:-1]] if len(hidden) > 1 else [[*wider, hidden[-1]]]
    return Choices(choices=[narrower, hidden, wider, [*hidden, narrower[-1]], *depths])
