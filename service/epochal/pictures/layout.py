"""From pictures' paths to their labels, and to the part of the split that each is meant for."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from epochal.errors import Invalid
from epochal.pictures.files import File, counted
from epochal.wording import listed

TRAIN, VALIDATION, TEST = range(3)
_PARTS = [
    re.compile(rf"(.*[-_ ])?({names})([-_ ]?(set|data|images)|[-_ ].*|\d*)", re.I)
    for names in ("train|training", "val|valid|validation|dev", "test|testing")
]
_HOW = "Put each class in a folder of its own, such as cats/ and dogs/, perhaps under train/."


class Placed(NamedTuple):
    file: File
    """Named without the folders that wrap all the others."""
    label: str
    part: int


class _Path(NamedTuple):
    folders: list[str]
    file: File


def lay_out(pictures: Sequence[File]) -> tuple[list[Placed], list[str]]:
    """The pictures that have a class, and warnings."""
    paths = _unwrapped([_Path(file.name.split("/")[:-1], file) for file in pictures])
    tops = defaultdict[str, list[_Path]](list)
    for path in paths:
        if path.folders:
            tops[path.folders[0]].append(path)
    parts = _parts(tops)
    placed, kept = list[Placed](), set[str]()
    for top in parts or tops:
        for folders, file in tops[top]:
            # An archive of one part is often unpacked into a folder of the same name.
            below = folders[2:] if folders[1:2] == [top] and len(folders) > 2 else folders[1:]
            if own := below if parts else folders:
                kept.add(file.name)
                name = "/".join([*folders, file.name.rpartition("/")[2]])
                placed.append(Placed(file._replace(name=name), own[0], parts.get(top, TRAIN)))
    placed = _spelled_alike(placed)
    check_classes(placed)
    loose = [file.name for file in pictures if file.name not in kept]
    warning = f"Left out {counted(loose)} outside the folders of classes: {listed(loose)}."
    return placed, [warning] * bool(loose) + ([] if parts else _about_namesakes(tops))


def check_classes(placed: Sequence[Placed]) -> None:
    labels = sorted({it.label for it in placed if it.part == TRAIN})
    if len(labels) < 2:
        found = f"all of one class, {listed(labels)}" if labels else "in no folders of classes"
        raise Invalid(f"The pictures to train on are {found}. {_HOW}")


def _unwrapped(paths: list[_Path]) -> list[_Path]:
    """Without the folders that hold everything. A picture beside one, such as a logo, is loose."""
    while len({path.folders[0] for path in paths if path.folders}) == 1:
        inner = [_Path(path.folders[1:], path.file) for path in paths]
        if not any(path.folders for path in inner):
            break
        paths = inner
    return paths


def _parts(tops: Mapping[str, list[_Path]]) -> dict[str, int]:
    """The top folders that are parts of a split. None are if "train" is a class of vehicles."""
    parts = {top: part for top in tops for part, it in enumerate(_PARTS) if it.fullmatch(top)}
    nested = {top for top, paths in tops.items() if any(len(it.folders) > 1 for it in paths)}
    training = {top for top, part in parts.items() if part == TRAIN}
    if training and len(parts) > len(training):
        is_split = bool(training & nested) or len(parts) == len(tops)
    else:  # Beside it may lie a folder of pictures to predict.
        is_split = bool(training) and training == nested and len(tops) == 2
    return parts if is_split else {}


def _about_namesakes(tops: Mapping[str, list[_Path]]) -> list[str]:
    """A warning of classes that look like parts of a split, by their names and their folders."""
    alike = [
        top
        for top, paths in tops.items()
        if any(part.fullmatch(top) for part in _PARTS)
        and len({path.folders[1] for path in paths if path.folders[1:]}) > 1
    ]
    warning = (
        f"The classes are {listed([*tops])}, and not the folders inside {listed(alike)}. "
        "If those were meant, give only train/, with perhaps val/ and test/."
    )
    return [warning] * bool(alike)


def _spelled_alike(placed: list[Placed]) -> list[Placed]:
    """test/cat/ is of the class of train/Cat/."""
    known = dict.fromkeys(it.label for it in placed if it.part == TRAIN)
    loosely = {label.casefold(): label for label in known}
    return [
        it if it.label in known else it._replace(label=loosely.get(it.label.casefold(), it.label))
        for it in placed
    ]
