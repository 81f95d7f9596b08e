"""How a model fares on entities that it never met, and on later rows.

A random split says neither. So one more network is trained without some entities, or without the
latest rows. It is scored on those, and also on test rows like the ones that it learned from: what
it loses there, it loses only by being one network on fewer rows.
"""

from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from epochal.data.protocols import Floats
from epochal.data.splits import Splitter
from epochal.learning import identity
from epochal.learning.evaluation.evaluate import Evaluation, evaluate
from epochal.learning.evaluation.scores import surprise
from epochal.learning.labelled import Labelled
from epochal.learning.preparation.parts import Parts
from epochal.learning.preparation.periods import in_time
from epochal.learning.preparation.problem import Problem
from epochal.learning.stages.numbering import acts_as_id
from epochal.model.trained import Model
from epochal.specs.reports import ClassFigures, Figures

Kind = Literal["new_groups", "later_rows"]

_SHARE = {"new_groups": 0.25, "later_rows": 0.2}
_FEWEST_ROWS = 10
_MOST_ROWS = 30_000
_STANDARD_ERRORS = 2.0
_LEAST_RISE = 1.15
"""Of log loss or squared error. A smaller one is not worth a warning, however sure."""


class Probe(NamedTuple):
    kind: Kind
    column: str
    parts: Parts
    """The job's own, less the rows that are `unseen`."""
    unseen: Labelled

    def pose(self, problem: Problem) -> Problem:
        spec = problem.spec.settings[0]
        model = spec.model.model_copy(update={"ensemble": 1})
        return problem.on(self.parts, spec.model_copy(update={"model": model, "folds": 0}))

    def measure(self, network: Model, tested: Evaluation) -> tuple[Figures, bool]:
        """The figures of the probe's `network`, and whether they are clearly worse."""
        usual, test = self.parts.train, tested.rows
        if self.kind == "later_rows":
            usual = in_time(usual, self.column)
        found = evaluate(network, self.unseen, usual)
        losses = _losses(found)
        rivals = [_losses(tested), _losses(evaluate(network, self.parts.test))]
        if self.kind == "new_groups" and test.source is self.unseen.source:
            # These entities may be hard ones, met before or not.
            theirs = np.isin(test.rows, self.unseen.rows)
            if _FEWEST_ROWS <= theirs.sum() < self.unseen.size:
                rivals.append(rivals[0][theirs])
        return found.figures, all(_clearly_above(losses, rival) for rival in rivals)

    def warning(self, figures: Figures, test: Figures) -> str:
        rows, remedy = {
            "new_groups": (f"values of {self.column!r} that training never saw", "group_column"),
            "later_rows": (f"rows later by {self.column!r} than any in training", "time_column"),
        }[self.kind]
        return (
            f"The model does clearly worse on {rows}: {_headline(figures)}, against "
            f"{_headline(test)} on the test rows. If you will predict for such rows, expect the "
            f"former, and set `{remedy}` to {self.column!r}."
        )


def suspects(problem: Problem) -> dict[Kind, str]:
    """The column behind each kind of new row that the job's own split says nothing of."""
    spec, selection = problem.spec, problem.selection
    found: dict[Kind, str] = {}
    numbered = (name for name in selection.possible_ids if acts_as_id(problem.parts.train, name))
    if entity := selection.entity or next(numbered, None):
        found["new_groups"] = entity
    if selection.date and not spec.time_column and selection.date not in problem.leaks:
        found["later_rows"] = selection.date
    return found if problem.parts.test.size else {}


def plan_probes(problem: Problem) -> Iterator[Probe]:
    """Those for which there are rows enough."""
    for kind, column in suspects(problem).items():
        probe = _plan(problem, kind, column)
        if min(probe.unseen.size, probe.parts.train.size, probe.parts.test.size) >= _FEWEST_ROWS:
            yield probe


def _plan(problem: Problem, kind: Kind, column: str) -> Probe:
    spec, parts, whole = problem.spec, problem.parts.unfolded(), problem.parts.whole()
    source, random = whole.source, np.random.default_rng(spec.split_seed)
    draws = random.random(source.info.rows)
    if kind == "later_rows":
        _, held = Splitter(times=source.values(column)).hold_out(whole.rows, _SHARE[kind], random)
    else:
        entities = identity.entities(source, column)
        order = random.permutation(entities.max() + 1)
        # Whole entities are drawn, so that each that is kept has all its rows.
        places = order[entities] / len(order)
        held = whole.rows[places[whole.rows] >= 1 - _SHARE[kind]]
        if len(order) >= 100:
            draws = places / (1 - _SHARE[kind])
    is_kept = draws <= _MOST_ROWS / (parts.train.size * (1 - _SHARE[kind]))
    is_kept[held] = False
    kept = Parts(*(_where(part, is_kept) if part.source is source else part for part in parts))
    # The rows must be as new as the test rows are, in the way that the job's own split tests.
    if (spec.time_column or spec.group_column) and parts.test.source is source:
        held = np.intersect1d(held, parts.test.rows)
    unseen = whole._replace(rows=held)
    if kind == "later_rows":
        return Probe(kind, column, kept, in_time(unseen, column))
    return Probe(kind, column, kept, unseen._replace(clusters=entities))


def _where(part: Labelled, chosen: NDArray[np.bool_]) -> Labelled:
    return part._replace(rows=part.rows[chosen[part.rows]])


def _losses(evaluation: Evaluation) -> Floats:
    estimates, actual = evaluation.estimates, evaluation.rows.targets
    if evaluation.rows.classes:
        return surprise(estimates[np.arange(len(actual)), actual])
    return np.asarray(np.clip(estimates - actual, -1e100, 1e100) ** 2)


def _clearly_above(losses: Floats, others: Floats) -> bool:
    # On this scale one wild row does not make chance seem to explain everything.
    ours, theirs = np.sqrt(losses), np.sqrt(others)
    error = np.sqrt(ours.var() / len(ours) + theirs.var() / len(theirs))
    sure = ours.mean() - theirs.mean() > _STANDARD_ERRORS * error
    return bool(sure and losses.mean() > _LEAST_RISE * others.mean())


def _headline(figures: Figures) -> str:
    if not isinstance(figures, ClassFigures):
        return f"RMSE {figures.rmse:.4g}"
    ranks = figures.auc is not None and len(figures.per_class) == 2
    first = f"AUC {figures.auc:.3f}" if ranks else f"accuracy {figures.accuracy:.1%}"
    return f"{first} and log loss {figures.log_loss:.3g}"
