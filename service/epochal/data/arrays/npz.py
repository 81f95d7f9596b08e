"""NumPy's npz archives, read without pickle."""

import math
import re
from tokenize import TokenError
from typing import IO, Any
from zipfile import ZipFile

import numpy as np
import polars as pl
from numpy.lib import format as npy
from numpy.typing import NDArray

from epochal.data.arrays.dataset import Arrays
from epochal.data.images.mirrors import classes_are_symmetric
from epochal.data.tables.reading.columns.summary import describe
from epochal.errors import Invalid, TooLarge
from epochal.limits import Limits
from epochal.specs.dataset import DatasetInfo, Notation
from epochal.wording import listed, quoted

ROLES = {
    "x": "x|inputs?|features?|data|images?|arr0",
    "y": "y|targets?|labels?|outputs?|arr1",
}
PARTS = {"train": "train|training|", "validation": "val|valid|validation", "test": "test|testing"}
SMALLEST_IMAGE = 64


def read_npz(archive: ZipFile, limits: Limits) -> Arrays:
    names = [name.removesuffix(".npy") for name in archive.namelist() if name.endswith(".npy")]
    inputs: list[NDArray[Any]] = []
    targets: list[NDArray[Any]] = []
    part_of_row, used = [], set()
    for part, spellings in PARTS.items():
        x_name, y_name = (_find(names, ROLES[role], spellings) for role in "xy")
        if part != "train" and not x_name and not y_name:
            continue
        if not x_name or not y_name:
            raise Invalid(
                "The archive needs arrays x and y, or x_train and y_train with perhaps x_test and "
                f"y_test. It has {listed(names)}."
            )
        y, x = _load(archive, y_name, "y", limits), _load(archive, x_name, "x", limits)
        _check_pair(x, y, x_name, y_name)
        if inputs and (x.shape[1:], y.shape[1:], y.dtype.kind in "US") != (
            inputs[0].shape[1:],
            targets[0].shape[1:],
            targets[0].dtype.kind in "US",
        ):
            raise Invalid(f"{x_name} and {y_name} differ in shape or type from the training rows.")
        inputs.append(x)
        targets.append(y)
        part_of_row.append(np.full(len(x), list(PARTS).index(part)))
        used |= {x_name, y_name}
    boolean = all(part.dtype == bool for part in targets)
    x, y = _inputs(np.concatenate(inputs), limits), _targets(np.concatenate(targets))
    if y.dtype.kind == "U":
        target = describe("y", "category", pl.Series(y), Notation(boolean=boolean))
    else:
        target = describe("y", "number", pl.Series(y.astype(np.float64)), Notation())
    unused = [name for name in names if name not in used]
    info = DatasetInfo(
        kind="arrays",
        rows=len(x),
        columns=[target],
        shape=list(x.shape[1:]),
        pixels=x.dtype == np.uint8,
        warnings=[f"Left out the arrays {listed(unused)}."] if unused else [],
    )
    info.warnings += _unread_pictures(x)
    info.symmetric = info.is_picture and classes_are_symmetric(x, y)
    validation, test = (np.flatnonzero(np.concatenate(part_of_row) == part) for part in (1, 2))
    return Arrays(info, x, y, test if len(test) else None, validation if len(validation) else None)


def _find(names: list[str], role: str, part: str) -> str | None:
    pattern = re.compile(f"({role})({part})|({part})({role})", re.IGNORECASE)
    found = [name for name in names if pattern.fullmatch(name.replace("_", ""))]
    if len(found) > 1:
        raise Invalid(f"The arrays {listed(found)} could each be meant. Keep one of them.")
    return found[0] if found else None


def _load(archive: ZipFile, name: str, role: str, limits: Limits) -> NDArray[Any]:
    try:
        with archive.open(f"{name}.npy") as member:
            first = npy.read_magic(member) == (1, 0)
            read_header = npy.read_array_header_1_0 if first else npy.read_array_header_2_0
            shape, _, dtype = read_header(member)
            if dtype.kind in "biufUS":
                _check_size(member, name, role, shape, dtype, limits)
                member.seek(0)
                return npy.read_array(member, allow_pickle=False)
    except Invalid:
        raise
    except (ValueError, SyntaxError, TokenError) as error:
        raise Invalid(f"The array {quoted(name)} is damaged: {quoted(error)}.") from None
    raise Invalid(
        f"The array {quoted(name)} has the type {dtype}. Convert it with astype(float) or "
        "astype(str). Python objects are never read, since they would need pickle."
    )


