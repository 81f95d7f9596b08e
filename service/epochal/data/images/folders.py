"""Pictures in one folder a class, as a dataset."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from epochal.data.arrays.dataset import Arrays
from epochal.data.images.copies import find_originals
from epochal.data.images.mirrors import classes_are_symmetric
from epochal.data.protocols import Indices
from epochal.data.tables.reading.columns.summary import describe
from epochal.errors import EpochalError, Invalid, TooLarge
from epochal.limits import Limits
from epochal.pictures.decoding import Size, resized
from epochal.pictures.files import File, counted, each, skipped, sort_out
from epochal.pictures.layout import TEST, TRAIN, VALIDATION, Placed, check_classes, lay_out
from epochal.pictures.sizes import chosen_size
from epochal.specs.dataset import Column, DatasetInfo, Notation
from epochal.wording import listed, quoted

_LONGEST_NAME = 255
_DARK = 16


def read_folders(files: Sequence[File], size: str | None, limits: Limits) -> Arrays:
    pictures, strays = sort_out(files)
    placed, loose = lay_out(pictures)
    chosen = chosen_size(size, [it.file for it in placed], limits)
    inputs, placed, warnings = _decode(placed, chosen, limits)
    names = [it.file.name for it in placed]
    labels = np.array([it.label[:_LONGEST_NAME] for it in placed])
    parts = np.array([it.part for it in placed])
    originals = find_originals(inputs, labels)
    warnings += [*strays, *loose, *_about_copies(names, labels, parts, originals)]
    if untrained := np.setdiff1d(labels, labels[parts == TRAIN]).tolist():
        warnings.append(f"There are no pictures to train on of {listed(untrained)}.")
    if inputs.max() <= _DARK:
        warnings.append(
            "The pictures are all but black. If they have 16 bits, scale them to reach 65,535."
        )
    info = DatasetInfo(
        kind="arrays",
        rows=len(inputs),
        columns=[
            describe("label", "category", pl.Series(labels), Notation()),
            Column(name="file", type="text", missing=0, distinct=len(set(names))),
        ],
        shape=list(inputs.shape[1:]),
        pixels=True,
        symmetric=classes_are_symmetric(inputs, labels),
        warnings=warnings,
    )
    test, validation = (np.flatnonzero(parts == part) for part in (TEST, VALIDATION))
    held_out = test if len(test) else None, validation if len(validation) else None
    return Arrays(
        info, inputs, labels, *held_out, files=np.array(names, object), originals=originals
    )


def _decode(
    placed: list[Placed], size: Size, limits: Limits
) -> tuple[NDArray[np.uint8], list[Placed], list[str]]:
    """The pixels of the pictures that can be read, those pictures, and warnings of the others."""
    what = f"Bytes of {len(placed):,} pictures at size={size}"
    limits.check("max_upload_bytes", 3 * len(placed) * size.width * size.height, what, TooLarge)
    inputs = np.empty((len(placed), size.height, size.width, 3), np.uint8)
    kept, refusals, is_grey = list[Placed](), list[tuple[str, EpochalError]](), True
    results = each(lambda file: resized(file.content(), size, limits), [it.file for it in placed])
    for one, picture in zip(placed, results, strict=True):
        if isinstance(picture, EpochalError):
            refusals.append((one.file.name, picture))
            continue
        pixels = np.frombuffer(picture.tobytes(), np.uint8).reshape(size.height, size.width, -1)
        is_grey = is_grey and (picture.mode == "L" or bool((pixels == pixels[..., :1]).all()))
        inputs[len(kept)] = pixels
        kept.append(one)
    warnings = skipped(refusals)
    try:
        check_classes(kept)
    except Invalid:
        raise Invalid(f"Too few of the pictures can be read. {' '.join(warnings[:3])}") from None
    inputs = inputs[: len(kept)]
    return inputs[..., 0].copy() if is_grey else inputs, kept, warnings


def _about_copies(
    names: list[str], labels: NDArray[np.str_], parts: Indices, originals: Indices
) -> list[str]:
    latest = np.zeros_like(parts)
    np.maximum.at(latest, originals, parts)
    warnings = []
    if leaking := [names[row] for row in np.flatnonzero(parts < latest[originals])]:
        warnings.append(
            f"Jobs will leave out {counted(leaking)} with a copy among those that are held out: "
            f"{listed(leaking)}."
        )
    if len(torn := np.flatnonzero(labels != labels[originals])):
        pairs = [f"{quoted(names[row])} is {quoted(names[originals[row]])}" for row in torn[:5]]
        rest = f", and {len(torn) - 5:,} more" * (len(torn) > 5)
        warnings.append(f"Some pictures are in more than one class: {', '.join(pairs)}{rest}.")
    return warnings
