"""Training the served model again, on all rows, once the first has been scored."""

from dataclasses import replace

import msgspec

from epochal.data.protocols import Encoding
from epochal.learning.lineage import Learned
from epochal.learning.preparation.parts import Parts
from epochal.learning.preparation.problem import Problem
from epochal.learning.preparation.recording import record
from epochal.learning.stages.course import Result, Results
from epochal.model.trained import Model


def pose(problem: Problem, results: Results) -> Problem:
    """With no rows left to choose an epoch, it ends at the one that was best before.

    In a forecast, that one may only have had the luck to be off in the way that the level went.
    """
    spec, whole = problem.spec, problem.parts.whole()
    none = whole._replace(rows=whole.rows[:0])
    problem = problem.on(Parts(whole, none, none))
    if spec.time_column and spec.task == "regression" and not spec.training.early_stopping:
        return problem
    return replace(problem, last_epoch=max(1, results["scored"].epoch))


def serve(problem: Problem, scored: Result, refitted: Result) -> tuple[Result, Learned, Encoding]:
    """The refitted model under the scores of the first; what it has learned; and how it reads."""
    model, parts = Model.from_bytes(refitted.content), problem.parts
    # No rows are left to calibrate it on. Sampled classes now have other shares, though.
    if model.classes and not problem.spec.samples_per_class:
        model = replace(model, decoding=Model.from_bytes(scored.content).decoding)
    served = msgspec.structs.replace(scored, content=model.to_bytes(), epoch=refitted.epoch)
    before = problem.learned if problem.parent else None
    learned = record(parts._replace(train=parts.whole()), problem.selection, model.encoding, before)
    return served, learned, model.encoding


def warning(parts: Parts) -> str:
    return (
        f"The served model was trained again on all {parts.whole().size:,} rows (`refit`). "
        f"The figures are those of the model that learned from {parts.train.size:,}."
    )