def _check_size(
    values: IO[bytes],
    name: str,
    role: str,
    shape: tuple[int, ...],
    dtype: np.dtype[Any],
    limits: Limits,
) -> None:
    """NumPy allocates what the header claims, and small types are widened after that."""
    count, what = math.prod(shape), f"Bytes in the array {quoted(name)}"
    limits.check("max_upload_bytes", count * max(dtype.itemsize, 1), what, TooLarge)
    if role == "y":
        label = {"b": 20, "S": 4 * dtype.itemsize}.get(dtype.kind, 8)
        limits.check("max_upload_bytes", math.prod(shape[:1]) * label, f"{what}, widened", TooLarge)
        return
    is_picture = dtype == np.uint8 and len(shape) in (3, 4)
    limit = "max_image_pixels" if is_picture else "max_columns"
    limits.check(limit, math.prod(shape[1:]), f"Values in a row of {name}")
    if (size := count * _float_type(dtype).itemsize) > limits.max_upload_bytes:
        blocks = iter(lambda: values.read(1 << 20), b"")
        pixels = dtype.kind in "iu" and math.prod(shape[1:]) >= SMALLEST_IMAGE
        if not (pixels and any(np.frombuffer(block, dtype).max() > 127 for block in blocks)):
            limits.check("max_upload_bytes", size, "Bytes as floats", TooLarge)


def _float_type(dtype: np.dtype[Any]) -> np.dtype[Any]:
    return np.dtype(np.float32 if np.can_cast(dtype, np.float32) else np.float64)


def _check_pair(x: NDArray[Any], y: NDArray[Any], x_name: str, y_name: str) -> None:
    if not x.ndim or not y.ndim or len(x) != len(y) or not x.size or not y.size:
        raise Invalid(
            f"{x_name} has the shape {x.shape} and {y_name} has {y.shape}. "
            "They need the same number of rows, and at least one."
        )
    if x.dtype.kind in "US":
        raise Invalid(f"{x_name} holds text. Upload a table with categories as CSV or Parquet.")
    for name, array in ((x_name, x), (y_name, y)):
        if array.dtype.kind == "f" and not (finite := np.isfinite(array)).all():
            row = np.unravel_index(finite.argmin(), array.shape)[0]
            raise Invalid(
                f"{name}[{row}] holds NaN or infinity. "
                "Upload a table with missing values as CSV or Parquet."
            )


def _inputs(x: NDArray[Any], limits: Limits) -> NDArray[Any]:
    """Images become uint8, which marks them as pixels, and all else becomes floats."""
    if x.ndim == 1 or (x.ndim == 4 and 1 in (x.shape[1], x.shape[3])):
        x = x[:, None] if x.ndim == 1 else x.squeeze(3 if x.shape[3] == 1 else 1)
    image = x[0].size >= SMALLEST_IMAGE and (x.ndim > 2 or x.dtype == np.uint8)
    if image and x.dtype.kind in "iu" and x.min() >= 0 and 127 < x.max() <= 255:
        return x.astype(np.uint8, copy=False)
    dtype = _float_type(x.dtype)
    limits.check("max_upload_bytes", x.size * dtype.itemsize, "Bytes as floats", TooLarge)
    return x.astype(dtype, copy=False)


def _unread_pictures(x: NDArray[Any]) -> list[str]:
    """A warning if the rows look like pictures, in a form that is not read as such."""
    shape, remedies = x.shape[1:], []
    if len(shape) == 3 and shape[0] == 3 and shape[2] > 4:
        shape, remedies = (*shape[1:], 3), ["with channels last, by x.transpose(0, 2, 3, 1)"]
    is_grey = len(shape) == 2 and shape[0] == shape[1] and x.min() >= 0
    if not (is_grey or shape[2:] == (3,)) or min(shape[:2]) ** 2 < SMALLEST_IMAGE:
        return []
    remedies += ["as uint8 from 0 to 255"] * (x.dtype != np.uint8)
    warning = (
        f"If these are pictures, upload them {', and '.join(remedies)}. As they are, they get no "
        "convolutions or distortions by default, and a model of them reads no picture files."
    )
    return [warning] * bool(remedies)


def _targets(y: NDArray[Any]) -> NDArray[Any]:
    if y.size == len(y):
        y = y.reshape(-1)
    elif y.ndim == 2 and y.dtype.kind not in "US" and _one_hot(y):
        y = y.argmax(axis=1)
    else:
        raise Invalid(f"The targets have the shape {y.shape}. Give one a row, or one-hot rows.")
    if y.dtype.kind == "S":
        return np.char.decode(y, "utf-8", "replace")
    if y.dtype.kind == "b":
        return np.where(y, "true", "false")
    return y.astype({"U": str, "f": np.float64}.get(y.dtype.kind, np.int64))


def _one_hot(y: NDArray[Any]) -> bool:
    return bool(((y == 0) | (y == 1)).all() and (y.sum(axis=1) == 1).all())
