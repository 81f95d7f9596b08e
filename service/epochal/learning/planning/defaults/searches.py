"""A sweep's defaults. Its space lies around the base's own values."""

from epochal.data.dataset import Outline, Traits
from epochal.errors import Invalid
from epochal.learning.planning.defaults.subjects import SUBJECTS, rounded
from epochal.specs.job import Fields, JobSpec
from epochal.specs.sections import Setting
from epochal.specs.sweep import Choices, Range, Space
from epochal.wording import counted_rows

DEFAULT_TRIALS = 20
WITHOUT_FOLDS = {"model.hidden", "model.ensemble", "samples_per_class", "preset"}
"""A job that gives one of these may get no folds by default, and all trials must be alike."""
_FEW_ROWS = 500


def default_space(given: JobSpec, resolved: JobSpec, traits: Traits) -> Space:
    """Leaves alone whatever the user has given."""
    model, training, usual = resolved.model, resolved.training, SUBJECTS[traits.subject]
    space: Space = {}
    if training.schedule == "robbins_monro":
        space["training.tau0"] = _around(training.tau0, 10, 10)
    else:
        space["training.learning_rate"] = _around(training.learning_rate, 5, 3)
    # A trial that gave `hidden` would lose the convolutions that it has by default.
    would_lose = model.convolutions and not given.model.convolutions
    if model.hidden and not (resolved.init_from or would_lose):
        space["model.hidden"] = _shapes(model.hidden)
    if model.hidden:
        space["model.dropout"] = Range(low=0, high=max(usual.most_dropout, model.dropout))
    if training.optimizer == "adamw":
        space["training.weight_decay"] = _around(training.weight_decay or 0.03, 10, 10)
    if usual.most_smoothing and model.loss == "cross_entropy":
        most = max(usual.most_smoothing, training.label_smoothing)
        space["training.label_smoothing"] = Range(low=0, high=most)

    for section in ("model", "training"):
        for name in getattr(given, section).model_fields_set:
            space.pop(f"{section}.{name}", None)
    if not space:
        raise Invalid("`base` sets all that the default space varies. Give a space.", "space")
    return space


def beside_the_default(resolved: JobSpec, space: Space) -> list[Fields]:
    """A portfolio of a trial's own values, then the default job's settings, which they don't reach.

    One setting seldom beats several, and the luckiest of many would seem to. As one more member,
    it earns weight only where it helps.
    """
    portfolio = [Setting().model_dump()]
    for changes, own in zip(resolved.portfolio, resolved.settings, strict=True):
        portfolio.append(fields := changes.model_dump())
        for section, name in (path.split(".") for path in space):
            fields[section][name] = getattr(getattr(own, section), name)
    return portfolio


def luck_warnings(given: JobSpec, resolved: JobSpec, outline: Outline) -> list[str]:
    """For a small table that lost its folds to the network that the user described."""
    rows = round(outline.info.rows * (1 - resolved.test) * resolved.validation)
    is_chosen = given.model_fields_set & {"folds", "validation", "init_from"}
    needs_split = resolved.time_column or resolved.samples_per_class
    if outline.info.kind != "table" or is_chosen or needs_split or not 0 < rows < _FEW_ROWS:
        return []
    return [
        f"Trials are judged on about {counted_rows(rows)}, so the winner may only be the luckiest. "
        'Add "folds": 5 to `base` to judge them on all but the test rows.'
    ]


def _around(value: float, below: float, above: float) -> Range:
    return Range(low=rounded(value / below), high=rounded(value * above), log=True)


def _shapes(hidden: list[int]) -> Choices:
    narrower, wider = [-(-width // 2) for width in hidden], [2 * width for width in hidden]
    depths = [hidden[:-1]] if len(hidden) > 1 else [[*wider, hidden[-1]]]
    return Choices(choices=[narrower, hidden, wider, [*hidden, narrower[-1]], *depths])
