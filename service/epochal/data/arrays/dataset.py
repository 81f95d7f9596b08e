"""Arrays of inputs and targets in memory, and their stored form, which is safetensors."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NoReturn, Self

import numpy as np
import safetensors.numpy
from msgspec.structs import replace
from numpy.typing import NDArray

from epochal.data import storage
from epochal.data.arrays.encoding import ArrayEncoding, fit_arrays
from epochal.data.arrays.outline import ArrayOutline
from epochal.data.dataset import Selection, Traits
from epochal.data.fingerprints import Fingerprints, of_arrays, of_numbers
from epochal.data.protocols import ArraySchema, Encoding, Floats, Indices, Schema, TableSchema
from epochal.data.tables.reading.names import match_names
from epochal.errors import Invalid
from epochal.specs.dataset import DatasetInfo

if TYPE_CHECKING:
    import polars as pl


@dataclass(frozen=True)
class Arrays:
    info: DatasetInfo
    inputs: NDArray[Any]
    """[rows, *info.shape]; uint8 means pixels."""
    targets: NDArray[Any]
    test_rows: Indices | None = None
    validation_rows: Indices | None = None
    traits: Traits | None = None

    @property
    def outline(self) -> ArrayOutline:
        return ArrayOutline(self.info, self.traits)

    def columns(self, schema: TableSchema) -> NoReturn:
        raise Invalid("the model takes a table, but this dataset holds arrays.")

    def numbers(self, schema: ArraySchema) -> tuple[Any, list[str]]:
        return self.inputs, []

    def as_sent(self) -> Self:
        return self

    def read_as(self, schema: Schema) -> tuple[Self, list[str]]:
        if isinstance(schema, TableSchema):
            self.columns(schema)
        self.outline.offering({"shape": list(schema.shape)})
        return self, []

    def take(self, rows: Indices) -> Self:
        return type(self)(self.info, self.inputs.take(rows, axis=0), self.targets[rows])

    def values(self, name: str | None) -> NDArray[Any]:
        return self.targets

    def levels(self, name: str | None) -> tuple[list[Any], Indices]:
        levels = np.unique(self.targets)
        return levels.tolist(), np.searchsorted(levels, self.targets)

    def fingerprints(self, schema: Schema, steps: Floats | None = None) -> Fingerprints:
        return self.read_as(schema)[0]._fingerprints

    def cell_prints(self, schema: Schema) -> Iterable[Fingerprints]:
        return map(of_numbers, self._flat.T)

    def grain(self, schema: Schema) -> Floats:
        return np.zeros(0)

    def fit(
        self,
        selection: Selection,
        rows: Indices,
        targets: NDArray[Any],
        parent: Encoding | None,
        clusters: Indices | None = None,
    ) -> Encoding:
        encoding = parent or fit_arrays(self._flat, rows, self.info.shape)
        assert isinstance(encoding, ArrayEncoding)
        return replace(encoding, digits=self.outline.traits.subject == "handwriting")

    def read(self, encoding: Encoding, rows: Indices) -> NDArray[Any]:
        return encoding.read(self.take(rows)).values

    def shown(self, names: Sequence[str] | None) -> "pl.DataFrame":
        import polars as pl

        own = [self.info.columns[0].name]
        kept = own if names is None else match_names(names, own, where="The dataset")
        return pl.DataFrame(dict.fromkeys(kept, self.targets))

    def same_cells(self, other: object) -> bool:
        return True

    def dump(self) -> bytes:
        tensors = {
            storage.FORMAT_KEY: np.array([storage.FORMAT]),
            "inputs": self.inputs,
            "test_rows": self.test_rows,
            "validation_rows": self.validation_rows,
        }
        if self.targets.dtype.kind == "U":  # safetensors has no strings
            tensors["label_characters"] = self.targets[:, None].view(np.uint32)
        else:
            tensors["targets"] = self.targets
        given = {name: array for name, array in tensors.items() if array is not None}
        return safetensors.numpy.save({name: np.ascontiguousarray(given[name]) for name in given})

    @classmethod
    def restore(cls, info: DatasetInfo, content: bytes, original: object) -> Self:
        tensors = safetensors.numpy.load(content)
        storage.check_format(int(tensors[storage.FORMAT_KEY][0]))
        if (characters := tensors.get("label_characters")) is not None:
            tensors["targets"] = characters.view(f"U{characters.shape[1]}")[:, 0]
        held_out = tensors.get("test_rows"), tensors.get("validation_rows")
        return cls(info, tensors["inputs"], tensors["targets"], *held_out)

    @cached_property
    def _fingerprints(self) -> Fingerprints:
        return of_arrays(self.inputs)

    @property
    def _flat(self) -> NDArray[Any]:
        return self.inputs.reshape(len(self.inputs), -1)
