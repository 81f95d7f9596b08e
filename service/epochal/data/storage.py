"""The version of the form in which datasets are stored."""

from epochal.errors import Invalid

FORMAT = 1
FORMAT_KEY = "epochal_format"


def check_format(version: int) -> None:
    if version > FORMAT:
        raise Invalid(
            f"This dataset is stored in format {version}, and this Epochal reads up to {FORMAT}. "
            "Upgrade Epochal."
        )
