"""The record of which rows a model and its ancestors learned from."""

import math
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple, Self

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from epochal.data.dataset import Dataset
from epochal.data.fingerprints import EMPTY, Fingerprints
from epochal.data.protocols import Floats, Indices
from epochal.data.splits import NO_FOLD, FoldNumbers
from epochal.errors import Invalid
from epochal.learning.identity import by_column, lacks_text, numbered, with_targets, without_text
from epochal.model.trained import Model

Sides = NDArray[np.uint8]
TRAIN, VALIDATION, TEST, UNKNOWN = range(4)
"""The lower a row's side, the more a model has learned from it."""

Marks = NDArray[np.uint8]
"""A side and a fold in one number, which is likewise lower for a row that was learned more."""
_PER_SIDE = 64
_UNMARKED = UNKNOWN * _PER_SIDE

_WHOLE = 0.99
_ROLLS = "by_inputs", "by_id", "but_for_text", "roughly"


def marks_of(side: int, folds: FoldNumbers) -> Marks:
    return np.asarray(folds - NO_FOLD).astype(np.uint8) + np.uint8(side * _PER_SIDE)


class Roll(NamedTuple):
    """Rows by fingerprint, in order, each with its mark."""

    prints: Fingerprints
    marks: Marks

    @classmethod
    def of(cls, entries: Iterable[tuple[Fingerprints, Marks]]) -> Self:
        """A row that is entered twice keeps its lowest mark."""
        nobody = np.array([EMPTY], np.uint64), np.array([_UNMARKED], np.uint8)
        prints, marks = map(np.concatenate, zip(nobody, *entries, strict=True))
        distinct, places = np.unique(prints, return_inverse=True)
        lowest = _lowest(marks, places)
        lowest[0] = _UNMARKED
        return cls(distinct, lowest)

    def look_up(self, prints: Fingerprints) -> Marks:
        places = np.searchsorted(self.prints, prints, "right") - 1
        return np.where(self.prints[places] == prints, self.marks[places], np.uint8(_UNMARKED))


def _lowest(marks: Marks, sets: Indices) -> Marks:
    """Of each set. If its rows lay in several folds, every network has learned one of them."""
    lowest = np.full(sets.max() + 1, _UNMARKED, np.uint8)
    np.minimum.at(lowest, sets, marks)
    lowest[sets[(marks < _PER_SIDE) & (marks != lowest[sets])]] = 0
    return lowest


class Learned(NamedTuple):
    by_inputs: Roll
    """The inputs are the model's own, as it reads them."""
    by_id: Roll
    but_for_text: Roll
    """The other inputs, for a file that leaves text out. Empty unless they tell rows apart."""
    roughly: Roll
    steps: Floats
    """The inputs again, in steps so coarse that a file saved with fewer digits has them too."""
    novelty: float | None
    """Where rows repeat by chance, the share of new ones that don't. `by_inputs` is `numbered`."""

    def seen(self, model: Model, dataset: Dataset) -> NDArray[np.bool_]:
        """The dataset's rows that trained the model, or chose its epoch."""
        return self.sides(model, dataset) < TEST

    def sides(
        self,
        model: Model,
        dataset: Dataset,
        id_column: str | None = None,
        clusters: Indices | None = None,
    ) -> Sides:
        """The side that each row had. Rows of a cluster share the lowest among them."""
        return self.places(model, dataset, id_column, clusters)[0]

    def places(
        self, model: Model, dataset: Dataset, id_column: str | None, clusters: Indices | None
    ) -> tuple[Sides, FoldNumbers]:
        """The `sides`, and for each training row the fold whose networks left it out."""
        marks, schema = self._by_content(model, dataset), model.encoding.schema
        if (bare := without_text(schema)) and lacks_text(dataset, schema):
            marks = np.minimum(marks, self.but_for_text.look_up(dataset.fingerprints(bare)))
        if id_column:  # The row may have been edited since.
            by_id = self.by_id.look_up(by_column(dataset, id_column))
            marks = np.where(marks == _UNMARKED, by_id, marks)
        if clusters is not None:
            marks = _lowest(marks, clusters)[clusters]
        sides, folds = np.divmod(marks, _PER_SIDE)
        return sides, folds.astype(np.int8) + np.int8(NO_FOLD)

    def _by_content(self, model: Model, dataset: Dataset) -> Marks:
        schema = model.encoding.schema
        prints = dataset.fingerprints(schema)
        if self.novelty is None:
            marks = self.by_inputs.look_up(prints)
            if self.steps.any():
                rough = self.roughly.look_up(dataset.fingerprints(schema, self.steps))
                marks = np.where(marks == _UNMARKED, rough, marks)
            return marks
        with suppress(Invalid):  # Without its target, such a row cannot be told from a new one.
            prints = with_targets(prints, dataset, model.encoding.target)
            marks = self.by_inputs.look_up(numbered(prints))
            if self._more_than_chance(prints, marks, self.novelty):
                return marks
        return np.full(len(prints), _UNMARKED, np.uint8)

    def _more_than_chance(self, prints: Fingerprints, marks: Marks, novelty: float) -> bool:
        """New rows match many old ones. Old rows are there if all match, or too few are novel."""
        known = len(self.by_inputs.marks) - 1
        if np.sum(marks != _UNMARKED) >= _WHOLE * known:
            return True
        lacking = novelty - float(np.mean(self.by_inputs.look_up(prints) == _UNMARKED))
        variance = novelty * (1 - novelty)
        return lacking > max(variance / 2, 4 * math.sqrt(variance * (1 / len(prints) + 2 / known)))

    def to_bytes(self) -> bytes:
        tensors = {"steps": self.steps, "novelty": np.array([self.novelty], np.float64)}
        for name in _ROLLS:
            tensors[name], tensors[f"{name}.marks"] = getattr(self, name)
        return safetensors.numpy.save(tensors)

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        held = safetensors.numpy.load(content)
        rolls = {name: Roll(held[name], held[f"{name}.marks"]) for name in _ROLLS}
        novelty = float(held["novelty"][0])
        return cls(**rolls, steps=held["steps"], novelty=None if math.isnan(novelty) else novelty)


NOTHING = Learned(**dict.fromkeys(_ROLLS, Roll.of([])), steps=np.zeros(0), novelty=None)


class Ancestor(NamedTuple):
    """A stored model, with its record if that is known."""

    model: Model
    learned: Learned | None
