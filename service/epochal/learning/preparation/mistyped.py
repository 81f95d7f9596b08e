"""Finding targets that are slips of the hand, or codes for "unknown", rather than measurements.

Such a value lies beyond a gap that the tail of the others can't account for. Nothing in its row's
inputs sets it apart. Several such values are a rare tail, unless something shows them to be wrong.
"""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache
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
_ABSURD = 10_000
"""Times the largest ordinary value."""
_PRECISION = 1e-3
"""Of a prediction from the inputs, at best: targets are often rounded."""
_MOST_INPUTS = 200
_FEWEST_ROWS = 8
_CHANCE = 0.01
_SAMPLE = 4_000
_NAMED = 5
_LOOKS = "looks mistyped, or like a code for unknown"
_NINES = re.compile(r"-?9{3,}(\.9+)?")
_NO_PRICE = re.compile(r"-9{2,}(\.9+)?|9{6,}(\.9+)?")

Mask = NDArray[np.bool_]


def without_mistyped(parts: Parts, encoding: Callable[[], Encoding], warnings: list[str]) -> Parts:
    """All parts are judged together, so a row's fate does not hang on its side of the split."""
    wrong, doubtful = _judge(parts, encoding)
    masks = _by_part(parts, wrong)
    if masks[0].all():
        return parts
    for name, part, mask in zip(("training", "validation", "test"), parts, masks, strict=True):
        if mask.any():
            effect = (
                f"The {name} figures omit" if name != "training" else "The model did not learn from"
            )
            warnings.append(
                f"Left out {counted_rows(mask.sum())} of the {name} rows whose target {_LOOKS}: "
                f"{_named(_only(part, mask))}. {effect} such values."
            )
    if (kept := _only(parts.train, _by_part(parts, doubtful)[0])).size:
        warnings.append(
            f"Kept {counted_rows(kept.size)} of the training rows whose target is far beyond the "
            f"rest, as rare but real: {_named(kept)}. If they are mistakes, correct or empty them."
        )
    return Parts(*(_only(part, ~mask) for part, mask in zip(parts, masks, strict=True)))


def mistyped_warnings(rows: Labelled, encoding: Encoding) -> Iterator[str]:
    """For rows that are scored as they are."""
    if not rows.classes and (wrong := _only(rows, _judge([rows], lambda: encoding)[0])).size:
        yield (
            f"The figures include {counted_rows(wrong.size)} whose target {_LOOKS}: "
            f"{_named(wrong)}. Training would leave such values out. Correct or empty them."
        )


def _judge(parts: Sequence[Labelled], encoding: Callable[[], Encoding]) -> tuple[Mask, Mask]:
    """Of the rows of all parts in turn: the mistyped, and the far ones kept for want of proof."""
    values = np.concatenate([part.targets for part in parts]).clip(-LARGEST, LARGEST)
    wrong, doubtful = _negative_code(values), np.zeros(len(values), np.bool_)
    rest = np.flatnonzero(~wrong)
    groups = [rest[places] for places in _far_groups(values[rest])]
    if not groups:
        return wrong, doubtful
    places, ordinary = np.arange(len(values)), np.setdiff1d(rest, np.concatenate(groups))

    def cells(chosen: Indices) -> tuple[Floats, Floats]:
        """Their inputs and targets."""
        masks = _by_part(parts, np.isin(places, chosen))
        some = [_only(part, mask).sample(_SAMPLE) for part, mask in zip(parts, masks, strict=True)]
        read = np.concatenate([rows.read(encoding()) for rows in some if rows.size])
        inputs = np.asarray(read.reshape(len(read), -1), np.float64).clip(-LARGEST, LARGEST)
        return inputs, np.concatenate([rows.targets for rows in some]).clip(-LARGEST, LARGEST)

    usual = cache(lambda: cells(ordinary))
    for group in groups:
        texts = [*map(spell, values[group].tolist())]
        nines = np.array([bool(_NINES.fullmatch(text)) for text in texts])
        if all(map(_NO_PRICE.fullmatch, texts)):
            wrong[group] = True
            continue
        if nines.all() or nines.sum() > 2:  # A code may lie among real values.
            wrong[group[nines]] = not _explained(cells(group[nines])[0], usual()[0])
            group = group[~nines]
        if not 0 < len(group) <= max(5, math.sqrt(len(values)) / 3):
            continue
        if not _explained((own := cells(group))[0], usual()[0]):
            absurd = np.abs(values[group]).min() > _ABSURD * np.abs(values[ordinary]).max()
            (wrong if absurd or _shifted(own, usual()) else doubtful)[group] = True
    # One value makes no tail, nor do two in a column that is known to have slips.
    most, above = 1 + wrong.any(), values > np.median(values)
    for side in doubtful & above, doubtful & ~above:
        if side.sum() <= most:
            wrong |= side
    return wrong, doubtful & ~wrong


def _by_part(parts: Sequence[Labelled], mask: Mask) -> list[Mask]:
    return np.split(mask, np.cumsum([part.size for part in parts[:-1]], dtype=np.intp))


def _only(part: Labelled, mask: Mask) -> Labelled:
    return part._replace(rows=part.rows[mask])


def _negative_code(values: Floats) -> Mask:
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


def _explained(own: Floats, usual: Floats) -> bool:
    """Whether an input is as far out in these rows, or more alike than chance would have it."""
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


def _shifted(own: tuple[Floats, Floats], usual: tuple[Floats, Floats]) -> bool:
    """Whether these targets, but for a power of ten, are just what their inputs predict.

    Any value is an ordinary one times such a power, so the fit must beat their own mean by far.
    """
    targets, count = own[1], len(own[1])
    inputs = np.concatenate([own[0], usual[0]])
    if inputs.shape[1] > min(_MOST_INPUTS, len(inputs) // 3):
        return False
    inputs = np.ma.masked_invalid(inputs)
    inputs = ((inputs - inputs.mean(axis=0)) / inputs.std(axis=0)).filled(0)
    inputs = np.column_stack([inputs, np.ones(len(inputs))])
    fitted = inputs @ np.linalg.lstsq(inputs[count:], usual[1])[0]
    expected, noise = fitted[:count], np.std(fitted[count:] - usual[1])
    if not np.all(targets * expected > 0):
        return False
    mended = targets / 10 ** np.log10(targets / expected).round()
    noise = max(noise, _PRECISION * np.abs(expected).mean())
    misfit = np.mean((mended - expected) ** 2) / noise**2
    odds_against = (1 / _CHANCE) ** (1 / count)  # for each row, under normal errors
    return bool(mended.std() / noise * math.exp((1 - misfit) / 2) > odds_against)


def _named(wrong: Labelled) -> str:
    rows = np.sort(wrong.rows)[:_NAMED].tolist()
    named = ", ".join(f"row {row + 1} ({wrong.all_targets[row]:.15g})" for row in rows)
    return named + f" and {wrong.size - _NAMED:,} more" * (wrong.size > _NAMED)
