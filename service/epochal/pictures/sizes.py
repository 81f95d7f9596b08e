"""The size at which a set of pictures is stored."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from statistics import median

from epochal.errors import Invalid
from epochal.limits import Limits
from epochal.pictures.decoding import Size, size_of
from epochal.pictures.files import File, each, spread

_SAMPLE = 100
_STEP = 16
"""Such a side can be halved four times."""
_SIDES = {25_000: 64, 50_000: 48, math.inf: 32}
"""By the most pictures, so that the time to train grows less than their number."""
_LONG, _LONGEST = 1.8, 16


def chosen_size(asked: str | None, pictures: Sequence[File], limits: Limits) -> Size:
    """`asked` is the option `size`. Without it, small pictures of one size keep that."""
    if asked:
        if not re.fullmatch(r"[1-9][0-9]{0,2}(x[1-9][0-9]{0,2})?", asked):
            raise Invalid("give a side under 1,000, as 96, or width by height, as 96x64.", "size")
        width, _, height = asked.partition("x")
        return Size(int(width), int(height or width))
    found = each(lambda file: size_of(file.content(), limits), spread(pictures, _SAMPLE))
    sizes = [size for size in found if isinstance(size, Size)] or [Size(_STEP, _STEP)]
    usual, count = Counter(sizes).most_common(1)[0]
    if count >= 0.9 * len(sizes) and math.prod(usual) <= max(_SIDES.values()) ** 2:
        return usual
    most = next(side for rows, side in _SIDES.items() if len(pictures) <= rows)
    side = min(most, median(math.sqrt(math.prod(size)) for size in sizes))
    shape = min(max(median(size.width / size.height for size in sizes), 1 / _LONGEST), _LONGEST)
    stretch = 1 if 1 / _LONG < shape < _LONG else math.sqrt(shape)
    return Size(*(_STEP * max(1, round(it / _STEP)) for it in (side * stretch, side / stretch)))
