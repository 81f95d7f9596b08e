"""The forms of a job's `threshold`."""

from typing import Annotated, Any, Literal

from pydantic import Field, ValidationError, ValidatorFunctionWrapHandler, WrapValidator

from epochal.specs.base import Spec

Share = Annotated[float, Field(gt=0, le=1)]
Cost = Annotated[float, Field(ge=1e-12, le=1e12)]


class RecallGoal(Spec):
    recall: Share
    """The share of positive rows to find."""


class PrecisionGoal(Spec):
    precision: Share
    """The share of positive answers to be right."""


class Costs(Spec):
    false_positive: Cost
    false_negative: Cost


class CostsGoal(Spec):
    costs: Costs
    """What each kind of mistake costs, in any one unit."""


def _in_one_sentence(value: Any, validate: ValidatorFunctionWrapHandler) -> Any:
    """Pydantic would list what is wrong with the value as each of the five forms."""
    try:
        return validate(value)
    except ValidationError:
        raise ValueError(
            'give a probability between 0 and 1, "f1", {"recall": 0.8} or {"precision": 0.5} '
            'with a share above 0 and up to 1, or {"costs": {"false_positive": 1, '
            '"false_negative": 10}} with both above 0'
        ) from None


Goal = Literal["f1"] | RecallGoal | PrecisionGoal | CostsGoal
Threshold = Annotated[Annotated[float, Field(gt=0, lt=1)] | Goal, WrapValidator(_in_one_sentence)]
