"""A trained model: its encoding, its networks, and its decoding."""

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
from epochal.errors import Invalid
from epochal.model import file
from epochal.model.blend import Blend
from epochal.model.decoding import Decoding, Label, Prediction
from epochal.model.trend import Trend
from epochal.specs.job import Task


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    encoding: Encoding
    blend: Blend
    decoding: Decoding
    trend: Trend | None = None

    def __repr__(self) -> str:
        shapes = ("-".join(map(str, network.widths)) for network in self.blend.networks)
        return f"<Model: {self.task}, {' + '.join(shapes)}>"

    def predict(self, rows: Any, *, coverage: float | None = None) -> Prediction:
        """Predict from raw rows: a list of lists or of objects, an array or a data frame.

        `coverage` adds intervals or sets of labels, which hold the truth for that share of rows.
        """
        return self.predict_from(Values(rows), coverage=coverage)

    def predict_from(self, source: Source, *, coverage: float | None = None) -> Prediction:
        return self.answer(self.encoding.read(source), coverage=coverage)

    def answer(self, inputs: Inputs, *, coverage: float | None = None) -> Prediction:
        self.check_coverage(coverage)
        return self.decoding.answer(self.estimate(inputs.values), inputs.warnings)

    def check_coverage(self, coverage: float | None) -> None:
        """Refuses a level that this model cannot give."""
        if coverage is not None:
            raise Invalid("this model has no record of its errors on held-out rows.", "coverage")

    def estimate(self, values: NDArray[Any]) -> NDArray[Any]:
        """For each row of `Inputs.values`, the classes' probabilities or the target's value."""
        estimates = self.decoding.decode(self.blend.predict(self.encoding.encode(values)))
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
        for tensor in file.tensors_of(self.blend).values():
            digest.update(tensor.data)
        for share in self.blend.shares[1:]:
            digest.update(repr(share.weight).encode())
        return digest.hexdigest()

    @cached_property
    def nbytes(self) -> int:
        """About how much memory the model holds."""
        weights = sum(network.parameters.nbytes for network in self.blend.networks)
        # Python objects take some ten times the room of their JSON.
        return weights + 10 * len(msgspec.json.encode(self.encoding))

    @cached_property
    def multiplications(self) -> int:
        """The multiply-adds to predict one row. Inputs that are zero may save some."""
        return self.blend.multiplications(self.encoding.width)

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickled as its file, which later versions still read."""
        return Model.from_bytes, (self.to_bytes(),)

    def to_bytes(self) -> bytes:
        return file.write(self.encoding, self.blend, self.decoding, self.trend)

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        return cls(*file.read(content))


def load(path: str | PathLike[str]) -> Model:
    """Load an exported model. It predicts with no server."""
    return Model.from_bytes(file.content_of(path))
