"""The stored form of a run in progress: its arrays and its place, as safetensors."""

from collections.abc import Mapping

import msgspec
import numpy as np
import safetensors.numpy

from epochal.errors import EpochalError

FORMAT = 2
"""Raise this when a stored field, the engine's layout of parameters, or what a spec means changes.

A job whose checkpoint has an older format starts again.
"""


class Place(msgspec.Struct):
    """Where a learner stands inside an epoch."""

    member: int = 0
    row: int = 0


class Progress(msgspec.Struct):
    """Where a run stands. The schedule and all randomness follow from this and the spec."""

    epoch: int = 0
    places: list[Place] = []
    finished: bool = False
    seconds: float = 0.0
    epoch_began: float = 0.0
    untrained_loss: float = 0.0
    best_epoch: int | None = None
    best_loss: float | None = None
    best_score: float | None = None
    top_score: float | None = None
    """The best of any epoch, which the one that is served may only have come close to."""
    improved_epoch: int = 0
    """The last epoch that beat, rather than tied, the top score."""
    checked_score: float | None = None
    """The score at the tolerance rule's previous check."""


def pack(arrays: Mapping[str, np.ndarray]) -> bytes:
    return safetensors.numpy.save({**arrays, "format": np.array([FORMAT])})


def unpack(content: bytes) -> dict[str, np.ndarray]:
    stored = safetensors.numpy.load(content)
    if (version := int(stored["format"][0])) > FORMAT:
        raise EpochalError(
            f"This checkpoint has format {version}, and this version of Epochal reads up to "
            f"{FORMAT}. Upgrade Epochal on the worker."
        )
    return stored


def is_outdated(content: bytes) -> bool:
    return int(unpack(content)["format"][0]) < FORMAT


def dump_checkpoint(progress: Progress, arrays: Mapping[str, np.ndarray]) -> bytes:
    return pack({**arrays, "progress": np.frombuffer(msgspec.json.encode(progress), np.uint8)})


def restore_checkpoint(content: bytes, arrays: Mapping[str, np.ndarray]) -> Progress:
    """Fill `arrays` in place, and return the progress."""
    stored = unpack(content)
    for name, array in arrays.items():
        if stored[name].shape != array.shape:
            raise EpochalError(
                "This checkpoint was made for another network. Submit the job again."
            )
        array[:] = stored[name]
    return msgspec.json.decode(stored["progress"].tobytes(), type=Progress)
