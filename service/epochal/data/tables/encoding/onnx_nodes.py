"""A table's features as ONNX nodes. They restate `features`, whose docstrings say what each is."""

from collections.abc import Sequence

import numpy as np

from epochal.data.protocols import LARGEST
from epochal.data.signature import Block, Graph
from epochal.data.tables.encoding.features import SCORE_BOUND, Category, Feature, Number
from epochal.data.tables.reading.by_schema import read_columns
from epochal.data.tables.reading.cells import MISSING, TRUTHS
from epochal.specs.dataset import Column


def feature_nodes(op: Graph, wanted: Sequence[Column], features: Sequence[Feature]) -> list[Block]:
    columns = {column.name: column for column in wanted}
    tensors = {name: tensor.name for name, tensor in zip(columns, op.inputs, strict=True)}
    blocks, numbers, first = [], [], 0
    for feature in features:
        cells, inputs = tensors[feature.column], list(range(first, first + feature.width))
        first += feature.width
        if isinstance(feature, Category):
            column = columns[feature.column]
            is_code = column.type == "number"
            slots = _code(op, cells, feature) if is_code else _category(op, cells, feature, column)
            blocks.append(Block(slots, inputs, feature.gain))
        else:
            numbers.append(Block(_number(op, cells, feature), inputs))
    if numbers:
        joined = op("Concat", *(block.name for block in numbers), axis=1)
        blocks.append(Block(joined, [index for block in numbers for index in block.inputs]))
    return blocks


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
