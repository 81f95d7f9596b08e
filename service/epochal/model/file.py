"""A model's file: safetensors, with everything but the weights as JSON in its metadata.

A file may come from anywhere, and the kernels check no bounds. So nothing is allocated for a size
that the file merely states, and each part checks its own fields as it is decoded.
"""

import math
import zlib
from collections.abc import Mapping
from functools import partial
from itertools import accumulate
from os import PathLike
from pathlib import Path
from typing import Annotated

import msgspec
import numpy as np
import safetensors.numpy
from numpy.typing import NDArray
from safetensors import SafetensorError

from epochal.data.kinds import StoredEncoding
from epochal.data.protocols import Encoding
from epochal.engine import Network, Stem, weight_shapes
from epochal.errors import Invalid
from epochal.model.background import Background
from epochal.model.blend import Blend, Share
from epochal.model.conformal import Conformal, Intervals, Sets
from epochal.model.decoding import Decoding
from epochal.model.trend import Trend
from epochal.specs.sections import MOST_HIDDEN, MOST_MEMBERS, MOST_SETTINGS, MOST_STAGES

FORMAT = 2
"""Format 1 has no checksum, and its tables don't say how their file and target were written."""
_LONGEST_HEADER = 100_000_000  # as the safetensors format has it
_MISFIT = "its weights don't fit its columns, layers or classes"

Tensors = Mapping[str, NDArray[np.float32]]
Parts = tuple[Encoding, Blend, Decoding, Trend | None, Background | None, Conformal | None]


class _Version(msgspec.Struct):
    format: Annotated[int, msgspec.Meta(ge=1)]


class _Shape(msgspec.Struct, kw_only=True):
    """Of one setting's networks."""

    members: Annotated[int, msgspec.Meta(ge=1, le=MOST_MEMBERS)]
    layers: Annotated[int, msgspec.Meta(ge=1, le=MOST_HIDDEN + 1 + 2 * MOST_STAGES)]
    stem: Stem | None = None
    activation: str
    output: str
    weight: Annotated[float, msgspec.Meta(gt=0, le=1)] = 1.0
    setting: Annotated[int, msgspec.Meta(ge=0, lt=MOST_SETTINGS)] = 0


class _Description(_Shape, kw_only=True):
    format: int
    encoding: StoredEncoding
    decoding: Decoding = msgspec.field(name="target")
    trend: Trend | None = None
    background: Background | None = None
    conformal: Conformal | None = None
    others: Annotated[list[_Shape], msgspec.Meta(max_length=MOST_SETTINGS - 1)] = []
    """The settings after the first. Their members are numbered on from its last."""


class _Metadata(msgspec.Struct):
    epochal: str


class _Header(msgspec.Struct):
    metadata: _Metadata = msgspec.field(name="__metadata__")


def tensors_of(blend: Blend) -> Tensors:
    members = (each.layers(member) for each in blend.networks for member in range(each.members))
    return {
        f"{member}.{layer}.{name}": np.ascontiguousarray(tensor)
        for member, layers in enumerate(members)
        for layer, pair in enumerate(layers)
        for name, tensor in zip(("weights", "biases"), pair, strict=True)
    }


def write(
    encoding: Encoding,
    blend: Blend,
    decoding: Decoding,
    trend: Trend | None,
    background: Background | None,
    conformal: Conformal | None,
) -> bytes:
    assert isinstance(encoding, StoredEncoding)
    tensors, (first, *others) = tensors_of(blend), map(_shape_of, blend.shares)
    about = _Description(
        **msgspec.structs.asdict(first),
        format=FORMAT,
        encoding=encoding,
        decoding=decoding,
        trend=trend,
        background=background,
        conformal=conformal,
        others=others,
    )
    text = msgspec.json.encode(about).decode()
    checksum = np.array([_checksum(text, tensors)], np.uint32)
    return safetensors.numpy.save({**tensors, "crc32": checksum}, {"epochal": text})


def read(content: bytes) -> Parts:
    try:
        return _read(content)
    except Invalid:
        raise
    except (
        SafetensorError,
        msgspec.MsgspecError,
        LookupError,
        RecursionError,
        ValueError,
    ) as error:
        raise _damaged(f"{error}".partition("\n")[0][:200]) from error


