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
        if self.info.has_files and shape and shape[2:] in ([], [3]) and len(shape) > 1:
            return self._as_pictures_of(shape)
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

    def _as_pictures_of(self, shape: list[int]) -> "ArrayOutline":
        """Grey and colour can be turned into each other, but no size gives another's pixels."""
        if (held := self.info.shape) == shape:
            return self
        if held[:2] != shape[:2]:
            raise Invalid(
                f"these pictures are stored at {held[1]}x{held[0]}. "
                f"Upload them with size={shape[1]}x{shape[0]}, as the model takes them."
            )
        return ArrayOutline(self.info.model_copy(update={"shape": shape}), self.traits)
