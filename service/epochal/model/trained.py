"""A trained model: its encoding, its network, and its decoding."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from typing import Any, Self

import msgspec
from numpy.typing import NDArray

from epochal.data.protocols import Encoding, Inputs, Source
from epochal.data.signature import Tensor
from epochal.data.sources import Values
from epochal.engine import Network
from epochal.model import file
from epochal.model.decoding import Decoding, Label, Prediction
from epochal.model.trend import Trend
from epochal.specs.job import Task


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    encoding: Encoding
    network: Network
    decoding: Decoding
    trend: Trend | None = None

    def __repr__(self) -> str:
        return f"<Model: {self.task}, {'-'.join(map(str, self.network.widths))}>"

    def predict(self, rows: Any) -> Prediction:
        """Predict from raw rows: a list of lists or of objects, an array or a data frame."""
        return self.predict_from(Values(rows))

    def predict_from(self, source: Source) -> Prediction:
        return self.answer(self.encoding.read(source))

    def answer(self, inputs: Inputs) -> Prediction:
        return self.decoding.answer(self.estimate(inputs.values), inputs.warnings)

    def estimate(self, values: NDArray[Any]) -> NDArray[Any]:
        """For each row of `Inputs.values`, the classes' probabilities or the target's value."""
        estimates = self.decoding.decode(self.network.predict(self.encoding.encode(values)))
        return self.trend.apply(estimates, values) if self.trend else estimates

    @property
    def task(self) -> Task:
        return self.decoding.task

    @property
    def classes(self) -> list[Label] | None:
        return self.decoding.labels

    @cached_property
    def inputs(self) -> dict[str, Any]:
        """What a row holds: `shape` and `pixels` for arrays, `columns` for tables."""
        return self.encoding.describe()

    @cached_property
    def input_tensors(self) -> list[Tensor]:
        # An ONNX graph cannot use one name for two tensors.
        return self.encoding.tensors({tensor.name for tensor in self.output_tensors})

    @cached_property
    def output_tensors(self) -> list[Tensor]:
        return self.decoding.tensors()

    @cached_property
    def weights_sha256(self) -> str:
        digest = hashlib.sha256()
        for tensor in file.tensors_of(self.network).values():
            digest.update(tensor.data)
        return digest.hexdigest()

    @cached_property
    def nbytes(self) -> int:
        """About how much memory the model holds."""
        # Python objects take some ten times the room of their JSON.
        return self.network.parameters.nbytes + 10 * len(msgspec.json.encode(self.encoding))

    def to_bytes(self) -> bytes:
        return file.write(self.encoding, self.network, self.decoding, self.trend)

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        return cls(*file.read(content))


def load(path: str | PathLike[str]) -> Model:
    """Load an exported model. It predicts with no server."""
    return Model.from_bytes(file.content_of(path))
