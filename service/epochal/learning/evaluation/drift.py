"""Which columns of some rows differ from a model's training rows.

Each column is put as questions with a yes or a no for each row: is it missing, is it above 40,
is it 'North'? Fisher's exact test says whether a yes has become commoner, whatever the ties and
however few the rows. The chance of a false alarm is shared among all questions of all columns.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from epochal.data.protocols import Encoding, Measure
from epochal.data.tables.encoding.lookout import written
from epochal.learning.evaluation.summary import Profile, Summary, Tally, tally
from epochal.specs.evaluation import Drift, Overview
from epochal.wording import quoted

FEW_ROWS = 100
"""With fewer, only a gross change is sure to show."""
_FALSE_ALARMS = 0.05
_LEAST_SHIFT = 0.02
_LEAST_EFFECT = 0.2
"""As Cohen's h: from 50% of the rows to 60%, or from 5% to 10%."""
_OTHER_UNIT = 1.5
_STRANGERS = 0.1


class _Question(NamedTuple):
    words: str
    then: int
    of_then: int
    now: int
    of_now: int
    weight: float

    @property
    def shares(self) -> tuple[float, float]:
        return self.then / self.of_then, self.now / self.of_now

    @property
    def effect(self) -> float:
        then, now = np.arcsin(np.sqrt(self.shares))
        return float(2 * abs(now - then))

    def chance(self) -> float:
        """Of so large a change in this direction, if both sets of rows are alike."""
        from scipy.stats import hypergeom  # It takes most of a second to load.

        then, of_then, now, of_now = (round(count * self.weight) for count in self[1:5])
        if self.shares[1] < self.shares[0]:
            then, now = of_then - then, of_now - now
        return float(hypergeom.sf(now - 1, of_then + of_now, then + now, of_now)) if now else 1.0


def drift(summary: Summary, encoding: Encoding, values: NDArray[Any]) -> list[Drift]:
    """Of these `Inputs.values`. Drifted columns come first, and among them the largest shifts."""
    measures = list(encoding.measures(values))
    # More rows of the entities that training had vary no more than independent rows do.
    are_strangers = True
    if entity := next((item for item in measures if item.name == summary.entity), None):
        then = summary.columns[entity.name].tally
        are_strangers = bool(np.mean(entity.values < 0) > then.new / then.rows + _STRANGERS)
    found = [
        _compare(item, summary.columns[item.name], are_strangers, _FALSE_ALARMS / len(measures))
        for item in measures
    ]
    return sorted(found, key=lambda item: -item.shift * item.drifted)


def _compare(measure: Measure, profile: Profile, weighted: bool, allowed: float) -> Drift:
    then, now = profile.tally, tally(measure, profile.cuts)
    asked = _questions(measure, profile, now, profile.weight if weighted else 1.0)
    questions = [item for item in asked if item.of_then and item.of_now]
    shifts = [abs(now - then) for then, now in (item.shares for item in questions)]
    large = [item for item, shift in zip(questions, shifts, strict=True) if shift >= _LEAST_SHIFT]
    large = [item for item in large if item.effect >= _LEAST_EFFECT]
    large.sort(key=lambda item: -item.effect)
    level = allowed / len(questions) / 2  # A share can rise or fall.
    proof = next((item for item in large if item.chance() < level), None)
    return Drift(
        column=measure.name,
        drifted=proof is not None,
        reason=_reason(proof, then, now, measure) if proof else None,
        shift=round(max(shifts), 4),
        training=_overview(then, measure.kind),
        dataset=_overview(now, measure.kind),
    )


def _questions(
    measure: Measure, profile: Profile, now: Tally, weight: float
) -> Iterator[_Question]:
    then = profile.tally
    yield _Question("are missing", then.missing, then.rows, now.missing, now.rows, weight)
    had, has = then.rows - then.missing, now.rows - now.missing
    if measure.limits and (profile.moves or weight < 1):  # Time and new entities don't go so far.
        low, high = measure.limits
        far = int(np.sum((measure.values < low) | (measure.values > high)))
        yield _Question("lie far outside the training range", 0, had, far, has, 1.0)
    if profile.moves:
        return
    if measure.kind == "category":
        # Fewer than expected is no news.
        expected = min(then.new, had * now.new // max(has, 1))
        yield _Question(
            "are categories that the model does not know", expected, had, now.new, has, weight
        )
        for label, count in then.labels.items():
            yield _Question(
                f"are {quoted(label)}", count, had, now.labels.get(label, 0), has, weight
            )
        return
    if measure.kind == "text":
        yield from _text_questions(then, now, weight)
        return
    yield _Question("are 0", then.zeros, had, now.zeros, has, weight)
    which = "other than 0 " if then.zeros else ""
    had, has = had - then.zeros, has - now.zeros
    for side, before, after in (("below", then.below, now.below), ("above", then.above, now.above)):
        for cut, a, b in zip(profile.cuts, before, after, strict=True):
            yield _Question(
                f"{which}are {side} {written(cut, 'number', 7)}", a, had, b, has, weight
            )


def _text_questions(then: Tally, now: Tally, weight: float) -> Iterator[_Question]:
    """A text is known by its score, whose size would say nothing to a reader."""
    had, has = then.rows - then.missing, now.rows - now.missing
    yield _Question("hold no word that the model knows", then.zeros, had, now.zeros, has, weight)
    had, has = had - then.zeros, has - now.zeros
    for side, before, after in (("low", then.below, now.below), ("high", then.above, now.above)):
        for a, b in zip(before, after, strict=True):
            yield _Question(f"are worded so that they score {side}", a, had, b, has, weight)


def _reason(proof: _Question, then: Tally, now: Tally, measure: Measure) -> str:
    before, after = proof.shares
    reason = f"{after:.0%} of its values {proof.words}, against {before:.0%} in training."
    if then.quartiles and now.quartiles and measure.kind == "number":
        old, new = then.quartiles[1], now.quartiles[1]
        is_one_sided = then.quartiles[0] * then.quartiles[2] > 0
        if is_one_sided and not 1 / _OTHER_UNIT < new / old < _OTHER_UNIT:
            typical = " to ".join(written(value, "number", 3) for value in (old, new))
            reason += f" A typical value has gone from {typical}: check its unit."
    return reason


def _overview(counts: Tally, kind: str) -> Overview:
    quartiles: Any = [] if kind == "text" else counts.quartiles
    return Overview(
        missing=round(counts.missing / counts.rows, 4),
        quartiles=[written(v, kind) if kind == "date" else float(f"{v:.7g}") for v in quartiles]
        or None,
        commonest=max(counts.labels, key=counts.labels.__getitem__, default=None),
    )
