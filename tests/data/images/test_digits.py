import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import ExifTags, Image, ImageDraw, ImageOps
from scipy import ndimage

from epochal.data.builtin import load_builtin
from epochal.data.images.cutouts import read_digit
from epochal.errors import Invalid, TooLarge
from epochal.limits import Limits


def encode(picture, format="PNG", **options):
    body = io.BytesIO()
    picture.save(body, format, **options)
    return body.getvalue()


def read(body):
    return read_digit(body, (28, 28), Limits())


def seven(mode="L", paper="white", ink="black", size=(400, 300), at=(40, 30), tall=120, pen=12):
    picture = Image.new(mode, size, paper)
    corners = np.array([(0, 0), (0.65, 0), (0.2, 1)]) * tall + at
    ImageDraw.Draw(picture).line(corners.ravel().tolist(), ink, pen, joint="curve")
    return picture


def likeness(one, other):
    return np.corrcoef(one.ravel(), other.ravel())[0, 1]


def likeness_to_a_clean_seven(body):
    # The centre is rounded to a whole pixel, so it may fall either way.
    digit, clean = read(body), read(encode(seven()))
    shifts = [(y, x) for y in (-1, 0, 1) for x in (-1, 0, 1)]
    return max(likeness(np.roll(digit, shift, (0, 1)), clean) for shift in shifts)


def photograph(picture):
    """Grey, grainy and unevenly lit, with a shadow, a dark desk along one side, and a speck."""
    light = np.linspace(200, 140, picture.width) * np.ones((picture.height, 1))
    light[-70:] *= 0.75
    light[:, -25:] = 40
    light[200:203, 250:253] = 0
    grain = np.random.default_rng(0).normal(0, 4, light.shape)
    levels = light * (0.4 + 0.6 * np.array(picture) / 255) + grain
    return Image.fromarray(levels.clip(0, 255).astype(np.uint8))


def sideways(picture):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    exif[ExifTags.Base.Make] = "A camera"
    return encode(picture.rotate(90, expand=True), "JPEG", exif=exif)


SEVENS = {
    "light on dark": lambda: encode(seven(paper="black", ink="white")),
    "elsewhere": lambda: encode(seven(at=(300, 160))),
    "photo-sized": lambda: encode(seven(size=(4000, 3000), tall=1200, pen=120), "JPEG"),
    "hairline": lambda: encode(seven(size=(3000, 2000), tall=1200, pen=2)),
    "small": lambda: encode(seven().resize((60, 45))),
    "cut tight": lambda: encode(seven().crop(ImageOps.invert(seven()).getbbox())),
    "pencil": lambda: encode(seven(paper=190, ink=160)),
    "yellow": lambda: encode(seven("RGB", ink="yellow")),
    "photograph": lambda: encode(photograph(seven()), "JPEG"),
    "sheet on a desk": lambda: encode(ImageOps.expand(seven(), 15, 30)),
    "black on clear": lambda: encode(seven("RGBA", (0, 0, 0, 0), "black")),
    "white on clear": lambda: encode(seven("RGBA", (255, 255, 255, 0), "white")),
    "faint on clear": lambda: encode(seven("LA", (0, 0), (0, 60))),
    "opaque alpha": lambda: encode(seven("RGBA")),
    "sheet on clear": lambda: encode(ImageOps.expand(seven("RGBA"), 200, (0, 0, 0, 0))),
    "clear colour": lambda: encode(seven(paper=1), transparency=1),
    "one bit": lambda: encode(seven("1")),
    "sixteen bits": lambda: encode(Image.fromarray(np.array(seven(ink=40), np.uint16) * 257)),
    "CMYK": lambda: encode(seven().convert("CMYK"), "JPEG"),
    "turned by EXIF": lambda: sideways(seven()),
    # The maker's name becomes the image's width, which should be a number.
    "odd EXIF": lambda: sideways(seven()).replace(b"\x01\x0f\x00\x02", b"\x01\x00\x00\x02"),
}


def test_a_digit_fills_twenty_pixels_around_its_centre_of_mass():
    digit = read(encode(seven()))
    assert (digit.dtype, digit.max(), digit[0, 0]) == (np.uint8, 255, 0)
    assert digit.any(axis=1).sum() == 20
    assert ndimage.center_of_mass(digit) == pytest.approx((14, 14), abs=0.5)


@pytest.mark.parametrize("kind", SEVENS)
def test_how_a_digit_was_saved_does_not_matter(kind):
    assert likeness_to_a_clean_seven(SEVENS[kind]()) > 0.9


def test_a_detached_stroke_stays_with_its_digit():
    picture = seven()
    ImageDraw.Draw(picture).rectangle((62, 0, 68, 60), "white")
    assert likeness_to_a_clean_seven(encode(picture)) > 0.9


def test_mnist_digits_pass_unchanged_and_survive_enlarging(data_dir, tmp_path):
    likenesses = []
    for original in load_builtin("mnist", data_dir, tmp_path).inputs[:50]:
        dark = Image.fromarray(255 - original)
        np.testing.assert_array_equal(read(encode(dark)), original)
        sheet = Image.new("L", (200, 150), "white")
        sheet.paste(dark.resize((100, 100)), (90, 10))
        likenesses.append(likeness(read(encode(sheet)), original))
    assert np.mean(likenesses) > 0.93


@pytest.mark.parametrize(
    "picture",
    [
        Image.new("RGB", (300, 200), "white"),
        Image.new("L", (28, 28)),
        Image.new("L", (1, 1)),
        Image.new("RGBA", (300, 200)),
        Image.new("RGBA", (300, 200), "white"),
        Image.fromarray(np.random.default_rng(0).normal(150, 6, (200, 300)).astype(np.uint8)),
    ],
)
def test_a_blank_picture_is_refused(picture):
    with pytest.raises(Invalid, match="blank"):
        read(encode(picture))


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (b"", "empty, not JPEG, PNG"),
        (encode(seven(), "EPS"), "not JPEG, PNG"),
        (encode(seven())[:300], "damaged"),
        (encode(seven(), "JPEG")[:900], "damaged"),
    ],
    ids=["empty", "PostScript", "short png", "short jpeg"],
)
def test_a_broken_picture_is_refused(body, cause):
    with pytest.raises(Invalid, match=cause):
        read(body)


@pytest.mark.parametrize("side", [9_000, 10_000, 60_000])
def test_too_many_pixels_are_refused_from_the_header(side):
    body = encode(Image.new("L", (0x123, 0x123)), "JPEG")
    with pytest.raises(TooLarge, match="max_image_pixels"):
        read(body.replace(b"\x01\x23" * 2, side.to_bytes(2) * 2))


@given(st.sampled_from(["PNG", "JPEG"]), st.integers(0, 400), st.binary(min_size=1, max_size=4))
def test_damage_anywhere_gives_a_digit_or_a_refusal(format, at, junk):
    body = encode(seven().resize((60, 45)), format)
    try:
        assert read(body[:at] + junk + body[at + len(junk) :]).max() == 255
    except (Invalid, TooLarge):
        return


@given(arrays(np.uint8, st.tuples(st.integers(1, 40), st.integers(1, 40), st.integers(2, 4))))
def test_any_pixels_give_a_digit_or_a_refusal(pixels):
    try:
        assert read(encode(Image.fromarray(pixels))).max() == 255
    except Invalid:
        return
