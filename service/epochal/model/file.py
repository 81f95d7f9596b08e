"""A model's file: safetensors, with everything but the weights as JSON in its metadata."""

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

FORMAT = 1
_METADATA_KEY = "epochal"


class _Version(msgspec.Struct):
    format: int


class _Description(_Version):
    members: int
    layers: int
    activation: str
    output: str
    encoding: StoredEncoding
    decoding: Decoding = msgspec.field(name="target")


def tensors_of(network: Network) -> dict[str, NDArray[np.float32]]:
    return {
        f"{member}.{layer}.{name}": np.ascontiguousarray(tensor)
        for member in range(network.members)
        for layer, pair in enumerate(network.layers(member))
        for name, tensor in zip(("weights", "biases"), pair, strict=True)
    }


def write(encoding: Encoding, network: Network, decoding: Decoding) -> bytes:
    assert isinstance(encoding, StoredEncoding)
    layers = len(network.widths) - 1
    about = _Description(
        FORMAT, network.members, layers, network.activation, network.output, encoding, decoding
    )
    metadata = {_METADATA_KEY: msgspec.json.encode(about).decode()}
    return safetensors.numpy.save(tensors_of(network), metadata)


def read(content: bytes) -> tuple[Encoding, Network, Decoding]:
    try:
        tensors = safetensors.numpy.load(content)
        about = _read_description(content)
        members = [
            [
                (tensors[f"{member}.{layer}.weights"], tensors[f"{member}.{layer}.biases"])
                for layer in range(about.layers)
            ]
            for member in range(about.members)
        ]
        network = Network.from_layers(members, about.activation, about.output)
        widths = about.encoding.width, about.decoding.width
    except Invalid:
        raise
    except (SafetensorError, msgspec.MsgspecError, LookupError, ValueError) as error:
        raise Invalid(f"This is not an Epochal model, or it is damaged ({error}).") from error
    if widths != (network.widths[0], network.widths[-1]):
        raise Invalid("This model is damaged: its weights don't fit its columns or classes.")
    return about.encoding, network, about.decoding


def _read_description(content: bytes) -> _Description:
    # The safetensors library reads metadata from files only, not from bytes.
    header = content[8 : 8 + int.from_bytes(content[:8], "little")]
    text = msgspec.json.decode(header)["__metadata__"][_METADATA_KEY]
    version = msgspec.json.decode(text, type=_Version).format
    if version > FORMAT:
        raise Invalid(
            f"This model has format {version}, and this Epochal reads up to {FORMAT}. Upgrade it."
        )
    return msgspec.json.decode(text, type=_Description)
