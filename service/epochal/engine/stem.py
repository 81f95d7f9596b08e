"""The convolutions at the start of a network, and the sizes that follow from them."""

import math
from collections.abc import Sequence
from typing import NamedTuple, Self

from epochal.specs.sections import Convolution

Picture = tuple[int, int, int]
"""Height, width and channels."""


class Stage(NamedTuple):
    filters: int
    kernel: int
    pool: int
    norm: bool

    @property
    def standardised(self) -> bool:
        """Whether its filters are. Those of one pixel would lose too much with their mean."""
        return self.norm and self.kernel > 1


class Stem(NamedTuple):
    picture: Picture
    stages: tuple[Stage, ...]

    @classmethod
    def of(cls, convolutions: Sequence[Convolution], shape: Sequence[int]) -> Self | None:
        """For rows of `shape`, which is height and width, and perhaps channels."""
        if not convolutions:
            return None
        height, width, channels = (*shape, 1)[:3]
        stages = (Stage(it.filters, it.kernel, it.pool, it.norm) for it in convolutions)
        return cls((height, width, channels), tuple(stages))

    def fits(self, inputs: int) -> bool:
        """Whether it takes rows of this many values, and leaves any."""
        sizes = [*self.picture, *(size for stage in self.stages for size in stage[:3])]
        is_sound = bool(self.stages) and min(sizes) > 0
        return is_sound and math.prod(self.picture) == inputs and self.outputs > 0

    @property
    def pictures(self) -> list[Picture]:
        """What goes into each stage, and what comes out of the last."""
        pictures = [self.picture]
        for stage in self.stages:
            height, width, _ = pictures[-1]
            pictures.append((height // stage.pool, width // stage.pool, stage.filters))
        return pictures

    @property
    def layers(self) -> int:
        """Those with weights."""
        return sum(1 + stage.norm for stage in self.stages)

    @property
    def outputs(self) -> int:
        return math.prod(self.pictures[-1])

    @property
    def multiplications(self) -> int:
        """For one picture, by the plain method."""
        return sum(
            math.prod(picture) * stage.kernel**2 * stage.filters
            for picture, stage in zip(self.pictures, self.stages, strict=False)
        )
