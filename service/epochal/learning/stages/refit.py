"""Training the served model again, on all rows, once the first has been scored."""

from collections.abc import Sequence
from dataclasses import replace

import msgspec

from epochal.data.protocols import Encoding
from epochal.learning.lineage import Learned
from epochal.learning.preparation.parts import Parts
from epochal.learning.preparation.problem import Problem
from epochal.learning.preparation.recording import record
from epochal.learning.stages.course import Result
from epochal.model.blend import Blend
from epochal.model.decoding import Classes
from epochal.model.trained import Model
from epochal.specs.sections import Setting


def on_all_rows(problem: Problem) -> Problem:
    """No fold is left out either: each setting has as many networks as before, on every row."""
    spec, whole = problem.spec, problem.parts.whole()
    none = whole._replace(rows=whole.rows[:0])
    portfolio = [
        Setting(model=it.model.model_copy(update={"ensemble": it.members}), training=it.training)
        for it in spec.settings
    ]
    unfolded = spec.model_copy(update={"folds": 0, "portfolio": portfolio})
    return problem.on(Parts(whole, none, none), unfolded)


def pose(problem: Problem, setting: int, scored: Result) -> Problem:
    """With no rows left to choose an epoch, it ends at the one that was best before.

    In a forecast, that one may only have had the luck to be off in the way that the level went.
    """
    spec = problem.spec.settings[setting]
    if spec.time_column and spec.task == "regression" and not spec.training.early_stopping:
        return replace(problem, setting=setting)
    return replace(problem, setting=setting, last_epoch=max(1, scored.epoch))


def serve(
    problem: Problem, scored: Result, refitted: Sequence[Result]
) -> tuple[Result, Learned, Encoding]:
    """The refitted model under the scores of the first; what it has learned; and how it reads."""
    first, parts = Model.from_bytes(scored.content), problem.parts
    models = [Model.from_bytes(result.content) for result in refitted]
    shares = (
        share._replace(network=model.blend.networks[0])
        for share, model in zip(first.blend.shares, models, strict=True)
    )
    model = replace(models[0], blend=Blend(tuple(shares)))
    # No rows are left to calibrate it on. Sampled classes now have other shares, though.
    if isinstance(own := model.decoding, Classes):
        sampled = {"thinning": own.thinning, "weights": own.weights} if own.thinning else {}
        model = replace(model, decoding=msgspec.structs.replace(first.decoding, **sampled))
    served = msgspec.structs.replace(scored, content=model.to_bytes(), epoch=refitted[0].epoch)
    before = problem.learned if problem.parent else None
    learned = record(parts._replace(train=parts.whole()), problem.selection, model.encoding, before)
    return served, learned, model.encoding


def warning(parts: Parts) -> str:
    return (
        f"The served model was trained again on all {parts.whole().size:,} rows (`refit`). "
        f"The figures are those of the model that learned from {parts.train.size:,}."
    )
