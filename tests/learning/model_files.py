"""Editing a model's file."""

import json

import safetensors.numpy

from epochal.model.trained import Model


def opened(model):
    """The description and tensors, as in format 1, which has no checksum to notice an edit."""
    content = model.to_bytes()
    header = json.loads(content[8 : 8 + int.from_bytes(content[:8], "little")])
    tensors = safetensors.numpy.load(content)
    del tensors["crc32"]
    return json.loads(header["__metadata__"]["epochal"]) | {"format": 1}, tensors


def closed(about, tensors):
    return Model.from_bytes(safetensors.numpy.save(tensors, {"epochal": json.dumps(about)}))
