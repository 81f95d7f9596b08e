"""The records of a report. They are stored and served as JSON, and documented from these types.

A field has a default where the reports of an earlier release lack it.
"""

from dataclasses import dataclass
from typing import Annotated, Any

import msgspec
from msgspec import Struct, field

Label = bool | int | str
Interval = tuple[float, float]


class OneClass(Struct, frozen=True):
    label: Label = field(name="class")
    rows: int
    precision: float | None
    recall: float | None
    f1: float | None
    average_precision: float | None = None


class ClassBaseline(Struct, frozen=True):
    """It answers each class's usual share, whatever the row."""

    prediction: Label
    accuracy: float
    log_loss: float
    average_precision: float | None = None
    auc: float = 0.5


class Decision(Struct, frozen=True):
    """The figures of `positive_class` at the model's threshold. `intervals` are 95%."""

    threshold: float
    precision: float | None
    recall: float | None
    f1: float | None
    intervals: dict[str, Interval]


class Covered(Struct, frozen=True, omit_defaults=True):
    """Asked for a coverage of `level`, the intervals or sets held this share of the truths.

    `interval` is that share's, at 95%. Intervals have a `mean_width`, and sets a `mean_size`.
    """

    level: float
    covered: float
    interval: Interval | None
    mean_width: float | None = None
    mean_size: float | None = None


class ClassFigures(Struct, frozen=True, kw_only=True):
    """Of two classes, `average_precision` and `lift` are those of `positive_class`.

    `intervals` are 95%, by the figure's name. `exhaustive` marks figures of the training rows,
    where no other row can exist.
    """

    rows: int
    accuracy: float
    log_loss: float
    auc: float | None
    positive_class: Label | None = None
    average_precision: float | None = None
    lift: float | None = None
    intervals: dict[str, Interval] = {}
    exhaustive: bool = False
    per_class: list[OneClass]
    confusion_matrix: list[list[int]]
    baseline: ClassBaseline
    decision: Decision | None = None
    coverage: list[Covered] = []


class ValueBaseline(Struct, frozen=True):
    """It answers the usual mean, whatever the row."""

    prediction: float
    rmse: float
    mae: float
    r2: float | None


class ValueFigures(Struct, frozen=True):
    """`intervals` are 95%, by the figure's name."""

    rows: int
    rmse: float
    mae: float
    r2: float | None
    baseline: ValueBaseline
    intervals: dict[str, Interval] = {}
    exhaustive: bool = False
    coverage: list[Covered] = []


Figures = ClassFigures | ValueFigures


class Weighted(Struct, frozen=True):
    """A setting of the portfolio: its best epoch, its own score there, and its weight in the model.

    The first two are null if it was given up.
    """

    weight: float
    epoch: int | None
    val_score: float | None


class Difference(Struct, frozen=True):
    """`interval` is 95%, paired row by row. It is null if the rows are one draw."""

    value: float
    interval: Interval | None


class Importance(Struct, frozen=True):
    """How much log loss or RMSE rises when the column is shuffled."""

    column: str
    importance: float


class Mistake(Struct, frozen=True):
    pixels: bytes
    label: Label
    predicted: Label


class Cut(Struct, frozen=True):
    """What a threshold would give, for the positive class."""

    threshold: float
    precision: float
    recall: float


class Band(Struct, frozen=True):
    """Rows that were given about one chance: its mean, and the share in which it came true.

    It is the chance of the positive class, or with more classes that of the likeliest.
    `interval` is the share's, at 95%.
    """

    predicted: float
    actual: float
    interval: Interval | None
    rows: int


class Insight(Struct, frozen=True, omit_defaults=True):
    """What a report shows beside its figures. Each part is there for the models that it suits.

    `rows` says which were looked at: test, validation or training. `points` holds x, y and the
    target, where a row is a point in a plane. A model with no report has none of these.
    """

    rows: str | None = None
    predicted_actual: list[list[float]] | None = None
    importance: list[Importance] | None = None
    misclassified: list[Mistake] | None = None
    points: list[list[Any]] | None = None
    thresholds: list[Cut] | None = None
    calibration: list[Band] | None = None


@dataclass(frozen=True)
class ShapedAs:
    """Documents a field of plain JSON as holding one of these types."""

    types: tuple[Any, ...]

    def __get_pydantic_json_schema__(self, *_: object) -> dict[str, Any]:
        schemas, named = msgspec.json.schema_components(self.types, ref_template="{name}")

        def inlined(node: Any) -> Any:
            if isinstance(node, list):
                return [*map(inlined, node)]
            if not isinstance(node, dict):
                return node
            if "$ref" in node:
                return inlined(named[node["$ref"]])
            if "prefixItems" in node:  # flask-openapi garbles a tuple, and ours have one type.
                node = dict(node)
                node["items"] = node.pop("prefixItems")[0]
            return {key: inlined(value) for key, value in node.items()}

        whole: dict[str, Any] = inlined({"anyOf": [*schemas]} if schemas[1:] else schemas[0])
        return whole


FiguresJson = Annotated[dict[str, Any], ShapedAs((ClassFigures, ValueFigures))]
