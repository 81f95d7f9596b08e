"""Telling rows apart across files, by their inputs or by a column that names them."""

import numpy as np

from epochal.data import fingerprints
from epochal.data.dataset import Dataset, Selection
from epochal.data.fingerprints import Fingerprints
from epochal.data.protocols import Indices, Schema, TableSchema
from epochal.data.tables.reading.names import loosely

_FEW_REPEATS = 0.01
_EXPLAINED, _EXPLAINED_IF_TARGETS_DIFFER = 0.3, 0.03
"""The share of the repeats that shuffled columns must show. Related columns repeat more often."""


def repeat_by_chance(dataset: Dataset, selection: Selection) -> bool:
    """Whether rows with the same inputs are different cases, as future rows will be, not copies.

    Holding out every row of a combination would then only keep the model from learning it.
    """
    inputs = dataset.fingerprints(selection.schema)
    repeats, singles = _tally(inputs)
    if repeats <= _FEW_REPEATS * len(inputs):
        return False
    copies, _ = _tally(with_targets(inputs, dataset, selection.target.name))
    least = repeats * (_EXPLAINED if copies > 0.95 * repeats else _EXPLAINED_IF_TARGETS_DIFFER)
    random, shuffled = np.random.default_rng(0), np.zeros_like(inputs)
    for count, cells in enumerate(dataset.cell_prints(selection.schema), 1):
        shuffled = fingerprints.scrambled(shuffled + random.permutation(np.sort(cells)))
        if count.bit_count() == 1 and _tally(shuffled)[0] < least:  # More columns only lower it.
            return False
    by_chance, alone = _tally(shuffled)
    # In a file that was pasted in twice, no row is alone.
    return by_chance >= least and alone - 4 * singles <= 0.05 * len(inputs)


def identifying(dataset: Dataset, selection: Selection) -> Selection:
    """Without its text, where rows that are alike in all else are copies of one another.

    Text may turn out to be of no use, and a model without it could not tell such rows apart.
    """
    if not (schema := without_text(selection.schema)):
        return selection
    bare = selection._replace(schema=schema)
    inputs = dataset.fingerprints(bare.schema)
    repeats, copies = _tally(inputs)[0], _tally(with_targets(inputs, dataset, schema.target))[0]
    differ = repeats - copies > _FEW_REPEATS * len(inputs)
    return selection if differ or repeat_by_chance(dataset, bare) else bare


def without_text(schema: Schema) -> TableSchema | None:
    """None unless it has both text and other inputs."""
    if not isinstance(schema, TableSchema):
        return None
    others = [column for column in schema.wanted if column.type != "text"]
    return schema._replace(wanted=others) if 0 < len(others) < len(schema.wanted) else None


def lacks_text(dataset: Dataset, schema: Schema) -> bool:
    """Whether it leaves out a text column, as a request may."""
    filled = {loosely(column.name) for column in dataset.info.columns if column.distinct}
    wanted = schema.wanted if isinstance(schema, TableSchema) else []
    return any(it.type == "text" and loosely(it.name) not in filled for it in wanted)


def _tally(prints: Fingerprints) -> tuple[int, int]:
    """How many rows repeat an earlier one, and how many are like no other."""
    _, sizes = np.unique(prints, return_counts=True)
    return len(prints) - len(sizes), int(np.sum(sizes == 1))


def novelty(prints: Fingerprints) -> float:
    """The chance that one more row would be like none of these: Good and Turing's estimate."""
    return _tally(prints)[1] / len(prints)


def with_targets(inputs: Fingerprints, dataset: Dataset, target: str | None) -> Fingerprints:
    return inputs + fingerprints.named("target", fingerprints.of_cells(dataset.values(target)))


def numbered(prints: Fingerprints) -> Fingerprints:
    """For rows that repeat by chance: each is the nth of its kind. The first keeps its print."""
    order = np.argsort(prints, kind="stable")
    places = np.empty(len(prints), np.uint64)
    places[order] = np.arange(len(prints)) - np.searchsorted(prints[order], prints[order])
    return prints + fingerprints.scrambled(places)


def by_column(dataset: Dataset, name: str) -> Fingerprints:
    """`EMPTY` for the rows that have no value there."""
    cells = fingerprints.of_cells(dataset.values(name))
    return np.where(cells == fingerprints.EMPTY, cells, fingerprints.named(name, cells))


def entities(dataset: Dataset, column: str) -> Indices:
    """A small number for each row. A row without a value is an entity of its own."""
    levels, codes = dataset.levels(column)
    return np.asarray(codes + np.where(codes == len(levels), (codes == len(levels)).cumsum(), 0))
