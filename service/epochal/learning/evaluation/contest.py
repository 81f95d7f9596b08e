"""Whether a job's model should replace the holder of an alias."""

from dataclasses import replace
from typing import Any

import msgspec
import numpy as np

from epochal.data.tables.reading.names import loosely
from epochal.errors import Invalid
from epochal.learning.evaluation.evaluate import evaluate
from epochal.learning.labelled import Labelled
from epochal.learning.lineage import TRAIN, Ancestor
from epochal.learning.preparation.problem import Problem
from epochal.model.trained import Model
from epochal.specs.job import is_better
from epochal.wording import counted_rows, listed, quoted

FEWEST_ROWS = 20
"""Where rows had to be left out of a contest, fewer than these decide nothing."""

Verdict = dict[str, Any]
"""The fields of a `Promotion` that the models decide."""


def judge(problem: Problem, scored: Model, served: Model, holder: Ancestor | None) -> Verdict:
    """A refitted model has learned every row, so the `scored` one stands in for it."""
    known = {*map(loosely, _columns(holder.model))} if holder else set()
    if leaks := [name for name in problem.leaks if loosely(name) not in known]:
        return _lost(
            f"{listed(leaks)} may leak the target. Add it to `ignore`, or to `keep` if it is "
            "known when you predict."
        )
    if holder is None:
        return {"promoted": True, "reason": "The alias had no model."}
    try:
        scores = _compare(problem, scored, holder)
    except Invalid as error:
        return _lost(f"The two models cannot be compared. {error}")
    if extra := [name for name in _columns(served) if loosely(name) not in known]:
        return scores | _lost(
            f"The new model needs {listed(extra)}, which the alias's callers have not had to send."
        )
    if holder.model.threshold is not None and served.threshold is None:
        return scores | _lost(
            f"The holder answers {quoted(holder.model.positive_class)} from a threshold, which the "
            "alias's callers may count on. Give a `threshold` too: 0.5 for the likeliest class."
        )
    metric, ours, theirs = problem.spec.metric, scores["score"], scores["holder_score"]
    reason = (
        f"The new model's {metric} is {ours:.5g} and the holder's {theirs:.5g}, "
        f"on {counted_rows(scores['rows'])}"
    )
    reason += "." if _exhaustive(problem) else " that neither was trained on."
    reason += " The new model was scored as it stood before `refit`." * bool(problem.spec.refit)
    if metric == "accuracy" and served.threshold is not None:
        reason += " Thresholds were left aside."
    return scores | {"promoted": is_better(metric, ours, theirs), "reason": reason}


def _lost(reason: str) -> Verdict:
    return {"promoted": False, "reason": reason}


def _columns(model: Model) -> list[str]:
    return [*dict.fromkeys(variable.column for variable in model.encoding.variables)]


def _exhaustive(problem: Problem) -> bool:
    return problem.parts.train.source.outline.traits.exhaustive


def _compare(problem: Problem, model: Model, holder: Ancestor) -> Verdict:
    spec, target = problem.spec, holder.model.encoding.target
    if target and loosely(target) != loosely(spec.target):
        raise Invalid(f"The holder predicts another column, {target!r}.")
    fair = [problem.parts.train] if _exhaustive(problem) else _fair_rows(problem, model, holder)
    sizes = [rows.size for rows in fair]
    # Each metric is a mean over rows, or the root of one.
    power = 2 if spec.metric == "rmse" else 1

    def score(contender: Model) -> float:
        # A threshold gives up accuracy on purpose, and was chosen on some of these rows.
        if contender.threshold is not None:
            likeliest = msgspec.structs.replace(contender.decoding, threshold=None)
            contender = replace(contender, decoding=likeliest)
        each = np.array([evaluate(contender, rows).score(spec.metric) for rows in fair])
        return float(np.average(each**power, weights=sizes) ** (1 / power))

    found = {"score": score(model), "holder_score": score(holder.model)}
    return {"metric": spec.metric, "rows": sum(sizes), **found}


def _fair_rows(problem: Problem, model: Model, holder: Ancestor) -> list[Labelled]:
    """The held-out rows that neither model was trained on, a piece for each dataset."""
    train, validation, test = problem.parts
    if not holder.learned:
        raise Invalid("What the holder learned from is not known, since its dataset is deleted.")
    # Everyone reports on a published set's test rows, so they must not choose among models.
    pieces = [validation] if train.source.outline.traits.published else [validation, test]
    if len(pieces) > 1 and validation.source is test.source:
        pieces = [validation._replace(rows=np.union1d(validation.rows, test.rows))]
    fair = []
    for rows in pieces:
        id_column = problem.selection.id_column if rows.source is train.source else None
        theirs = holder.learned.sides(holder.model, rows.source, id_column, rows.clusters)
        ours = problem.learned.sides(model, rows.source)
        fair.append(rows._replace(rows=rows.rows[np.minimum(theirs, ours)[rows.rows] != TRAIN]))
    held_out, left = (sum(rows.size for rows in each) for each in (pieces, fair))
    if not held_out:
        raise Invalid("The job has no held-out rows.")
    if left < min(FEWEST_ROWS, held_out / 2):
        raise Invalid(
            f"One of them was trained on {held_out - left:,} of the job's {held_out:,} held-out "
            "rows, which leaves too few."
        )
    return [rows for rows in fair if rows.size]
