"""Whether whole numbers stand for entities or measure something, told from the target."""

import numpy as np

from epochal.learning.labelled import Labelled

_SAMPLE = 100_000
_FEWEST_VALUES = 20
_STANDARD_ERRORS = 4.0
_CHANCE = 0.8
"""The mean size of a standard normal draw."""
_CAP = 3.0
"""So that a few steps in a quantity's effect count for little."""


def acts_as_id(rows: Labelled, column: str) -> bool:
    """Age 41 is much like 40 and 42. School 41 has a level of its own, far from its neighbours'."""
    rows = rows.sample(_SAMPLE)
    cells, targets = rows.source.values(column)[rows.rows], rows.targets
    if rows.classes:
        targets = targets == np.bincount(targets).argmax()
    present = np.isfinite(cells)
    values, of_row, counts = np.unique(cells[present], return_inverse=True, return_counts=True)
    if len(values) < _FEWEST_VALUES or len(of_row) < 2 * len(values):
        return False
    means = np.bincount(of_row, targets[present]) / counts
    noise = np.sum((targets[present] - means[of_row]) ** 2) / (len(of_row) - len(values))
    # How far each mean lies from the line between its neighbours, against what noise would give.
    along = np.diff(values)[:-1] / (values[2:] - values[:-2])
    strays = means[1:-1] - (1 - along) * means[:-2] - along * means[2:]
    variances = noise * (1 / counts[1:-1] + (1 - along) ** 2 / counts[:-2] + along**2 / counts[2:])
    sizes = np.minimum(np.abs(strays) / np.sqrt(variances + 1e-6 * means.var() + 1e-300), _CAP)
    return bool(sizes.mean() > _CHANCE * (1.25 + _STANDARD_ERRORS / np.sqrt(len(sizes))))
