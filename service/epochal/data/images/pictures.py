"""A picture's file as a row of a model, by the rule that the model holds."""

from collections.abc import Sequence

import numpy as np
from PIL import Image

from epochal.data.images.cutouts import fit, read_digit, read_garment
from epochal.data.images.grounds import Pixels, inverted, is_centred, is_reversed
from epochal.data.protocols import ArraySchema
from epochal.errors import Invalid
from epochal.limits import Limits
from epochal.pictures.decoding import Size, reduced, resized, size_of

MODES = {(): "L", (1,): "L", (3,): "RGB", (4,): "RGBA"}
"""Pillow's mode for what follows height and width in a model's input shape."""
_WIDEST_DIGIT, _FULLEST_DIGIT = 1.7, 0.8


def check_readable(schema: ArraySchema, digit: bool | None) -> None:
    shape = list(schema.shape)
    if digit and len(shape) != 2:
        raise Invalid(f"needs a model of grey images, not of shape {shape}.", "digit")
    if len(shape) < 2 or tuple(shape[2:]) not in MODES:
        raise Invalid(f"This model takes rows of shape {shape}, not pictures. Send JSON.")


def read_picture(
    body: bytes, schema: ArraySchema, limits: Limits, digit: bool | None = None
) -> tuple[Pixels, list[str]]:
    """The pixels, and warnings. `digit` overrides what the model would do."""
    check_readable(schema, digit)
    shape, size = schema.shape, Size(schema.shape[1], schema.shape[0])
    if schema.digits if digit is None else digit:
        return _digit(body, schema, limits)
    if schema.resize == "pad":
        return _padded(body, shape, limits), []
    mode = MODES[tuple(shape[2:])]
    picture = resized(body, size, limits, keep_alpha=mode == "RGBA")
    pixels = np.asarray(picture.convert(mode)).reshape(1, *shape)
    if digit is False:
        return pixels[0], []
    if schema.resize == "trim" and size_of(body, limits) != size:
        return read_garment(body, shape, limits), []
    if schema.resize == "centre" and (
        is_reversed(pixels, "dark")[0]
        or not (is_centred(pixels)[0] or size_of(body, limits) == size)
    ):
        return _digit(body, schema, limits)
    pixels, warnings = on_its_ground(pixels, schema)
    return pixels[0], warnings


def on_its_ground(pictures: Pixels, schema: ArraySchema) -> tuple[Pixels, list[str]]:
    """Grey pictures that are the reverse of all that the model learned from are inverted."""
    if not schema.ground or not (found := is_reversed(pictures, schema.ground)).any():
        return pictures, []
    other = "light" if schema.ground == "dark" else "dark"
    cause = f"The model learned from pictures on a {schema.ground} ground, and "
    cause += "this is" if len(pictures) == 1 else f"{found.sum():,} of these are"
    if pictures.ndim > 3:
        return pictures, [f"{cause} on a {other} one, so the prediction is a guess."]
    pictures = pictures.copy()
    pictures[found] = inverted(pictures[found], schema.ground)
    return pictures, [f"{cause} on a {other} one, so light and dark were swapped."]


def in_channels(pictures: Pixels, shape: Sequence[int]) -> Pixels:
    """Stored pictures in grey or in colour, as `read_picture` would give them."""
    strip = Image.fromarray(pictures.reshape(-1, *pictures.shape[2:]))
    return np.asarray(strip.convert(MODES[tuple(shape[2:])])).reshape(-1, *shape)


def _digit(body: bytes, schema: ArraySchema, limits: Limits) -> tuple[Pixels, list[str]]:
    pixels = read_digit(body, schema.shape, limits, unrule=schema.resize != "pad")
    width, height = (np.ptp(np.flatnonzero(pixels.any(axis=axis))) + 1 for axis in (0, 1))
    is_wide = width > _WIDEST_DIGIT * height
    is_solid = 2 * width > height and (pixels > 127).sum() > _FULLEST_DIGIT * width * height
    warning = (
        f"What was cut out is too {'wide' if is_wide else 'solid'} for a digit, so the prediction "
        "is a guess. Send one digit, with only paper around it."
    )
    return pixels, [warning] * bool(is_wide or is_solid)


def _padded(body: bytes, shape: Sequence[int], limits: Limits) -> Pixels:
    """In its own proportions. Margins and transparency are black."""
    mode, (height, width) = MODES[tuple(shape[2:])], shape[:2]
    picture = reduced(body, 8 * max(height, width), limits)
    if picture.mode == "RGBA" and mode != "RGBA":
        picture = Image.alpha_composite(Image.new("RGBA", picture.size, "black"), picture)
    fitted = fit(picture.convert(mode), height, width)
    canvas = Image.new(mode, (width, height))
    canvas.paste(fitted, ((width - fitted.width) // 2, (height - fitted.height) // 2))
    return np.array(canvas).reshape(shape)
