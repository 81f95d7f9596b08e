"""What a model has learned, in bounded samples for the dashboard to draw."""

import base64
from typing import Any

import numpy as np
from numpy.typing import NDArray

from epochal.data.dataset import Arrays
from epochal.data.tables.encoding.features import Floats
from epochal.data.tables.encoding.table import TableEncoding
from epochal.learning.evaluation import scores
from epochal.learning.preparation.parts import Part
from epochal.model.answers import Classes
from epochal.model.trained import Model

_PAIRS = 500
_POINTS = 1_000
_MISTAKES = 100
_MISTAKE_BYTES = 1_000_000
_IMPORTANCE_ROWS = 2_000
_IMPORTANCE_PRODUCTS = 3e10  # multiplications in all: a second or two


def insight(model: Model, part: Part, outputs: NDArray[np.float32]) -> dict[str, Any]:
    """`outputs` are the network's for the part's rows."""
    found: dict[str, Any] = {}
    encoding, target = model.encoding, model.target
    if not isinstance(target, Classes):
        shown = np.linspace(0, part.size - 1, min(_PAIRS, part.size)).astype(int)
        pairs = np.column_stack([target.decode(outputs[shown]), part.targets[shown]])
        found["predicted_actual"] = pairs.tolist()
    if isinstance(encoding, TableEncoding):
        found["importance"] = _importance(model, encoding, part)
        plane = [item.type for item in encoding.inputs] == ["number", "number"]
    else:
        plane = encoding.width == 2
        if encoding.pixels and len(encoding.shape) > 1 and model.classes:
            found["misclassified"] = _misclassified(model.classes, part, outputs)
    if plane:
        found["points"] = _points(model, part.sample(_POINTS))
    return found


def _importance(model: Model, encoding: TableEncoding, part: Part) -> list[dict[str, Any]]:
    """How much log loss or RMSE rises when one column is shuffled, largest first."""
    network = model.network
    per_row = len(network.parameters) * (
        3 * len(encoding.features) * network.widths[1]
        + sum(a * b for a, b in zip(network.widths[1:], network.widths[2:], strict=False))
    )
    rows = int(np.clip(_IMPORTANCE_PRODUCTS / per_row / len(encoding.inputs), 10, _IMPORTANCE_ROWS))
    sample = part.sample(rows)
    # A small part is repeated, which averages over several shuffles.
    repeats = int(np.clip(rows // sample.size, 1, 10))
    cells = np.tile(encoding.cells(encoding.read_dataset(sample.dataset())), repeats)
    actual = np.tile(sample.targets, repeats)
    order = np.random.default_rng(0).permutation(len(actual))

    def loss(cells: Floats) -> float:
        outputs = network.predict(encoding.encode_cells(cells))
        if isinstance(model.target, Classes):
            return scores.log_loss(outputs, actual)
        return scores.rmse(model.target.decode(outputs), actual)

    usual = loss(cells)
    owners = np.array([feature.column for feature in encoding.features])
    rises = {}
    for item in encoding.inputs:
        own = owners == item.name
        original = cells[own]
        cells[own] = original[:, order]
        rises[item.name] = loss(cells) - usual
        cells[own] = original
    ranked = sorted(rises.items(), key=lambda pair: -pair[1])
    return [{"column": name, "importance": rise} for name, rise in ranked]


def _points(model: Model, sample: Part) -> list[list[Any]]:
    read: Any = model.encoding.read_dataset(sample.dataset())
    places = np.column_stack([*read.values()]) if isinstance(read, dict) else read
    known = np.isfinite(places).all(axis=1)
    targets = sample.targets[known].tolist()
    labels = [model.classes[index] for index in targets] if model.classes else targets
    return [[x, y, label] for (x, y), label in zip(places[known].tolist(), labels, strict=True)]


def _misclassified(
    labels: list[int | str], part: Part, probabilities: NDArray[np.float32]
) -> list[dict[str, Any]]:
    """The most confident mistakes first."""
    assert isinstance(part.source, Arrays)
    images, actual, predicted = part.source.inputs, part.targets, probabilities.argmax(axis=1)
    wrong = np.flatnonzero(predicted != actual)
    wrong = wrong[np.argsort(-probabilities[wrong, predicted[wrong]], kind="stable")]
    return [
        {
            "pixels": base64.b64encode(images[part.rows[row]].tobytes()).decode(),
            "label": labels[actual[row]],
            "predicted": labels[predicted[row]],
        }
        for row in wrong[: min(_MISTAKES, _MISTAKE_BYTES // images[0].nbytes)]
    ]
