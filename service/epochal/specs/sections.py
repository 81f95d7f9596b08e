"""The `model` and `training` parts of a job spec."""

from typing import Annotated, Any, Literal

from pydantic import Field, PositiveInt, field_serializer

from epochal.specs.augmentation import Augmentation
from epochal.specs.base import Spec

MOST_HIDDEN = MOST_MEMBERS = 100
MOST_FOLDS = 20
MOST_SETTINGS = MOST_STAGES = 32

Fraction = Annotated[float, Field(ge=0, lt=1)]
Numbers = Literal["knots", "steps", "whitened"]


class Convolution(Spec):
    """A convolution that keeps the picture's size; max pooling; normalisation; the activation."""

    filters: int = Field(32, ge=1, le=4096)
    kernel: int = Field(3, ge=1, le=31)
    """The side of the square that a filter looks at."""
    pool: int = Field(2, ge=1, le=256)
    """The side of the squares of which only the largest value is kept. 1 keeps all."""
    norm: bool = True
    """Whether to normalise each picture, and learn a scale and a shift for each filter."""


class ModelSpec(Spec):
    convolutions: list[Convolution] = Field([], max_length=MOST_STAGES)
    """For pictures: the stages before the hidden layers."""
    hidden: list[PositiveInt] = Field([256], max_length=MOST_HIDDEN)
    """Width of each hidden layer."""
    activation: Literal["relu", "leaky_relu", "sigmoid", "tanh", "silu"] = "relu"
    output: Literal["softmax", "sigmoid", "linear"] = "softmax"
    """`linear` for regression, else `softmax` or `sigmoid`."""
    loss: Literal["cross_entropy", "squared_error"] = "cross_entropy"
    dropout: Fraction = 0
    """Share of hidden units silenced for each training row."""
    init: Literal["he", "glorot", "inverse_fan_in", "uniform"] = "he"
    """How the first weights are drawn."""
    ensemble: int = Field(1, ge=1, le=MOST_MEMBERS)
    """Number of networks whose outputs are averaged, in each fold and setting."""
    numbers: Numbers = "knots"
    """How a table's numbers are shown to the network while it trains."""


class Patience(Spec):
    patience: PositiveInt
    """Stop after this many epochs without a better validation score."""


class Tolerance(Spec):
    every: PositiveInt = 10
    """Epochs between checks."""
    tol: float = Field(0.02, ge=0)
    """Stop once the validation score has worsened by this much since the previous check."""


class TrainingSpec(Spec):
    epochs: PositiveInt = 4
    batch_size: PositiveInt | Literal["full"] = 128
    optimizer: Literal["sgd", "adam", "adamw"] = "adamw"
    learning_rate: float = Field(0.01, gt=0)
    """The rate, or the peak of its schedule."""
    momentum: Fraction = 0
    """For `sgd`."""
    weight_decay: float = Field(0, ge=0)
    """An L2 penalty for `sgd` and `adam`; decoupled decay for `adamw`. Biases are exempt."""
    label_smoothing: Fraction = 0
    """Share of each row's label that is spread evenly over all classes."""
    schedule: Literal["constant", "one_cycle", "cosine", "robbins_monro"] = "one_cycle"
    tau0: float = Field(1000, gt=0)
    kappa: float = Field(0.7, gt=0, le=1)
    """With `robbins_monro`, update k has the rate (tau0 + k) ** -kappa."""
    averaging: Fraction = 0
    """Score and serve a moving average of the weights over about this share of the run."""
    augmentation: Augmentation | None = None
    early_stopping: Patience | Tolerance | None = None
    """Needs validation rows. Null runs every epoch."""
    threads: PositiveInt = 1
    """Cores for this job. They change its speed, never its result."""


class Setting(Spec):
    """The fields in which some of a job's networks differ from its own `model` and `training`."""

    model: ModelSpec = ModelSpec()
    training: TrainingSpec = TrainingSpec()

    @field_serializer("model", "training")
    def _as_given(self, section: Spec) -> dict[str, Any]:
        return section.model_dump(exclude_unset=True)
