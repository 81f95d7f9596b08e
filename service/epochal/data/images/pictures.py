"""Users' PNG and JPEG files as pixels."""

import io
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps, UnidentifiedImageError

from epochal.errors import Invalid, TooLarge
from epochal.limits import Limits

MODES = {(): "L", (1,): "L", (3,): "RGB", (4,): "RGBA"}
"""Pillow's mode for what follows height and width in a model's input shape."""


def open_picture(body: bytes, longest: int, limits: Limits) -> Image.Image:
    """Decode to upright L, RGB or RGBA, reduced by a whole factor to at most `longest` a side."""
    try:
        picture: Image.Image = Image.open(io.BytesIO(body), formats=["PNG", "JPEG"])
        limits.check("max_image_pixels", picture.width * picture.height, "Pixels", TooLarge)
        picture.draft(None, (longest // 2, longest // 2))
        # Once it is parsed, drop the raw EXIF, or Pillow writes it anew and fails on odd tags.
        picture.getexif()
        picture.info.pop("exif", None)
        ImageOps.exif_transpose(picture, in_place=True)
    except (Image.DecompressionBombError, Image.DecompressionBombWarning) as error:
        raise TooLarge("The picture is over the limit max_image_pixels. Shrink it.") from error
    except UnidentifiedImageError as error:
        raise Invalid("The body is not a PNG or JPEG picture. Send the file's bytes.") from error
    except (OSError, SyntaxError, ValueError) as error:
        raise Invalid(f"The picture is damaged ({error}). Save it again.") from error
    if picture.mode == "I;16":
        picture = picture.point(lambda level: level / 257).convert("L")
    if picture.mode not in ("L", "RGB", "RGBA") or "transparency" in picture.info:
        picture = picture.convert("RGBA" if picture.has_transparency_data else "RGB")
    return picture.reduce(-(-max(picture.size) // longest))


def read_picture(body: bytes, shape: Sequence[int], limits: Limits) -> NDArray[np.uint8]:
    """Fit a picture to `shape`, keeping its proportions. Margins and transparency are black."""
    mode = MODES.get(tuple(shape[2:]))
    if len(shape) < 2 or mode is None:
        raise Invalid(f"This model takes rows of shape {list(shape)}, not pictures. Send JSON.")
    height, width = shape[:2]
    picture = open_picture(body, 8 * max(height, width), limits)
    if picture.mode == "RGBA" and mode != "RGBA":
        picture = Image.alpha_composite(Image.new("RGBA", picture.size, "black"), picture)
    fitted = fit(picture.convert(mode), height, width)
    canvas = Image.new(mode, (width, height))
    canvas.paste(fitted, ((width - fitted.width) // 2, (height - fitted.height) // 2))
    return np.array(canvas).reshape(shape)


def fit(picture: Image.Image, height: float, width: float) -> Image.Image:
    """Resize to just fit the box. Unlike ImageOps.contain, this never rounds a side to nothing."""
    factor = min(height / picture.height, width / picture.width)
    size = max(1, round(picture.width * factor)), max(1, round(picture.height * factor))
    return picture.resize(size, Image.Resampling.LANCZOS)
