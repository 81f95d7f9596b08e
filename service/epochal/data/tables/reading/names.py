"""Column names: making them from a header, and finding them again in later rows."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Sequence

from epochal.errors import Invalid
from epochal.wording import listed, quoted

LONGEST = 190
BLANKS = re.compile(r"[\s\x00-\x1f\ufeff]+")
GAPS = re.compile(r"[\s_\ufeff]+")


def tidy(name: str) -> str:
    return BLANKS.sub(" ", name).strip()[:LONGEST]


def column_names(header: Iterable[str]) -> list[str]:
    """Distinct names: a blank one becomes column_3, and a second `price` becomes price_2."""
    written = [tidy(cell) for cell in header]
    taken = set(written)
    copies: dict[str, int] = {}
    names = []
    for position, cell in enumerate(written, 1):
        name = base = cell or f"column_{position}"
        if base in copies or not cell:
            while name in taken:
                copies[base] = copies.get(base, 1) + 1
                name = f"{base}_{copies[base]}"
        copies.setdefault(base, 1)
        taken.add(name)
        names.append(name)
    return names


def loosely(name: object) -> str:
    return GAPS.sub("", unicodedata.normalize("NFKC", str(name))).casefold()


def match_names(
    wanted: Sequence[str], given: Collection[str], known: Collection[str] = (), where: str = ""
) -> list[str]:
    """The given name for each wanted one. Letter case, spaces and underscores may differ.

    A given name that is exactly one of the `known` columns never stands in for another.
    """
    if all(name in given for name in wanted):
        return list(wanted)
    exact = {*wanted, *known}
    spare: dict[str, list[str]] = {}
    for name in given:
        if name not in exact:
            spare.setdefault(loosely(name), []).append(name)
    found = {name: [name] if name in given else spare.pop(loosely(name), []) for name in wanted}
    if absent := [name for name, matches in found.items() if not matches]:
        raise Invalid(
            f"{where or 'The table'} has no column {listed(absent)}. "
            f"It has {listed(given) or 'none'}."
        )
    for name, matches in found.items():
        if len(matches) > 1:
            raise Invalid(
                f"{where or 'The table'} has several columns that could be {quoted(name)}: "
                f"{listed(matches)}. Spell one exactly so."
            )
    return [found[name][0] for name in wanted]


def names_by_position(
    width: int, wanted: Sequence[str], all_names: Sequence[str], target: str | None, where: str
) -> Sequence[str]:
    """The names of `width` unnamed values: the training columns, less the target or the unused."""
    used = set(wanted)
    inputs = [name for name in all_names if name in used] or wanted
    untargeted = [name for name in all_names if name != target]
    if width == len(inputs):
        return inputs
    for names in (untargeted, all_names):
        if width == len(names):
            return names
    # Last, as it gives way to the same width without the target.
    if target in all_names and width == len(inputs) + 1:
        return [name for name in all_names if name in used or name == target]
    raise Invalid(
        f"{where} has {width} values. Give the model's {len(inputs)} inputs ({listed(inputs)}), "
        f"or all {len(all_names)} columns of the training table, or name the columns."
    )
