"""The record of which rows a model and its ancestors learned from."""

from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple, Self

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from epochal.data.dataset import Dataset
from epochal.data.fingerprints import EMPTY, Fingerprints
from epochal.data.protocols import Indices
from epochal.errors import Invalid
from epochal.learning.identity import by_column, numbered
from epochal.model.trained import Model

Sides = NDArray[np.uint8]
TRAIN, VALIDATION, TEST, UNKNOWN = range(4)
"""The lower a row's side, the more a model has learned from it."""

_WHOLE = 0.99


class Roll(NamedTuple):
    """Rows by fingerprint, in order, each with its side."""

    prints: Fingerprints
    sides: Sides

    @classmethod
    def of(cls, entries: Iterable[tuple[Fingerprints, Sides]]) -> Self:
        """A row that is entered twice keeps its lowest side."""
        nobody = np.array([EMPTY], np.uint64), np.array([UNKNOWN], np.uint8)
        prints, sides = map(np.concatenate, zip(nobody, *entries, strict=True))
        distinct, places = np.unique(prints, return_inverse=True)
        lowest = np.full(len(distinct), UNKNOWN, np.uint8)
        np.minimum.at(lowest, places, sides)
        lowest[0] = UNKNOWN
        return cls(distinct, lowest)

    def look_up(self, prints: Fingerprints) -> Sides:
        places = np.searchsorted(self.prints, prints, "right") - 1
        return np.where(self.prints[places] == prints, self.sides[places], np.uint8(UNKNOWN))


class Learned(NamedTuple):
    by_inputs: Roll
    """The inputs are the model's own, as it reads them."""
    by_id: Roll
    by_chance: bool
    """Inputs repeat by chance, so `by_inputs` holds `numbered` rows."""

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
        sides = self._by_content(model, dataset)
        if id_column:  # The row may have been edited since.
            by_id = self.by_id.look_up(by_column(dataset, id_column))
            sides = np.where(sides == UNKNOWN, by_id, sides)
        if clusters is None:
            return sides
        lowest = np.full(clusters.max() + 1, UNKNOWN, np.uint8)
        np.minimum.at(lowest, clusters, sides)
        return lowest[clusters]

    def _by_content(self, model: Model, dataset: Dataset) -> Sides:
        prints = dataset.fingerprints(model.encoding.schema)
        if not self.by_chance:
            return self.by_inputs.look_up(prints)
        with suppress(Invalid):  # Without its target, such a row cannot be told from a new one.
            target = model.encoding.target
            sides = self.by_inputs.look_up(numbered(prints, dataset, target))
            # New rows match many old ones, unless a quantity as the target sets them apart.
            holds_them_all = np.sum(sides != UNKNOWN) >= _WHOLE * (len(self.by_inputs.sides) - 1)
            if holds_them_all or len(np.unique(dataset.values(target))) > len(sides) / 2:
                return sides
        return np.full(len(prints), UNKNOWN, np.uint8)

    def to_bytes(self) -> bytes:
        names = ("inputs", "input_sides", "ids", "id_sides", "by_chance")
        arrays = (*self.by_inputs, *self.by_id, np.array([self.by_chance]))
        return safetensors.numpy.save(dict(zip(names, arrays, strict=True)))

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        held = safetensors.numpy.load(content)
        rolls = Roll(held["inputs"], held["input_sides"]), Roll(held["ids"], held["id_sides"])
        return cls(*rolls, bool(held["by_chance"][0]))


NOTHING = Learned(Roll.of([]), Roll.of([]), False)


class Ancestor(NamedTuple):
    """A stored model, with its record if that is known."""

    model: Model
    learned: Learned | None
