"""The default shares of rows that are held out."""

from epochal.data.dataset import Outline
from epochal.specs.job import Fields

TEST_SHARE = 0.2
PUBLISHED_VALIDATION = 0.05
SMALL_VALIDATION = 0.2
"""Where validation rows are needed of a dataset so small that it would have none."""
_FEWEST_ROWS_TO_TEST = 10
_FEWEST_ROWS_TO_VALIDATE = 100


def shares(given: Fields, outline: Outline) -> Fields:
    traits, rows = outline.traits, outline.info.rows
    spare = not traits.published and rows >= _FEWEST_ROWS_TO_TEST
    test = given.get("test", TEST_SHARE if spare and not given.get("test_dataset") else 0.0)
    if traits.validation_rows is not None:
        share = traits.validation_rows / (rows - (traits.test_rows or 0))
        return {"test": test, "validation": 0.0 if given.get("validation") == 0 else share}
    if given.get("validation_dataset"):
        default = 0.0
    elif traits.published:
        default = PUBLISHED_VALIDATION
    else:
        default = _validation_share(round(rows * (1 - test)))
        if given.get("alias") or given.get("training", {}).get("early_stopping"):
            default = default or SMALL_VALIDATION
    return {"test": test, "validation": given.get("validation", default)}


def _validation_share(rows: int) -> float:
    """Of `rows` that are not test rows. A handful would choose the best epoch at random."""
    if rows < _FEWEST_ROWS_TO_VALIDATE:
        return 0.0
    return 0.15 if rows < 1_000 else 0.1 if rows < 5_000 else 0.05 if rows < 200_000 else 0.02
