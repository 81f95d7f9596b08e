"""Which stages a job has, and what their results come to."""

from functools import partial
from typing import Any, NamedTuple

import msgspec

from epochal.learning.evaluation.evaluate import evaluate
from epochal.learning.evaluation.report import report
from epochal.learning.evaluation.summary import summarize
from epochal.learning.lineage import Learned
from epochal.learning.preparation.problem import Problem
from epochal.learning.stages import refit
from epochal.learning.stages.course import Course, Result, Results, Stage
from epochal.learning.stages.probes import Probe, plan_probes, suspects
from epochal.model.trained import Model


class Conclusion(NamedTuple):
    served: Result
    learned: Learned
    scored: Model
    """The served model, unless that was refitted."""
    metrics: dict[str, Any]
    insight: dict[str, Any]
    summary: dict[str, Any]
    """All three as they are stored."""
    warnings: list[str]


class Programme:
    """The model that is scored; then the same on all rows, if asked for; then the probes."""

    def __init__(self, problem: Problem, *, probing: bool = True) -> None:
        self._problem, parts = problem, problem.parts
        self._probes = [*plan_probes(problem)] if probing and not problem.parent else []
        work = parts.train.size * problem.spec.model.ensemble
        self._stages = [Stage("scored", 1, lambda _: problem)]
        if problem.spec.refit and (more := parts.whole().size / parts.train.size) > 1:
            self._stages.append(Stage("refit", more, partial(refit.pose, problem)))
        self._stages += [
            Stage(probe.kind, probe.parts.train.size / work, partial(self._probe, probe))
            for probe in self._probes
        ]

    def start(self, checkpoint: bytes | None = None) -> Course:
        return Course(self._stages, checkpoint)

    def conclude(self, course: Course) -> Conclusion:
        spec, parts, results = self._problem.spec, self._problem.parts, course.results
        scored = Model.from_bytes(results["scored"].content)
        found = report(scored, parts)
        warnings = [*found.warnings, *self._left_undone(course)]
        metrics: dict[str, Any] = {
            "validation": found.validation,
            "test": found.test,
            "new_groups": found.test if spec.group_column and not spec.test_dataset else None,
            "later_rows": found.test if spec.time_column and not spec.test_dataset else None,
            "worse": [],
            "refit": "refit" in results,
        }
        if probes := [probe for probe in self._probes if probe.kind in results]:
            tested = evaluate(scored, parts.test)
            for probe in probes:
                network = Model.from_bytes(results[probe.kind].content)
                metrics[probe.kind], worse = probe.measure(network, tested)
                if worse:
                    metrics["worse"].append(probe.kind)
                    warnings.append(probe.warning(metrics[probe.kind], tested.figures))
        served, learned, encoding = results["scored"], self._problem.learned, scored.encoding
        if scored.trend and found.validation:  # The epochs were scored without it.
            served = msgspec.structs.replace(
                served, val_score=getattr(found.validation, spec.metric)
            )
        if refitted := results.get("refit"):
            served, learned, encoding = refit.serve(self._problem, served, refitted)
            warnings.append(refit.warning(parts))
        summary = summarize(encoding, parts.whole() if refitted else parts.train, spec)
        metrics, insight, stored = msgspec.to_builtins((metrics, found.insight, summary))
        return Conclusion(served, learned, scored, metrics, insight, stored, warnings)

    def _probe(self, probe: Probe, _: Results) -> Problem:
        return probe.pose(self._problem)

    def _left_undone(self, course: Course) -> list[str]:
        warnings = [
            f"The served model was not refitted on all rows. {reason}"
            if name == "refit"
            else f"`metrics.{name}` was not measured. {reason}"
            for name, reason in course.failures.items()
        ]
        if self._problem.parent:
            warnings += [
                f"`metrics.{kind}` cannot be measured by {column!r}, since the model of init_from "
                "may have learned from the rows that it would take. Train without init_from for it."
                for kind, column in suspects(self._problem).items()
            ]
        return warnings
