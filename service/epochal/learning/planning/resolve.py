"""From a posted spec to a plan: the complete spec, and the columns that it learns from."""

import itertools
from collections.abc import Mapping
from typing import Any, NamedTuple

from epochal.data.dataset import Outline, Selection
from epochal.data.tables.reading.names import tidy
from epochal.engine import training_bytes
from epochal.errors import blaming
from epochal.learning.planning import checks
from epochal.learning.planning.defaults.dependent import follow
from epochal.learning.planning.defaults.held_out import shares
from epochal.learning.planning.defaults.recipes import RECIPES
from epochal.learning.planning.defaults.subjects import SUBJECTS, Facts
from epochal.learning.planning.defaults.tasks import TASK_FIELDS, infer_task
from epochal.learning.planning.layering import inherit, merge
from epochal.specs.job import Fields, JobSpec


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
    def widths(self) -> tuple[int, ...]:
        """Of the network, from about how many inputs it gets to its outputs."""
        outputs = self.selection.target.distinct if self.spec.task == "classification" else 1
        return self.selection.width, *self.spec.model.hidden, outputs

    @property
    def parameters(self) -> int:
        pairs = itertools.pairwise(self.widths)
        return self.spec.model.ensemble * sum((a + 1) * b for a, b in pairs)

    @property
    def memory_bytes(self) -> int:
        spec, widths = self.spec, self.widths
        data = self.outline.info.rows * (self.selection.row_bytes + 4 * widths[-1])
        data *= 2 if spec.refit else 1  # The rows are encoded once more.
        return data + training_bytes(widths, spec.model, spec.training, self.train_rows)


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
    given |= {"split_seed": given.get("split_seed", spec.seed), **shares(given, outline)}

    defaults = _defaults(Plan(JobSpec.model_validate(given), outline, selection), parent)
    spec = JobSpec.model_validate(merge(defaults, follow(given, defaults), given))
    checks.check_fields(spec, outline, selection.target)
    checks.check_held_out(spec)
    # Validating the dump marks every field as given, so that no later default can change the run.
    return Plan(JobSpec.model_validate(spec.model_dump()), outline, selection)


def _defaults(draft: Plan, parent: Parent | None) -> Fields:
    """The subject's, then the parent's, a recipe's and the task's."""
    spec, outline, selection = draft
    assert spec.task
    usual = SUBJECTS[outline.traits.subject]
    facts = Facts(
        outline, draft.train_rows, len(selection.used), spec.task, spec.preset == "accurate"
    )
    layers = [usual.fields(facts)]
    if parent:
        layers.append({"model": parent.spec.model.model_dump(include={"loss", "init"})})
    if spec.preset in RECIPES:
        layers.append(RECIPES[spec.preset](usual))
    return merge(*layers, TASK_FIELDS[spec.task])