def content_of(path: str | PathLike[str]) -> bytes:
    """The file's bytes, unless its start already shows that it is something else."""
    with Path(path).expanduser().open("rb") as file:
        start = file.read(9)
        if int.from_bytes(start[:8], "little") > _LONGEST_HEADER or start[8:] != b"{":
            raise _damaged("it is not a safetensors file")
        return start + file.read()


def _read(content: bytes) -> Parts:
    # The safetensors library reads metadata from files only, not from bytes.
    header = memoryview(content)[8 : 8 + int.from_bytes(content[:8], "little")]
    metadata = msgspec.json.decode(header, type=_Header).metadata
    version = msgspec.json.decode(metadata.epochal, type=_Version).format
    if version > FORMAT:
        raise Invalid(
            f"This model has format {version}, and this Epochal reads up to {FORMAT}. Upgrade it."
        )
    tensors = safetensors.numpy.load(content)
    if version > 1 and tensors.pop("crc32").tolist() != [_checksum(metadata.epochal, tensors)]:
        raise _damaged("its checksum does not match")
    about = msgspec.json.decode(metadata.epochal, type=_Description)
    shapes = [about, *about.others]
    if len(tensors) != sum(2 * shape.members * shape.layers for shape in shapes):
        raise _damaged(_MISFIT)
    if not all(item.dtype == np.float32 and np.isfinite(item).all() for item in tensors.values()):
        raise _damaged("a weight is not a finite float32")
    if not math.isclose(sum(shape.weight for shape in shapes), 1):
        raise _damaged("the shares of its networks don't add up to 1")
    if about.trend and (about.decoding.labels or not about.trend.fits(about.encoding.variables)):
        raise _damaged("its trend does not fit its columns")
    if about.background and not about.background.fits(about.encoding.variables):
        raise _damaged("its usual values do not fit its columns")
    if about.conformal and not _conformal_fits(about):
        raise _damaged("its record of errors does not fit its columns or target")
    firsts = accumulate((shape.members for shape in shapes), initial=0)
    shares = map(partial(_share_of, about, tensors), shapes, firsts)
    blend = Blend(tuple(shares))
    return about.encoding, blend, about.decoding, about.trend, about.background, about.conformal


def _conformal_fits(about: _Description) -> bool:
    if about.decoding.labels:
        return isinstance(about.conformal, Sets)
    places = len(about.encoding.variables) or about.encoding.width
    return isinstance(about.conformal, Intervals) and about.conformal.fits(places)


def _shape_of(share: Share) -> _Shape:
    network, weight, setting = share
    return _Shape(
        members=network.members,
        layers=len(network.layers(0)),
        stem=network.stem,
        activation=network.activation,
        output=network.output,
        weight=weight,
        setting=setting,
    )


def _share_of(about: _Description, tensors: Tensors, shape: _Shape, first: int) -> Share:
    members = [
        [
            (tensors[f"{member}.{layer}.weights"], tensors[f"{member}.{layer}.biases"])
            for layer in range(shape.layers)
        ]
        for member in range(first, first + shape.members)
    ]
    stem, inputs = shape.stem, about.encoding.width
    if stem and not (stem.fits(inputs) and stem.layers < shape.layers):
        raise _damaged(_MISFIT)
    widths = inputs, *(biases.size for _, biases in members[0][stem.layers if stem else 0 :])
    sizes = [((a, b), (b,)) for a, b in weight_shapes(widths, stem)]
    if (
        not all(widths)
        or widths[-1] != about.decoding.width
        or any([(w.shape, b.shape) for w, b in layers] != sizes for layers in members)
    ):
        raise _damaged(_MISFIT)
    network = Network.from_layers(members, shape.activation, shape.output, stem)
    return Share(network, shape.weight, shape.setting)


def _checksum(description: str, tensors: Tensors) -> int:
    checksum = zlib.crc32(description.encode())
    for name in sorted(tensors):
        checksum = zlib.crc32(tensors[name].data, checksum)
    return checksum


def _damaged(cause: str) -> Invalid:
    return Invalid(f"This is not an Epochal model, or it is damaged: {cause}. Export it again.")
