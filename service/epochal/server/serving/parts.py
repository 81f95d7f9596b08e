"""Many rows are predicted a part at a time, so that the memory taken does not grow with them."""

from collections.abc import Iterator

from epochal.data.protocols import Inputs
from epochal.model.decoding import Prediction
from epochal.model.trained import Model

# A part is a fraction of a second's work, and a few megabytes.
PART_ROWS = 20_000
PART_CELLS = 500_000
PART_MULTIPLICATIONS = 10**10
PART_TRIALS = 200_000
CELLS_OF_A_REASON = 10


def predict_in_parts(
    model: Model,
    inputs: Inputs,
    start: int = 0,
    kept_columns: int = 0,
    *,
    coverage: float | None = None,
    explain: int | None = None,
) -> Iterator[Prediction]:
    """From row `start` on. The caller holds `kept_columns` beside each prediction."""
    count, width = inputs.values.shape
    outputs = model.decoding.width * (3 if coverage else 1) + CELLS_OF_A_REASON * (explain or 0)
    # An input is never written as text, so it takes an eighth of an output's room.
    by_size = PART_CELLS // (width // 8 + kept_columns + outputs)
    by_work = PART_MULTIPLICATIONS // model.multiplications
    if explain:
        by_work = min(by_work, PART_TRIALS) // model.explainer.trials
    step = max(1, min(PART_ROWS, by_size, by_work))
    for first in range(start, count, step):
        yield model.answer(inputs.part(first, step), coverage=coverage, explain=explain)
