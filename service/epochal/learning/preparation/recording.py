"""Writing down which rows a job's models learn from."""

import numpy as np

from epochal.data.dataset import Selection
from epochal.data.fingerprints import Fingerprints
from epochal.data.protocols import Encoding
from epochal.learning.identity import by_column, numbered, repeat_by_chance
from epochal.learning.lineage import TRAIN, Learned, Roll
from epochal.learning.preparation.parts import Parts


def record(
    parts: Parts, selection: Selection, encoding: Encoding, before: Learned | None
) -> Learned:
    """What a model of these parts learns from, after what its parent has."""
    by_chance = before.by_chance if before else repeat_by_chance(parts.train.source, selection)
    inputs, ids = ([before.by_inputs], [before.by_id]) if before else ([], [])
    known: dict[int, tuple[Fingerprints, Fingerprints | None]] = {}
    for side, part in enumerate(parts):
        if id(source := part.source) not in known:
            prints = source.fingerprints(encoding.schema)
            # Another file may give the same ids to other rows.
            column = selection.id_column if side == TRAIN else None
            known[id(source)] = (
                numbered(prints, source, encoding.target) if by_chance else prints,
                by_column(source, column) if column else None,
            )
        sides = np.full(part.size, side, np.uint8)
        for entries, each in zip((inputs, ids), known[id(source)], strict=True):
            if each is not None:
                entries.append(Roll(each[part.rows], sides))
    return Learned(Roll.of(inputs), Roll.of(ids), by_chance)
