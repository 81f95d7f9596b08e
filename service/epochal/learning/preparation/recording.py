"""Writing down which rows a job's models learn from."""

from collections.abc import Callable
from functools import cache

from epochal.data.dataset import Dataset, Selection
from epochal.data.fingerprints import Fingerprints
from epochal.data.protocols import Encoding
from epochal.learning.identity import (
    by_column,
    novelty,
    numbered,
    repeat_by_chance,
    with_targets,
    without_text,
)
from epochal.learning.lineage import NOTHING, Learned, Roll, marks_of
from epochal.learning.preparation.parts import Parts

_MOST_CONFUSED = 0.002
"""The share of rows that rough fingerprints may fail to tell apart."""


def record(
    parts: Parts, selection: Selection, encoding: Encoding, before: Learned | None
) -> Learned:
    """What a model of these parts learns from, after what its parent has."""
    dataset, schema, target = parts.train.source, encoding.schema, encoding.target
    selection = selection._replace(schema=schema)  # The encoding may have left columns out.
    by_chance = before.novelty is not None if before else repeat_by_chance(dataset, selection)
    steps = before.steps if before else NOTHING.steps if by_chance else dataset.grain(schema)
    earlier = before or NOTHING

    def roll(earlier: Roll, prints_of: Callable[[Dataset], Fingerprints | None]) -> Roll:
        found = cache(lambda place: prints_of(parts[place].source))
        entries = [earlier]
        for side, part in enumerate(parts):
            if (prints := found(0 if part.source is dataset else side)) is not None:
                entries.append(Roll(prints[part.rows], marks_of(side, part.own_folds)))
        return Roll.of(entries)

    def content(source: Dataset) -> Fingerprints:
        inputs = source.fingerprints(schema)
        return with_targets(inputs, source, target) if by_chance else inputs

    def ids(source: Dataset) -> Fingerprints | None:
        column = selection.id_column  # Another file may give the same ids to other rows.
        return by_column(source, column) if column and source is dataset else None

    by_id = roll(earlier.by_id, ids)
    known = NOTHING._replace(by_id=by_id, but_for_text=earlier.but_for_text)
    bare = without_text(schema)
    if bare and not repeat_by_chance(dataset, selection._replace(schema=bare)):
        but_for_text = roll(earlier.but_for_text, lambda source: source.fingerprints(bare))
        known = known._replace(but_for_text=but_for_text)
    if by_chance:
        by_inputs = roll(earlier.by_inputs, lambda source: numbered(content(source)))
        return known._replace(by_inputs=by_inputs, novelty=novelty(content(dataset)))
    exact = known._replace(by_inputs=roll(earlier.by_inputs, content))
    if not steps.any():
        return exact
    roughly = roll(earlier.roughly, lambda source: source.fingerprints(schema, steps))
    if not before and len(roughly.marks) < (1 - _MOST_CONFUSED) * len(exact.by_inputs.marks):
        return exact
    return exact._replace(roughly=roughly, steps=steps)
