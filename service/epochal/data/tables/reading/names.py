"""Column names: making them from a header, and finding them again in later rows."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Sequence

from epochal.data.protocols import TableSchema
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


def match_present(
    wanted: Sequence[str],
    optional: Collection[str],
    given: Collection[str],
    known: Collection[str] = (),
    where: str = "",
) -> dict[str, str]:
    """`match_names`, by wanted name. Any that is `optional` may be absent, unless all are."""
    present = wanted
    if unmatched := [name for name in optional if name not in given]:
        spare = {loosely(name) for name in given if name not in wanted and name not in known}
        absent = {name for name in unmatched if loosely(name) not in spare}
        present = [name for name in wanted if name not in absent] or wanted
    return dict(zip(present, match_names(present, given, known, where), strict=True))


def names_by_position(width: int, schema: TableSchema, where: str) -> Sequence[str]:
    """The names of `width` unnamed values: the training columns, less the target or the unused."""
    wanted, all_names, target = (
        [column.name for column in schema.wanted],
        schema.names,
        schema.target,
    )
    used = set(wanted)
    inputs = [name for name in all_names if name in used] or wanted
    untargeted = [name for name in all_names if name != target]
    if width == len(inputs):
        return inputs
    for names in (untargeted, all_names):
        if width == len(names):
            return names
    # A layout with the target gives way to one of the same width without it.
    needed = used - schema.optional
    for chosen in (needed, used | {target}, needed | {target}):
        names = [name for name in all_names if name in chosen]
        if width == len(names) and chosen - {target}:
            return names
    raise Invalid(
        f"{where} has {width} values. Give the model's {len(inputs)} inputs ({listed(inputs)}), "
        f"or all {len(all_names)} columns of the training table, or name the columns."
    )
