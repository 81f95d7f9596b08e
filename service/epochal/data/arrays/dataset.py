"""Arrays of inputs and targets in memory, and their stored form, which is safetensors."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NoReturn, Self

import numpy as np
import safetensors.numpy
from msgspec import structs
from numpy.typing import NDArray

from epochal.data import storage
from epochal.data.arrays.encoding import ArrayEncoding, fit_arrays
from epochal.data.arrays.outline import ArrayOutline
from epochal.data.dataset import Selection, Traits
from epochal.data.fingerprints import Fingerprints, of_arrays, of_numbers
from epochal.data.images.grounds import ground_of, is_centred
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
    files: NDArray[np.object_] | None = None
    """Where the rows were read from pictures' files, their names."""
    originals: Indices | None = None

    @property
    def outline(self) -> ArrayOutline:
        return ArrayOutline(self.info, self.traits)

    def columns(self, schema: TableSchema) -> NoReturn:
        raise Invalid("the model takes a table, but this dataset holds arrays.")

    def numbers(self, schema: ArraySchema) -> tuple[Any, list[str]]:
        if self.files is None:
            return self.inputs, []
        read, warnings = self.read_as(schema)
        return read.inputs, warnings

    def as_sent(self) -> Self:
        return self

    def read_as(self, schema: Schema) -> tuple[Self, list[str]]:
        if isinstance(schema, TableSchema):
            self.columns(schema)
        info = self.outline.offering({"shape": list(schema.shape)}).info
        if self.files is None or (info is self.info and not schema.ground):
            return self, []
        from epochal.data.images.pictures import in_channels, on_its_ground

        inputs = self.inputs if info is self.info else in_channels(self.inputs, schema.shape)
        inputs, warnings = on_its_ground(inputs, schema)
        return self if inputs is self.inputs else replace(self, info=info, inputs=inputs), warnings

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
        return structs.replace(encoding, **self._rule_for_files) if encoding.picture else encoding

    def read(self, encoding: Encoding, rows: Indices) -> NDArray[Any]:
        return encoding.read(self.take(rows)).values

    def shown(self, names: Sequence[str] | None) -> "pl.DataFrame":
        import polars as pl

        own = [column.name for column in self.info.columns]
        kept = own if names is None else match_names(names, own, where="The dataset")
        cells = dict(zip(own, (self.targets, self.files), strict=False))
        return pl.DataFrame({name: cells[name] for name in kept})

    def same_cells(self, other: object) -> bool:
        return True

    def dump(self) -> bytes:
        tensors = {
            storage.FORMAT_KEY: np.array([storage.FORMAT]),
            "inputs": self.inputs,
            "test_rows": self.test_rows,
            "validation_rows": self.validation_rows,
            "originals": self.originals,
        }
        if self.files is not None:
            tensors["files"] = np.frombuffer(json.dumps(self.files.tolist()).encode(), np.uint8)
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
        files = (
            np.array(json.loads(bytes(tensors["files"])), object) if "files" in tensors else None
        )
        rows = tensors["inputs"], tensors["targets"]
        return cls(info, *rows, *held_out, files=files, originals=tensors.get("originals"))

    @cached_property
    def _rule_for_files(self) -> dict[str, Any]:
        """How a model of these pictures brings a file into their form."""
        subject, pictures = self.outline.traits.subject, self.inputs
        if subject in ("handwriting", "garments"):
            digits = subject == "handwriting"
            return {"digits": digits, "resize": "centre" if digits else "trim", "ground": "dark"}
        # Each of a dataset's own files must be read as it was stored.
        ground = ground_of(pictures, exceptions=0.001 if self.files is None else 0)
        sample = pictures[:: 1 + len(pictures) // 1000]
        centred = ground == "dark" and pictures.ndim == 3 and is_centred(sample).mean() >= 0.99
        return {"digits": False, "resize": "centre" if centred else "stretch", "ground": ground}

    @cached_property
    def _fingerprints(self) -> Fingerprints:
        return of_arrays(self.inputs)

    @property
    def _flat(self) -> NDArray[Any]:
        return self.inputs.reshape(len(self.inputs), -1)
