"""From a picture's file to upright pixels of a given size: the one rule of resizing."""

import io
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from typing import NamedTuple

import pillow_heif
from PIL import ExifTags, Image, ImageStat, UnidentifiedImageError

from epochal.errors import EpochalError, Invalid, TooLarge
from epochal.limits import Limits
from epochal.pictures.files import FORMAT_NAMES, picture_type

pillow_heif.register_heif_opener()

# Not every format that Pillow knows: some of its readers start other programs.
_FORMATS = ("JPEG", "PNG", "PPM", "HEIF", "WEBP", "GIF", "BMP", "TIFF", "AVIF")
_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_NEARLY_WHITE = 230
_LARGE_PIXELS = 16_000_000
_large = threading.Lock()
"""A large picture takes hundreds of megabytes, so a process holds one at a time."""


class Size(NamedTuple):
    width: int
    height: int

    def __str__(self) -> str:
        return f"{self.width}x{self.height}"


def resized(body: bytes, size: Size, limits: Limits, keep_alpha: bool = False) -> Image.Image:
    """The whole picture, stretched to `size`, as L or RGB. One of that size keeps its pixels."""
    with _decoded(body, 2 * max(size), limits) as picture:
        if picture.size != size:
            picture = picture.resize(size, Image.Resampling.BICUBIC, reducing_gap=3)
    return picture if keep_alpha else opaque(picture)


def reduced(body: bytes, longest: int, limits: Limits) -> Image.Image:
    """As L, RGB or RGBA, reduced by a whole factor to at most `longest` a side."""
    with _decoded(body, longest // 2, limits) as picture:
        return picture.reduce(-(-max(picture.size) // longest))


def size_of(body: bytes, limits: Limits) -> Size:
    """When upright, from the header alone."""
    with _opened(body, limits) as picture:
        is_sideways = "exif" in picture.info and _orientation(picture) > 4
        return Size(*picture.size[:: -1 if is_sideways else 1])


def opaque(picture: Image.Image) -> Image.Image:
    """On white, as a browser shows it. What is itself white would vanish, and goes on black."""
    if picture.mode != "RGBA":
        return picture
    alpha = picture.getchannel("A")
    seen = ImageStat.Stat(picture.convert("L"), alpha)
    is_white = seen.count[0] and seen.mean[0] > _NEARLY_WHITE
    ground = Image.new("RGB", picture.size, "black" if is_white else "white")
    ground.paste(picture, mask=alpha)
    return ground


@contextmanager
def _decoded(body: bytes, least: int, limits: Limits) -> Iterator[Image.Image]:
    """Where the format allows, with only so much detail as gives `least` pixels a side."""
    with _opened(body, limits) as picture:
        picture.draft(None, (least, least))
        with _large if picture.width * picture.height > _LARGE_PIXELS else nullcontext():
            yield _upright(picture)


@contextmanager
def _opened(body: bytes, limits: Limits) -> Iterator[Image.Image]:
    try:
        picture = Image.open(io.BytesIO(body), formats=_FORMATS)
        limits.check("max_image_pixels", picture.width * picture.height, "Pixels", TooLarge)
        yield picture
    except (EpochalError, MemoryError):
        raise
    except (Image.DecompressionBombError, Image.DecompressionBombWarning) as error:
        raise TooLarge("The picture is over the limit max_image_pixels. Shrink it.") from error
    except UnidentifiedImageError as error:
        if picture_type(body):
            raise Invalid("The picture is damaged at its start. Save it again.") from error
        raise Invalid(f"The file is {'not' if body else 'empty, not'} {FORMAT_NAMES}.") from error
    except Exception as error:  # Each format's reader fails in its own ways.
        raise Invalid(f"The picture is damaged ({str(error).strip()}). Save it again.") from error


def _upright(picture: Image.Image) -> Image.Image:
    """Decoded, as L, RGB or RGBA."""
    picture.load()  # This turns a TIFF by itself.
    turn = _TURNS.get(_orientation(picture))
    if picture.mode.startswith("I") or picture.mode == "F":
        picture = _eight_bits(picture)
    if picture.mode not in ("L", "RGB", "RGBA") or "transparency" in picture.info:
        picture = picture.convert("RGBA" if picture.has_transparency_data else "RGB")
    return picture if turn is None else picture.transpose(turn)


def _orientation(picture: Image.Image) -> int:
    if picture.format == "JPEG" and not picture.info.keys() & {"exif", "xmp"}:
        return 1  # Looking would take a good part of a small picture's time.
    with suppress(Exception):  # Damaged notes leave the pixels as good as they were.
        return int(picture.getexif().get(ExifTags.Base.Orientation, 1))
    return 1


def _eight_bits(picture: Image.Image) -> Image.Image:
    """Whole numbers run to 65,535, and fractions to 1 or to 255."""
    if picture.mode == "F":
        scale = 255 if picture.getextrema()[1] <= 1 else 1  # type: ignore[operator]
        return picture.point(lambda level: level * scale).convert("L")
    return picture.convert("I").point(lambda level: level / 257).convert("L")
