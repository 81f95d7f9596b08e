"""What is known of arrays from their shape alone."""

import math
from collections.abc import Mapping
from typing import Any

from epochal.data.dataset import Selection, Traits
from epochal.data.protocols import ArraySchema
from epochal.errors import Invalid
from epochal.specs.dataset import DatasetInfo, Roles


class ArrayOutline:
    def __init__(self, info: DatasetInfo, traits: Traits | None = None) -> None:
        self.info = info
        self.traits = traits or Traits("pictures" if info.pixels else "numbers")

    def select(self, roles: Roles) -> Selection:
        for field, names in roles.by_field().items():
            if names:
                reason = "it names a table's columns, and this dataset holds arrays"
                raise Invalid(f"{reason}. Leave it out.", field)
        info, width = self.info, math.prod(self.info.shape)
        row_bytes = (7 if info.pixels else 14) * width
        return Selection(info.columns[0], [], {}, ArraySchema(info.shape), width, row_bytes)

    def offering(self, inputs: Mapping[str, Any]) -> "ArrayOutline":
        shape, held = inputs.get("shape"), self.info.shape
        if shape is None or held not in (shape, [math.prod(shape)]):
            takes = f"arrays of shape {shape}" if shape else "a table"
            raise Invalid(
                f"the model takes {takes}, but this dataset holds arrays of shape {held}."
            )
        return self

    def assuming(
        self, inputs: Mapping[str, Any], target: str | None, task: str | None
    ) -> "ArrayOutline":
        return self.offering(inputs)
