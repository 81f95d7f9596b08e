"""Which of a table's columns get a scorer, and what each learns from."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from epochal.data.protocols import Columns, Indices
from epochal.data.tables.encoding.crossfit import Fit, Lesson, cross_fit
from epochal.data.tables.encoding.features import Feature, Number, cells_of
from epochal.data.tables.encoding.relevance import explained, signal_of
from epochal.data.tables.encoding.scorers import Scorer
from epochal.data.tables.encoding.sparse import SparseEncoder

_OTHER_CELLS = 1_000_000
_SAMPLE = 5_000


def fit_scorers(
    blanks: Sequence[Scorer],
    features: Sequence[Feature],
    columns: Columns,
    targets: NDArray[Any],
    clusters: Indices | None,
) -> list[Fit]:
    """Each learns what it adds to the `features`, which need no scorer."""
    from scipy.sparse import csr_array

    if not blanks:
        return []
    others = csr_array((len(targets), 0), dtype=np.float32)
    if features := _affordable(features, columns, targets):
        others = SparseEncoder(features).encode(cells_of(features, columns, {})).to_csr()
    lesson = Lesson(targets, clusters, others)
    return [cross_fit(blank, columns[blank.column], lesson) for blank in blanks]


def _affordable(
    features: Sequence[Feature], columns: dict[str, Any], targets: NDArray[Any]
) -> list[Feature]:
    """Of a large table, only those that say most about the target."""
    features = [feature for feature in features if feature.width]
    if len(features) <= (most := _OTHER_CELLS // len(targets)):
        return features
    rows = np.arange(0, len(targets), 1 + len(targets) // _SAMPLE)
    cells = cells_of(features, {it.column: columns[it.column][rows] for it in features}, {})
    parts = explained(cells, [isinstance(it, Number) for it in features], signal_of(targets[rows]))
    return [features[place] for place in np.argsort(parts)[::-1][:most]]
