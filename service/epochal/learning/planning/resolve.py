"""From a posted spec to a plan: the complete spec, and the columns that it learns from."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from epochal.data.dataset import Outline, Selection
from epochal.data.tables.encoding.views import count_steps
from epochal.data.tables.reading.names import tidy
from epochal.engine import Stem, training_bytes, weight_shapes
from epochal.errors import blaming
from epochal.learning.planning import checks
from epochal.learning.planning.defaults import convolutions, portfolio
from epochal.learning.planning.defaults.dependent import follow
from epochal.learning.planning.defaults.held_out import needs_validation, shares
from epochal.learning.planning.defaults.recipes import RECIPES
from epochal.learning.planning.defaults.subjects import SUBJECTS, Facts
from epochal.learning.planning.defaults.tasks import TASK_FIELDS, infer_task
from epochal.learning.planning.layering import inherit, merge
from epochal.specs.job import Fields, JobSpec

_STEP_BYTES = 8
_COPIES = 7
"""Of a finished setting's weights, at most: as files, in a checkpoint, and in the model."""


class Parent(NamedTuple):
    """The model of `init_from`."""

    spec: JobSpec
    inputs: Mapping[str, Any]


class Plan(NamedTuple):
    spec: JobSpec
    outline: Outline
    selection: Selection

    @property
    def train_rows(self) -> int:
        """About how many there will be."""
        spec, target = self.spec, self.selection.target
        rows = self.outline.info.rows - target.missing - (self.outline.traits.test_rows or 0)
        kept = rows * (1 - spec.test) * (1 - spec.validation)
        if spec.samples_per_class:
            kept = min(kept, spec.samples_per_class * target.distinct)
        return max(1, round(kept))

    @property
    def size(self) -> portfolio.Size:
        return portfolio.Size(self.train_rows, len(self.selection.used), self.selection.width)

    def widths(self, spec: JobSpec) -> tuple[int, ...]:
        """Of a setting's networks, from about how many inputs they get to their outputs."""
        outputs = self.selection.target.distinct if spec.task == "classification" else 1
        return self.selection.width, *spec.model.hidden, outputs

    def stem(self, spec: JobSpec) -> Stem | None:
        return Stem.of(spec.model.convolutions, self.outline.info.shape)

    @property
    def parameters(self) -> int:
        """Of every network, although those of a setting that earns no weight are dropped."""
        return sum(
            spec.members * (a + 1) * b
            for spec in self.spec.settings
            for a, b in weight_shapes(self.widths(spec), self.stem(spec))
        )

    @property
    def memory_bytes(self) -> int:
        """Beside what an idle slot holds."""
        spec, rows, settings = self.spec, self.train_rows, self.spec.settings
        outputs = 4 * self.widths(spec)[-1]
        data = self.outline.info.rows * (
            self.selection.row_bytes + self.selection.word_bytes + outputs
        )
        data *= 2 if spec.refit else 1  # The rows are encoded once more.
        # Each fold has its own copy of the rows, and settings train one after another.
        data += spec.folds * rows * (self.selection.row_bytes + outputs)
        if any(it.model.numbers == "steps" for it in settings):
            numbers = sum(column.type in ("number", "date") for column in self.selection.used)
            data += (spec.folds + 2) * rows * numbers * count_steps(numbers, rows) * _STEP_BYTES
        training = max(
            training_bytes(self.widths(it), it.model, it.training, rows, self.stem(it))
            for it in settings
        )
        kept = 4 * _COPIES * self.parameters + 3 * len(settings) * rows * outputs
        return data + (spec.folds or 1) * training + kept * (len(settings) > 1)


def resolve(request: JobSpec, outline: Outline, parent: Parent | None = None) -> Plan:
    """Fill in every default."""
    given = request.model_dump(exclude_unset=True)
    for name in ("target", "task", "split_seed", "refit"):  # null asks for the default
        if given.get(name) is None:
            given.pop(name, None)
    for name, typed in request.roles._asdict().items():  # as a header's cells are tidied
        if typed:
            given[name] = tidy(typed) if isinstance(typed, str) else [*map(tidy, typed)]
    if parent:
        with blaming("init_from"):
            outline = outline.assuming(parent.inputs, parent.spec.target, parent.spec.task)
        given = inherit(given, parent.spec, outline.info)
    spec = JobSpec.model_validate(given)
    selection = outline.select(spec.roles)
    if not parent:  # whose own notation may settle it
        checks.check_settled(selection)
    given["task"] = spec.task or infer_task(selection.target, outline.info.rows)
    given.setdefault("refit", bool(spec.time_column))
    given.setdefault("split_seed", spec.seed)

    spec = _bagged(given, outline, selection, parent) or _fill(given, outline, selection, parent)
    checks.check_fields(spec, outline, selection.target)
    checks.check_portfolio(spec, outline, selection.target, parent.spec if parent else None)
    checks.check_held_out(spec)
    # Validating the dump marks every field as given, so that no later default can change the run.
    return Plan(JobSpec.model_validate(spec.model_dump()), outline, selection)


def _fill(given: Fields, outline: Outline, selection: Selection, parent: Parent | None) -> JobSpec:
    given = given | shares(given, outline)
    defaults = _defaults(Plan(JobSpec.model_validate(given), outline, selection), parent)
    return JobSpec.model_validate(merge(defaults, follow(given, defaults, outline), given))


def _bagged(
    given: Fields, outline: Outline, selection: Selection, parent: Parent | None
) -> JobSpec | None:
    """With folds and a portfolio, if the table affords them and no given field rules them out."""
    describes_network = "hidden" in given.get("model", {}) or given.get("preset") in RECIPES
    if parent or describes_network or outline.traits.subject != "records":
        return None
    if "folds" not in given and (
        "ensemble" in given.get("model", {}) or needs_validation(given, outline)
    ):
        return None
    usual = portfolio.count_folds(outline.info.rows, given.get("preset") == "accurate")
    if (folds := given.get("folds", usual)) < 2:
        return None
    spec = _fill(given | {"folds": folds}, outline, selection, None)
    changes = portfolio.affordable(spec, Plan(spec, outline, selection).size, folds)
    if not (changes or "folds" in given or given.get("portfolio")):
        return None
    settings = given.get("portfolio", portfolio.settings(changes, spec, given))
    return JobSpec.model_validate(spec.model_dump() | {"portfolio": settings})


def _defaults(draft: Plan, parent: Parent | None) -> Fields:
    """The subject's, then the parent's, a recipe's and the task's."""
    spec, outline, selection = draft
    assert spec.task
    usual = SUBJECTS[outline.traits.subject]
    facts = Facts(
        outline, draft.train_rows, len(selection.used), spec.task, spec.preset == "accurate"
    )
    checks.check_convolutions(spec, outline)
    layers = [convolutions.fields(spec, facts) or usual.fields(facts)]
    if spec.folds:
        layers.append({"model": {"ensemble": 1}})
        if outline.traits.subject == "records" and spec.folds > 1:
            layers.append(portfolio.bagged(layers[0], draft.size, spec.folds, facts.accurate))
    if parent:
        layers.append({"model": parent.spec.model.model_dump(include={"loss", "init"})})
    if spec.preset in RECIPES:
        layers.append(RECIPES[spec.preset](usual))
    return merge(*layers, TASK_FIELDS[spec.task])
