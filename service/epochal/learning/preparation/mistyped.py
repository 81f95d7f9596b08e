"""Finding targets that are slips of the hand, or codes for "unknown", rather than measurements.

Such a value lies beyond a gap that the tail of the others can't account for. It has few
companions, and nothing in its row's inputs sets it apart.
"""

import math
import re
from collections.abc import Callable, Iterator
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from epochal.data.protocols import LARGEST, Encoding, Floats, Indices
from epochal.learning.labelled import Labelled
from epochal.learning.preparation.parts import Parts
from epochal.model.decoding import spell
from epochal.wording import counted_rows

_LEAST_GAP = 5.0
"""How many times further from the median than the next value a suspect is, at the least."""
_TAIL_STEPS = 7.0
"""A real tail takes a step this many times its usual one about once in 1,000 tables."""
_TAIL_ROWS = 30
_FEWEST_ROWS = 8
_CHANCE = 0.01
_SAMPLE = 4_000
_NAMED = 5
_NINES = re.compile(r"-?9{3,}(\.9+)?")
_NO_PRICE = re.compile(r"-9{2,}(\.9+)?|9{6,}(\.9+)?")


def without_mistyped(parts: Parts, encoding: Callable[[], Encoding], warnings: list[str]) -> Parts:
    """All parts are judged together, so a row's fate does not hang on its side of the split."""
    values = np.concatenate([part.targets for part in parts]).clip(-LARGEST, LARGEST)
    starts = np.cumsum([0, *(part.size for part in parts)])
    wrong = _negative_code(values)
    rest = np.flatnonzero(~wrong)
    for group in (rest[places] for places in _far_groups(values[rest])):
        texts = [*map(spell, np.unique(values[group]).tolist())]
        few = len(group) <= max(5, math.sqrt(len(values)) / 3)
        if all(map(_NO_PRICE.fullmatch, texts)):
            wrong[group] = True
        elif few or all(map(_NINES.fullmatch, texts)):
            chosen = np.isin(np.arange(len(values)), group)
            masks = np.split(chosen, starts[1:-1])
            wrong[group] = not _explained(parts, masks, encoding())
    masks = np.split(wrong, starts[1:-1])
    if masks[0].all():
        return parts
    for name, part, mask in zip(("training", "validation", "test"), parts, masks, strict=True):
        if mask.any():
            warnings.append(_warning(name, _only(part, mask)))
    return Parts(*(_only(part, ~mask) for part, mask in zip(parts, masks, strict=True)))


def _only(part: Labelled, mask: NDArray[np.bool_]) -> Labelled:
    return part._replace(rows=part.rows[mask])


def _negative_code(values: Floats) -> NDArray[np.bool_]:
    """-999 needs no gap to stand out among many different values of which none is negative."""
    negative = values < 0
    codes = np.unique(values[negative]).tolist()
    coded = codes and all(_NO_PRICE.fullmatch(spell(code)) for code in codes)
    return negative & bool(coded and len(np.unique(values)) > _FEWEST_ROWS)


def _far_groups(values: Floats) -> Iterator[Indices]:
    """The places of values beyond a gap, in groups of one sign and about one size."""
    offsets = values - np.median(values)
    # Where most targets are one value, such as 0, only the others say what is usual.
    order = np.argsort(-np.abs(offsets))[: np.count_nonzero(offsets)]
    if len(order) <= _FEWEST_ROWS:
        return
    distances = np.abs(offsets[order])
    logs = np.log(np.maximum(distances, np.median(distances)))
    steps = -np.diff(logs)
    least = math.log(_LEAST_GAP) * max(1, _TAIL_ROWS / len(order)) ** 1.5  # Few rows show no tail.
    gaps = np.flatnonzero(steps[: len(order) // 3] > least) + 1
    ends = []
    for end in gaps.tolist():
        tail = logs[end : end + min(_TAIL_ROWS, len(order) // 2)]
        usual = np.mean(tail[:-1] - tail[-1])  # Hill's estimate of the tail's weight
        if steps[end - 1] * min(end, 2) > _TAIL_STEPS * usual:
            ends.append(end)
    for start, end in pairwise([0, *gaps[gaps <= max(ends, default=0)]]):
        group = order[start:end]
        yield from filter(len, (group[offsets[group] > 0], group[offsets[group] < 0]))


def _explained(parts: Parts, masks: list[NDArray[np.bool_]], encoding: Encoding) -> bool:
    """Whether an input is as far out in these rows, or more alike than chance would have it."""
    chosen = [_only(part, mask) for part, mask in zip(parts, masks, strict=True) if mask.any()]
    others = _only(parts.train, ~masks[0])
    if not others.size:
        return True

    def cells(rows: Labelled) -> Floats:
        read = rows.sample(_SAMPLE).read(encoding)
        return np.asarray(read.reshape(len(read), -1), np.float64).clip(-LARGEST, LARGEST)

    own, usual = np.concatenate([*map(cells, chosen)]), cells(others)
    count, most = len(own), max(2, math.ceil(0.6 * len(own)))
    for ours, theirs in zip(own.T, usual.T, strict=True):
        known = theirs[np.isfinite(theirs)]
        span = _LEAST_GAP * np.ptp(known) if len(known) else 0
        if span and np.all(np.abs(ours - known.mean()) > span):
            return True
        ours, theirs = np.sort(ours), np.sort(theirs)  # Missing values come last, and are alike.
        for size in {count, most} if count > 1 else ():
            # The fewest other rows within a range that holds `size` of ours.
            first, last = ours[: count - size + 1], ours[size - 1 :]
            among = np.min(theirs.searchsorted(last, "right") - theirs.searchsorted(first, "left"))
            ways = math.log(size * math.comb(count, size) * own.shape[1])
            if ways + (size - 1) * math.log((among + 1) / len(theirs)) < math.log(_CHANCE):
                return True
    return False


def _warning(name: str, wrong: Labelled) -> str:
    rows = np.sort(wrong.rows)[:_NAMED].tolist()
    named = ", ".join(f"row {row + 1} ({wrong.all_targets[row]:.15g})" for row in rows)
    more = f" and {wrong.size - _NAMED:,} more" * (wrong.size > _NAMED)
    effect = "The model did not learn from" if name == "training" else f"The {name} figures omit"
    return (
        f"Left out {counted_rows(wrong.size)} of the {name} rows whose target looks mistyped, or "
        f"like a code for unknown: {named}{more}. {effect} such values."
    )
