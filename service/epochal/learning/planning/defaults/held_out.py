"""The default shares of rows that are held out."""

from epochal.data.dataset import Outline
from epochal.specs.job import Fields

TEST_SHARE = 0.2
PUBLISHED_VALIDATION = 0.05
SMALL_VALIDATION = 0.2
"""Where validation rows are needed of a dataset so small that it would have none."""
_FEWEST_ROWS_TO_TEST = 10
_FEWEST_ROWS_TO_VALIDATE = 100


def needs_validation(given: Fields, outline: Outline) -> bool:
    """Whether the given fields call for validation rows, which folds can't stand in for."""
    named = any(given.get(name) for name in ("validation_dataset", "time_column"))
    # An alias is won on rows that the model has not learned, and a bagged one learns all others.
    contested = given.get("alias") and not (
        _test_share(given, outline) or given.get("test_dataset")
    )
    return bool("validation" in given or named or given.get("samples_per_class") or contested)


def shares(given: Fields, outline: Outline) -> Fields:
    traits, rows, test = outline.traits, outline.info.rows, _test_share(given, outline)
    if traits.validation_rows is not None:
        share = traits.validation_rows / (rows - (traits.test_rows or 0))
        return {"test": test, "validation": 0.0 if given.get("validation") == 0 else share}
    if given.get("validation_dataset"):
        default = 0.0
    elif traits.published:
        default = PUBLISHED_VALIDATION
    elif given.get("folds") and not needs_validation(given, outline):
        default = 0.0
    else:
        default = _validation_share(round(rows * (1 - test)))
        has_goal = isinstance(given.get("threshold"), str | dict)
        if has_goal or given.get("alias") or given.get("training", {}).get("early_stopping"):
            default = default or SMALL_VALIDATION
    return {"test": test, "validation": given.get("validation", default)}


def _test_share(given: Fields, outline: Outline) -> float:
    spare = not outline.traits.published and outline.info.rows >= _FEWEST_ROWS_TO_TEST
    return float(given.get("test", TEST_SHARE if spare and not given.get("test_dataset") else 0))


def _validation_share(rows: int) -> float:
    """Of `rows` that are not test rows. A handful would choose the best epoch at random."""
    if rows < _FEWEST_ROWS_TO_VALIDATE:
        return 0.0
    return 0.15 if rows < 1_000 else 0.1 if rows < 5_000 else 0.05 if rows < 200_000 else 0.02
