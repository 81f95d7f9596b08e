"""A trained model: all that prediction needs, in one safetensors file."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np
import safetensors.numpy
from numpy.typing import NDArray
from safetensors import SafetensorError

from epochal.data.arrays.encoding import ArrayEncoding
from epochal.data.dataset import Dataset
from epochal.data.tables.encoding.table import TableEncoding
from epochal.engine import Network
from epochal.errors import Invalid
from epochal.limits import Limits
from epochal.model.answers import Classes, Target
from epochal.specs.job import Task

FORMAT = 1
_METADATA_KEY = "epochal"

Encoding = ArrayEncoding | TableEncoding


class Prediction(NamedTuple):
    predictions: list[Any]
    """A label or a number for each row."""
    classes: list[int | str] | None
    probabilities: NDArray[np.float32] | None
    """[rows, classes]"""
    warnings: list[str]


class _Version(msgspec.Struct):
    format: int


class _Description(_Version):
    """The file's metadata: everything but the weights."""

    members: int
    layers: int
    activation: Any
    output: Any
    encoding: Encoding
    target: Target


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    encoding: Encoding
    network: Network
    target: Target

    def __repr__(self) -> str:
        return f"<Model: {self.task}, {'-'.join(map(str, self.network.widths))}>"

    @property
    def task(self) -> Task:
        return "classification" if isinstance(self.target, Classes) else "regression"

    @property
    def classes(self) -> list[int | str] | None:
        return self.target.labels if isinstance(self.target, Classes) else None

    @cached_property
    def inputs(self) -> dict[str, Any]:
        """What a row holds: `shape` and `pixels` for arrays, `columns` for tables."""
        return self.encoding.describe()

    @cached_property
    def weights_sha256(self) -> str:
        digest = hashlib.sha256()
        for tensor in self._tensors().values():
            digest.update(tensor.data)
        return digest.hexdigest()

    @cached_property
    def nbytes(self) -> int:
        """About how much memory the model holds."""
        # Python objects take some ten times the room of their JSON.
        return self.network.parameters.nbytes + 10 * len(msgspec.json.encode(self.encoding))

    def predict(self, rows: Any) -> Prediction:
        """Predict from raw rows: a list of lists or of objects, an array or a data frame."""
        if isinstance(rows, str | bytes | dict) or not hasattr(rows, "__len__"):
            raise Invalid("Give a list of rows, even for one row.", "inputs")
        if not len(rows):
            raise Invalid("There are no rows. Give at least one.", "inputs")
        return self.predict_columns(self.encoding.read_rows(rows))

    def predict_csv(self, body: bytes, limits: Limits) -> Prediction:
        return self.predict_columns(self.encoding.read_csv(body, limits))

    def predict_table(self, table: Dataset) -> Prediction:
        """Predict every row of an uploaded dataset."""
        return self.predict_columns(self.encoding.read_dataset(table))

    def predict_columns(self, columns: Any, first_row: int = 0) -> Prediction:
        """Predict from rows that are already read: `Columns`, or for arrays [rows, width].

        Warnings count rows as if `first_row` others came before.
        """
        rows, warnings = self.encoding.encode(columns, first_row)
        outputs = self.network.predict(rows)
        if not isinstance(self.target, Classes):
            return Prediction(self.target.decode(outputs).tolist(), None, None, warnings)
        labels = self.target.labels
        chosen = [labels[index] for index in outputs.argmax(axis=1).tolist()]
        return Prediction(chosen, labels, outputs, warnings)

    def to_bytes(self) -> bytes:
        network = self.network
        description = _Description(
            format=FORMAT,
            members=len(network.parameters),
            layers=len(network.widths) - 1,
            activation=network.activation,
            output=network.output,
            encoding=self.encoding,
            target=self.target,
        )
        metadata = {_METADATA_KEY: msgspec.json.encode(description).decode()}
        return safetensors.numpy.save(self._tensors(), metadata)

    @classmethod
    def from_bytes(cls, content: bytes) -> "Model":
        try:
            tensors = safetensors.numpy.load(content)
            about = _read_description(content)
            members = [
                [
                    (tensors[f"{member}.{layer}.weights"], tensors[f"{member}.{layer}.biases"])
                    for layer in range(about.layers)
                ]
                for member in range(about.members)
            ]
            network = Network.from_layers(members, about.activation, about.output)
            widths = about.encoding.width, about.target.width
        except Invalid:
            raise
        except (SafetensorError, msgspec.MsgspecError, LookupError, ValueError) as error:
            raise Invalid(f"This is not an Epochal model, or it is damaged ({error}).") from error
        if widths != (network.widths[0], network.widths[-1]):
            raise Invalid("This model is damaged: its weights don't fit its columns or classes.")
        return cls(about.encoding, network, about.target)

    def _tensors(self) -> dict[str, NDArray[np.float32]]:
        return {
            f"{member}.{layer}.{name}": np.ascontiguousarray(tensor)
            for member in range(len(self.network.parameters))
            for layer, pair in enumerate(self.network.layers(member))
            for name, tensor in zip(("weights", "biases"), pair, strict=True)
        }


def load(path: str | PathLike[str]) -> Model:
    """Load an exported model. It predicts with no server."""
    return Model.from_bytes(Path(path).read_bytes())


def _read_description(content: bytes) -> _Description:
    # The safetensors library reads metadata from files only, not from bytes.
    header = content[8 : 8 + int.from_bytes(content[:8], "little")]
    text = msgspec.json.decode(header)["__metadata__"][_METADATA_KEY]
    version = msgspec.json.decode(text, type=_Version).format
    if version > FORMAT:
        raise Invalid(
            f"This model has format {version}, and this Epochal reads up to {FORMAT}. Upgrade it."
        )
    return msgspec.json.decode(text, type=_Description)
