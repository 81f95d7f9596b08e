"""A trained model: its encoding, its networks, and its decoding."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from os import PathLike
from typing import Any, Self

import msgspec
from numpy.typing import NDArray

from epochal.data.protocols import Encoding, Inputs, Source
from epochal.data.signature import Tensor
from epochal.data.sources import Values, picture_files
from epochal.errors import Invalid
from epochal.model import file
from epochal.model.background import Background
from epochal.model.blend import Blend
from epochal.model.conformal import Conformal
from epochal.model.decoding import Decoding, Label, Prediction
from epochal.model.reasons import Explainer
from epochal.model.trend import Trend
from epochal.specs.extras import MOST_REASONS
from epochal.specs.job import Task


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    encoding: Encoding
    blend: Blend
    decoding: Decoding
    trend: Trend | None = None
    background: Background | None = None
    conformal: Conformal | None = None

    def __repr__(self) -> str:
        return f"<Model: {self.task}, {' + '.join(map(str, self.blend.networks))}>"

    def predict(
        self, rows: Any, *, coverage: float | None = None, explain: int | None = None
    ) -> Prediction:
        """Predict from raw rows: a list of lists or of objects, an array or a data frame.

        A model of pictures also takes a file's path or bytes, or a list of those.
        `coverage` adds intervals or sets of labels, which hold the truth for that share of rows.
        `explain` adds that many reasons to each row: the columns that moved its prediction most.
        """
        files = picture_files(rows) if self.encoding.picture else None
        return self.predict_from(files or Values(rows), coverage=coverage, explain=explain)

    def predict_from(
        self, source: Source, *, coverage: float | None = None, explain: int | None = None
    ) -> Prediction:
        return self.answer(self.encoding.read(source), coverage=coverage, explain=explain)

    def answer(
        self, inputs: Inputs, *, coverage: float | None = None, explain: int | None = None
    ) -> Prediction:
        self.check_coverage(coverage)
        self.check_explain(explain)
        estimates = self.estimate(inputs.values)
        prediction = self.decoding.answer(estimates, inputs.warnings)
        if self.conformal and coverage:
            prediction = self.conformal.add_to(prediction, estimates, inputs.values, coverage)
        if explain is not None:
            about = self.decoding.explained(estimates)
            reasons = self.explainer.reasons(inputs, estimates, about, int(explain))
            return prediction._replace(reasons=reasons)
        return prediction

    def check_explain(self, explain: int | None) -> None:
        """Refuses reasons that this model cannot give."""
        if explain is None:
            return
        if type(explain) is bool or explain not in range(1, MOST_REASONS + 1):
            raise Invalid(f"give the number of reasons, from 1 to {MOST_REASONS}.", "explain")
        if not self.encoding.variables:
            cause = "reasons name columns, and this model learned from arrays or pictures."
            raise Invalid(f"{cause} Train one on a table.", "explain")
        if not self.background:
            cause = "this model is from 0.1.0, which kept no usual values to compare a row with."
            raise Invalid(f"{cause} Train it again.", "explain")

    @cached_property
    def explainer(self) -> Explainer:
        assert self.background
        variables = self.encoding.variables
        return Explainer(self.background, variables, self.estimate, self.decoding.width)

    def check_coverage(self, coverage: float | None) -> None:
        """Refuses a level that this model cannot give."""
        if coverage is None:
            return
        if not (isinstance(coverage, Real) and 0 < float(coverage) < 1):
            raise Invalid("give a share between 0 and 1, such as 0.9.", "coverage")
        if not self.conformal:
            raise Invalid(
                "this model has no record of its errors on held-out rows: its job had none, did "
                "not finish, or ran on Epochal 0.1.0. Train it again with `folds` or `validation`.",
                "coverage",
            )
        self.conformal.check(coverage)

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

    @property
    def positive_class(self) -> Label | None:
        """Of two classes, the one that matters."""
        place = self.decoding.positive
        return self.classes[place] if self.classes and place is not None else None

    @property
    def threshold(self) -> float | None:
        """The probability from which `positive_class` is the answer. None for the likeliest."""
        return self.decoding.threshold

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
        networks = sum(network.nbytes for network in self.blend.networks)
        # Python objects take some ten times the room of their JSON.
        return networks + 10 * len(msgspec.json.encode(self.encoding))

    @cached_property
    def multiplications(self) -> int:
        """The multiply-adds to predict one row. Inputs that are zero may save some."""
        return self.blend.multiplications(self.encoding.width)

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickled as its file, which later versions still read."""
        return Model.from_bytes, (self.to_bytes(),)

    def to_bytes(self) -> bytes:
        return file.write(
            self.encoding, self.blend, self.decoding, self.trend, self.background, self.conformal
        )

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        return cls(*file.read(content))


def load(path: str | PathLike[str]) -> Model:
    """Load an exported model. It predicts with no server."""
    return Model.from_bytes(file.content_of(path))
