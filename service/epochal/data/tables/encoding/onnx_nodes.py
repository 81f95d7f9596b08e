"""A table's features as ONNX nodes. They restate `features`, whose docstrings say what each is."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from epochal.data.protocols import LARGEST
from epochal.data.signature import Block, Graph
from epochal.data.tables.encoding.features import SCORE_BOUND, Category, Feature, Number
from epochal.data.tables.encoding.onnx_words import word_scores
from epochal.data.tables.encoding.scorers import Scorer, Words
from epochal.data.tables.reading.by_schema import read_columns
from epochal.data.tables.reading.cells import MISSING, TRUTHS
from epochal.specs.dataset import Column


def feature_nodes(
    op: Graph, wanted: Sequence[Column], features: Sequence[Feature], scorers: Sequence[Scorer]
) -> list[Block]:
    columns = {column.name: column for column in wanted}
    tensors = {name: tensor.name for name, tensor in zip(columns, op.inputs, strict=True)}
    scores = {it.column: _scores(op, tensors[it.column], it, columns[it.column]) for it in scorers}
    blocks, numbers, first = [], [], 0
    for feature in features:
        cells, inputs = tensors[feature.column], list(range(first, first + feature.width))
        first += feature.width
        if isinstance(feature, Category):
            slots = _slots(op, cells, feature, columns[feature.column])
            blocks.append(Block(slots, inputs, feature.gain))
        else:
            if feature.score is not None:
                cells = op("Gather", scores[feature.column], feature.score, axis=1)
            numbers.append(Block(_number(op, cells, feature), inputs))
    if numbers:
        joined = op("Concat", *(block.name for block in numbers), axis=1)
        blocks.append(Block(joined, [index for block in numbers for index in block.inputs]))
    return blocks


def _scores(op: Graph, cells: str, scorer: Scorer, column: Column) -> str:
    """FP64 [rows, scores]"""
    if isinstance(scorer, Words):
        return word_scores(op, cells, scorer, [*MISSING, *column.notation.markers])
    weights = np.pad(scorer.matrix, [(0, 1), (0, 0)])  # -1 picks the last row, of zeros.
    return op.cast(op("Gather", weights, _slots(op, cells, scorer.index, column)), "FP64")


def _slots(op: Graph, cells: str, feature: Category, column: Column) -> str:
    """INT64 [rows]: the input that is set, or -1."""
    if not feature.width:
        return op("Expand", -1, op("Shape", cells))
    kept = sum(slot < feature.width for slot in feature.slots)
    feature = replace(feature, values=feature.values[:kept], slots=feature.slots[:kept])
    return (
        _code(op, cells, feature)
        if column.type == "number"
        else _category(op, cells, feature, column)
    )


def _number(op: Graph, cells: str, feature: Number) -> str:
    x = op("Unsqueeze", cells, [1])
    is_missing = op("IsNaN", x)
    x = op("Clip", op("Where", is_missing, 0.0, x), -LARGEST, LARGEST)
    if period := float(feature.period):
        x = op("Mod", op("Sub", x, float(feature.origin)), period, fmod=1)  # keeps the sign
        x = op("Where", op("Less", x, 0.0), op("Add", x, period), x)
    z = op("Clip", op("Div", op("Sub", x, feature.centre), feature.scale), -1e6, 1e6)
    ratio = op("Div", z, SCORE_BOUND)
    score = op("Div", z, op("Sqrt", op("Add", op("Mul", ratio, ratio), 1.0)))
    parts = [score, op("Mul", score, 0.0)]
    if feature.knots:
        # Each ramp climbs from 0 to 1 between two knots. A knot's tent is one ramp less the next.
        ramps = op("Div", op("Sub", x, feature.knots[:-1]), np.diff(feature.knots))
        ramps = op("Clip", ramps, 0.0, 1.0)
        rising, falling = op("Pad", ramps, [0, 1, 0, 0], 1.0), op("Pad", ramps, [0, 0, 0, 1])
        parts.append(op("Mul", op("Sub", rising, falling), feature.gain))
    when_missing = np.zeros(feature.width, np.float32)
    when_missing[1] = feature.missing
    return op("Where", is_missing, when_missing, op.cast(op("Concat", *parts, axis=1), "FP32"))


def _code(op: Graph, cells: str, feature: Category) -> str:
    known = {int(v): slot for v, slot in zip(feature.values, feature.slots, strict=True) if v}
    known = known or {0: -1}  # A table may not be empty.
    is_missing = op("IsNaN", cells)
    whole = op.cast(op("Clip", op("Where", is_missing, 0.0, cells), -1e18, 1e18), "INT64")
    slots = op(
        "LabelEncoder",
        whole,
        domain="ai.onnx.ml",
        keys_int64s=list(known),
        values_int64s=list(known.values()),
        default_int64=-1,
    )
    slots = op("Where", op("Equal", op.cast(whole, "FP64"), cells), slots, -1)
    blank = feature.slots[feature.values.index("")] if "" in feature.values else -1
    return op("Where", is_missing, blank, slots)


def _category(op: Graph, cells: str, feature: Category, column: Column) -> str:
    """ONNX can only look text up, so the reader is asked what each likely spelling means."""
    spellings = {
        *MISSING,
        *TRUTHS,
        *map(str.title, TRUTHS),
        *map(str.upper, TRUTHS),
        *column.notation.markers,
        *column.notation.spellings,
    }
    for value in feature.values:
        spellings |= {value, value.lower(), value.upper(), value.title(), value.capitalize()}
        spellings |= {f"{value}.0"} if value.isdigit() else set()
    texts = sorted(spellings)
    slots = feature.look_up(read_columns([texts], [column])[0][column.name])
    known = {text: int(slot) for text, slot in zip(texts, slots, strict=True) if slot >= 0}
    return op(
        "LabelEncoder",
        cells,
        domain="ai.onnx.ml",
        keys_strings=list(known),
        values_int64s=list(known.values()),
        default_int64=-1,
    )
