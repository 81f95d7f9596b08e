"""The compiled loop that turns a table's cells into sparse rows, as `features` describes."""

from collections.abc import Sequence

import numpy as np
from numba import njit
from numpy.typing import NDArray

from epochal.data.protocols import LARGEST, Floats
from epochal.data.tables.encoding.features import SCORE_BOUND, Feature, Number
from epochal.engine import Rows

_NUMBER_FIELDS = ("centre", "scale", "missing", "period", "origin")
_SETTINGS = np.dtype(
    [(name, np.int64) for name in ("is_number", "first_input", "width", "first_knot", "knots")]
    + [(name, np.float64) for name in ("gain", *_NUMBER_FIELDS)]
)


class SparseEncoder:
    """Features, laid out in flat arrays for the loop."""

    def __init__(self, features: Sequence[Feature]) -> None:
        self.width = 0
        self._most_per_row = 0
        self._settings = np.zeros(len(features), _SETTINGS)
        knots: list[float] = []
        for feature, settings in zip(features, self._settings, strict=True):
            settings["first_input"], settings["gain"] = self.width, feature.gain
            settings["width"] = feature.width
            self.width += feature.width
            self._most_per_row += 1
            if isinstance(feature, Number):
                settings["is_number"] = 1
                settings["first_knot"], settings["knots"] = len(knots), len(feature.knots)
                for name in _NUMBER_FIELDS:
                    settings[name] = getattr(feature, name)
                knots += feature.knots
                self._most_per_row += 2 if feature.knots else 0
        self._knots = np.array(knots, np.float64)

    def encode(self, cells: Floats) -> Rows:
        """`cells` is [features, rows]: numbers as they are, categories as their slots."""
        rows = cells.shape[1]
        indptr = np.zeros(rows + 1, np.int64)
        indices = np.empty(rows * self._most_per_row, np.int32)
        values = np.empty(rows * self._most_per_row, np.float32)
        count = _fill(cells, self._settings, self._knots, indptr, indices, values)
        return Rows.from_csr(indptr, indices[:count], values[:count], self.width)


@njit(cache=True, nogil=True)
def _fill(
    cells: Floats,
    settings: NDArray[np.void],
    all_knots: Floats,
    indptr: NDArray[np.int64],
    indices: NDArray[np.int32],
    values: NDArray[np.float32],
) -> int:
    def put(count: int, index: int, value: float) -> int:
        if abs(value) < 1e-12:  # tiny values would become denormals, which slow training
            return count
        indices[count], values[count] = index, value
        return count + 1

    count = 0
    for row in range(cells.shape[1]):
        for column, feature in enumerate(settings):
            x, first = cells[column, row], feature["first_input"]
            if not feature["is_number"]:
                if 0 <= x < feature["width"]:
                    count = put(count, first + int(x), feature["gain"])
                continue
            if np.isnan(x):
                count = put(count, first + 1, feature["missing"])
                continue
            x = min(max(x, -LARGEST), LARGEST)
            if feature["period"]:
                x = (x - feature["origin"]) % feature["period"]
            z = min(max((x - feature["centre"]) / feature["scale"], -1e6), 1e6)
            count = put(count, first, z / np.sqrt(1 + (z / SCORE_BOUND) ** 2))
            if feature["knots"]:
                knots = all_knots[feature["first_knot"] : feature["first_knot"] + feature["knots"]]
                x = min(max(x, knots[0]), knots[-1])
                right = max(1, int(np.searchsorted(knots, x)))
                share = (x - knots[right - 1]) / (knots[right] - knots[right - 1])
                count = put(count, first + 1 + right, feature["gain"] * (1 - share))
                count = put(count, first + 2 + right, feature["gain"] * share)
        indptr[row + 1] = count
    return count


def warm_up() -> None:
    """Compile the loop, or load it from the cache."""
    SparseEncoder([Number("x", 0.0, 1.0, [], 1.0, 0.0)]).encode(np.zeros((1, 1)))
