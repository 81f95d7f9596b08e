"""Which stages a job has, and what their results come to."""

import math
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import msgspec

from epochal.learning.evaluation.doubts import threshold_doubts
from epochal.learning.evaluation.evaluate import Evaluation, evaluate
from epochal.learning.evaluation.report import report
from epochal.learning.evaluation.summary import summarize
from epochal.learning.lineage import Learned
from epochal.learning.preparation.coverage import fit_conformal
from epochal.learning.preparation.problem import Problem
from epochal.learning.stages import refit
from epochal.learning.stages.blending import Blending
from epochal.learning.stages.course import Course, Result, Results, Stage
from epochal.learning.stages.probes import Probe, plan_probes, suspects
from epochal.model.trained import Model
from epochal.specs.reports import Weighted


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
    validation: Evaluation | None
    """The scored model's rows and estimates out of fold, or else those of its validation rows."""


class Programme:
    """Each setting of the scored model; the same on all rows, if asked for; then the probes."""

    def __init__(self, problem: Problem, *, probing: bool = True) -> None:
        self._problem, parts, spec = problem, problem.parts, problem.spec
        self._probes = [*plan_probes(problem)] if probing and not problem.parent else []
        self._blendings: dict[tuple[int, ...], tuple[Blending, Result]] = {}
        passes = [each.training.epochs * each.members for each in spec.settings]
        self._settings = range(len(passes))
        rows = parts.train.size * (1 - 1 / spec.folds if spec.folds else 1)
        self._stages = [
            Stage(f"setting {at}", passes[at] * rows, partial(self._setting, at), is_setting=True)
            for at in self._settings
        ]
        if spec.refit and (all_rows := parts.whole().size) > parts.train.size:
            self._stages += [
                Stage(
                    f"refit {at}",
                    passes[at] * all_rows,
                    partial(self._refit, at),
                    partial(self._has_weight, at),
                )
                for at in self._settings
            ]
        epochs = spec.settings[0].training.epochs
        self._stages += [
            Stage(probe.kind, epochs * probe.parts.train.size, partial(self._probe, probe))
            for probe in self._probes
        ]

    def start(self, checkpoint: bytes | None = None) -> Course:
        return Course(self._stages, self._join, checkpoint)

    def complete(self) -> Conclusion:
        """The whole job at once, for a caller that stores nothing on the way."""
        course = self.start()
        while not course.finished:
            course.advance(math.inf)
        return self.conclude(course)

    def conclude(self, course: Course) -> Conclusion:
        spec, parts, results = self._problem.spec, self._problem.parts, course.results
        blending, served = self._blend(results)
        held = blending.validation
        served = self._with_conformal(served, held)
        scored = Model.from_bytes(served.content)
        found = report(scored, parts, held)
        warnings = [*found.warnings, *self._left_undone(course)]
        warnings += threshold_doubts(spec, held, found.test)
        names = [f"refit {share.setting}" for share in scored.blend.shares]
        refitted = [results[name] for name in names] if results.keys() >= {*names} else []
        metrics: dict[str, Any] = {
            "validation": found.validation,
            "test": found.test,
            "new_groups": found.test if spec.group_column and not spec.test_dataset else None,
            "later_rows": found.test if spec.time_column and not spec.test_dataset else None,
            "worse": [],
            "refit": bool(refitted),
            "portfolio": [self._weighted(at, results) for at in range(len(spec.portfolio))],
        }
        if probes := [probe for probe in self._probes if probe.kind in results]:
            tested = evaluate(scored, parts.test)
            for probe in probes:
                network = Model.from_bytes(results[probe.kind].content)
                metrics[probe.kind], worse = probe.measure(network, tested)
                if worse:
                    metrics["worse"].append(probe.kind)
                    warnings.append(probe.warning(metrics[probe.kind], tested.figures))
        learned, encoding = self._problem.learned, scored.encoding
        if refitted:
            served, learned, encoding = refit.serve(self._problem, served, refitted)
            served = self._with_conformal(served, held)
            warnings.append(refit.warning(parts))
            summary = summarize(encoding, parts.whole(), spec)
        else:
            summary = summarize(encoding, parts.train, spec, parts.held_out())
        metrics, insight, stored = msgspec.to_builtins((metrics, found.insight, summary))
        return Conclusion(served, learned, scored, metrics, insight, stored, warnings, held)

    def _with_conformal(self, result: Result, held: Evaluation | None) -> Result:
        if not held:
            return result
        model = Model.from_bytes(result.content)
        conformal = fit_conformal(self._problem, model.encoding, held.rows, held.estimates)
        content = replace(model, conformal=conformal).to_bytes()
        return msgspec.structs.replace(result, content=content)

    def _setting(self, setting: int, _: Results) -> Problem:
        return self._problem.of_setting(setting)

    def _join(self, results: Results) -> Result | None:
        return self._blend(results)[1] if results else None

    def _blend(self, results: Results) -> tuple[Blending, Result]:
        """Of the settings that have a result. Its epoch and loss are those of the first."""
        done = {at: results[name] for at in self._settings if (name := f"setting {at}") in results}
        if (key := tuple(done)) not in self._blendings:
            networks = {at: Model.from_bytes(done[at].content).blend.networks[0] for at in done}
            blending, first = Blending(self._problem, networks), done[key[0]]
            score = first.val_score
            # The epochs were scored without trend or threshold, and calibrated on their own rows.
            differs = self._problem.trend or self._problem.spec.threshold or not blending.is_plain
            if differs and blending.validation:
                score = blending.validation.score(self._problem.spec.metric)
            result = Result(blending.model.to_bytes(), first.epoch, first.val_loss, score)
            self._blendings = {key: (blending, result)}
        return self._blendings[key]

    def _has_weight(self, setting: int, results: Results) -> bool:
        return bool(self._blend(results)[0].weights.get(setting))

    def _weighted(self, setting: int, results: Results) -> Weighted:
        if (result := results.get(f"setting {setting}")) is None:
            return Weighted(0.0, None, None)
        return Weighted(self._blend(results)[0].weights[setting], result.epoch, result.val_score)

    @cached_property
    def _on_all_rows(self) -> Problem:
        return refit.on_all_rows(self._problem)

    def _refit(self, setting: int, results: Results) -> Problem:
        return refit.pose(self._on_all_rows, setting, results[f"setting {setting}"])

    def _probe(self, probe: Probe, _: Results) -> Problem:
        return probe.pose(self._problem)

    def _left_undone(self, course: Course) -> list[str]:
        left_out: dict[str, list[str]] = {}
        warnings = []
        for name, reason in course.failures.items():
            kind, _, setting = name.partition(" ")
            if kind == "setting":
                left_out.setdefault(reason, []).append(setting)
            elif kind == "refit":
                warnings.append(f"The served model was not refitted on all rows. {reason}")
            else:
                warnings.append(f"`metrics.{name}` was not measured. {reason}")
        warnings = [*dict.fromkeys(warnings)] + [
            f"The model is without `portfolio[{', '.join(settings)}]`. {reason}"
            for reason, settings in left_out.items()
        ]
        if self._problem.parent:
            warnings += [
                f"`metrics.{kind}` cannot be measured by {column!r}, since the model of init_from "
                "may have learned from the rows that it would take. Train without init_from for it."
                for kind, column in suspects(self._problem).items()
            ]
        return warnings
