"""What every schema of user input has in common."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, StringConstraints, field_validator

# Control characters have no use in a name, and PostgreSQL cannot store NUL.
PRINTABLE = r"^[^\x00-\x1f]*$"
ALIAS = r"^[A-Za-z0-9][A-Za-z0-9._-]{0,99}$"
SEPARATOR = r"^[\x01-\x09 !#-/:-@\[-`{-~]$"
CURSOR = r"^[0-9]{1,18}$"
IN_WORDS = {
    PRINTABLE: "use no line breaks, tabs or other control characters",
    ALIAS: "use up to 100 of the letters a to z and A to Z, digits, dots, hyphens and underscores, "
    "with a letter or a digit first",
    SEPARATOR: "give one punctuation mark other than a double quote, or tab, or space",
    CURSOR: "give the `next` of the previous page",
}
"""What a refusal says in place of each pattern."""

Name = Annotated[str, StringConstraints(min_length=1, max_length=200, pattern=PRINTABLE)]
AliasName = Annotated[str, StringConstraints(pattern=ALIAS)]


class Spec(BaseModel):
    """Refuses unknown fields, NaN, and values of the wrong JSON type."""

    model_config = ConfigDict(
        extra="forbid",
        strict=True,
        frozen=True,
        allow_inf_nan=False,
        use_attribute_docstrings=True,
    )

    @field_validator("*")
    @classmethod
    def _refuse_huge_integers(cls, value: object) -> object:
        # Larger ones do not survive JSON in a browser, nor 64-bit arithmetic.
        if isinstance(value, int) and abs(value) > 2**53:
            raise ValueError("input should be at most 2**53")
        return value
