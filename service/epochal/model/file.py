"""A model's file: safetensors, with everything but the weights as JSON in its metadata.

A file may come from anywhere, and the kernels check no bounds. So nothing is allocated for a size
that the file merely states, and each part checks its own fields as it is decoded.
"""

import zlib
from collections.abc import Mapping
from itertools import pairwise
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
from epochal.engine import Network
from epochal.errors import Invalid
from epochal.model.decoding import Decoding
from epochal.model.trend import Trend
from epochal.specs.sections import MOST_HIDDEN, MOST_MEMBERS

FORMAT = 2
"""Format 1 has no checksum, and its tables don't say how their file and target were written."""
_LONGEST_HEADER = 100_000_000  # as the safetensors format has it

Tensors = Mapping[str, NDArray[np.float32]]


class _Version(msgspec.Struct):
    format: Annotated[int, msgspec.Meta(ge=1)]


class _Description(_Version):
    members: Annotated[int, msgspec.Meta(ge=1, le=MOST_MEMBERS)]
    layers: Annotated[int, msgspec.Meta(ge=1, le=MOST_HIDDEN + 1)]
    activation: str
    output: str
    encoding: StoredEncoding
    decoding: Decoding = msgspec.field(name="target")
    trend: Trend | None = None


class _Metadata(msgspec.Struct):
    epochal: str


class _Header(msgspec.Struct):
    metadata: _Metadata = msgspec.field(name="__metadata__")


def tensors_of(network: Network) -> Tensors:
    return {
        f"{member}.{layer}.{name}": np.ascontiguousarray(tensor)
        for member in range(network.members)
        for layer, pair in enumerate(network.layers(member))
        for name, tensor in zip(("weights", "biases"), pair, strict=True)
    }


def write(encoding: Encoding, network: Network, decoding: Decoding, trend: Trend | None) -> bytes:
    assert isinstance(encoding, StoredEncoding)
    layers, tensors = len(network.widths) - 1, tensors_of(network)
    shape = network.members, layers, network.activation, network.output
    about = _Description(FORMAT, *shape, encoding, decoding, trend)
    text = msgspec.json.encode(about).decode()
    checksum = np.array([_checksum(text, tensors)], np.uint32)
    return safetensors.numpy.save({**tensors, "crc32": checksum}, {"epochal": text})


def read(content: bytes) -> tuple[Encoding, Network, Decoding, Trend | None]:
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


def _read(content: bytes) -> tuple[Encoding, Network, Decoding, Trend | None]:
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
    members = [
        [
            (tensors[f"{member}.{layer}.weights"], tensors[f"{member}.{layer}.biases"])
            for layer in range(about.layers)
        ]
        for member in range(about.members)
    ]
    widths = about.encoding.width, *(biases.size for _, biases in members[0])
    shapes = [((a, b), (b,)) for a, b in pairwise(widths)]
    if (
        len(tensors) != 2 * about.members * about.layers
        or not all(widths)
        or widths[-1] != about.decoding.width
        or any([(w.shape, b.shape) for w, b in layers] != shapes for layers in members)
    ):
        raise _damaged("its weights don't fit its columns, layers or classes")
    if not all(item.dtype == np.float32 and np.isfinite(item).all() for item in tensors.values()):
        raise _damaged("a weight is not a finite float32")
    if about.trend and (about.decoding.labels or not about.trend.fits(about.encoding.variables)):
        raise _damaged("its trend does not fit its columns")
    network = Network.from_layers(members, about.activation, about.output)
    return about.encoding, network, about.decoding, about.trend


def _checksum(description: str, tensors: Tensors) -> int:
    checksum = zlib.crc32(description.encode())
    for name in sorted(tensors):
        checksum = zlib.crc32(tensors[name].data, checksum)
    return checksum


def _damaged(cause: str) -> Invalid:
    return Invalid(f"This is not an Epochal model, or it is damaged: {cause}. Export it again.")
