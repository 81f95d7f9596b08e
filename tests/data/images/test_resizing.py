import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import ExifTags, Image, ImageDraw, ImageOps

from epochal.data.arrays.dataset import Arrays
from epochal.data.builtin import load_builtin
from epochal.data.images.pictures import read_picture
from epochal.data.protocols import ArraySchema
from epochal.errors import Invalid, TooLarge
from epochal.limits import Limits
from epochal.specs.dataset import DatasetInfo
from tests.data.images.test_digits import encode, likeness, seven
from tests.samples import photo

PHOTO = photo("discs", 0, (300, 200))
GREY = PHOTO.convert("L")
COLOUR = ArraySchema([24, 32, 3], pixels=True)
FORMATS = ["JPEG", "PNG", "HEIF", "WEBP", "AVIF", "GIF", "BMP", "TIFF", "PPM"]


def read(body, schema=COLOUR, digit=None):
    return read_picture(body, schema, Limits(), digit)


def gap(body, picture):
    expected = np.asarray(picture.convert("RGB").resize((32, 24)), float)
    return np.abs(read(body)[0] - expected).mean()


def rule_for(pictures):
    """That of a model of these uploaded arrays."""
    info = DatasetInfo(kind="arrays", rows=len(pictures), shape=pictures.shape[1:], pixels=True)
    rows = np.arange(len(pictures))
    return Arrays(info, pictures, rows).fit(None, rows, rows, None).schema


@pytest.fixture(scope="module")
def mnist(data_dir):
    return load_builtin("mnist", data_dir, data_dir).inputs[:300]


@pytest.mark.parametrize("format", FORMATS)
def test_every_format_gives_what_a_plain_resize_would(format):
    assert gap(encode(PHOTO, format), PHOTO) < 2.5


@pytest.mark.parametrize("format", ["JPEG", "PNG", "HEIF", "WEBP", "AVIF", "TIFF"])
@pytest.mark.parametrize("orientation", range(2, 9))
def test_pictures_are_turned_upright(format, orientation):
    exif, marked = Image.Exif(), PHOTO.resize((60, 40))
    exif[ExifTags.Base.Orientation] = marked.getexif()[ExifTags.Base.Orientation] = orientation
    body = encode(PHOTO.resize((60, 40)), format, exif=exif.tobytes())
    assert gap(body, ImageOps.exif_transpose(marked)) < 6


DEPTHS = {
    "16 bits": lambda: encode(Image.fromarray(np.array(GREY, np.uint16) * 257)),
    "big-endian": lambda: encode(
        Image.fromarray((np.array(GREY, int) * 257).astype(">u2")), "TIFF"
    ),
    "fractions": lambda: encode(Image.fromarray(np.array(GREY, np.float32) / 255), "TIFF"),
    "CMYK": lambda: encode(GREY.convert("CMYK"), "JPEG"),
    "palette": lambda: encode(GREY.convert("P")),
    "opaque alpha": lambda: encode(GREY.convert("LA")),
    "animated": lambda: encode(GREY, "GIF", save_all=True, append_images=[ImageOps.invert(GREY)]),
}


@pytest.mark.parametrize("kind", DEPTHS)
def test_every_depth_gives_the_same_levels(kind):
    assert gap(DEPTHS[kind](), GREY) < 1


@pytest.mark.parametrize(("ink", "ground"), [("black", "white"), ("white", "black")])
def test_what_is_drawn_on_transparency_stays_visible(ink, ground):
    assert gap(encode(seven("RGBA", (9, 200, 9, 0), ink)), seven("RGB", ground, ink)) < 1


@given(st.sampled_from(FORMATS), st.integers(0, 400), st.binary(max_size=4))
def test_damage_anywhere_gives_pixels_or_a_refusal(format, at, junk):
    body = encode(PHOTO.resize((32, 24)), format)
    try:
        pixels, _ = read(body[:at] + junk + body[at + len(junk) :] * bool(junk))
    except (Invalid, TooLarge):
        return
    assert pixels.shape == (24, 32, 3)


@pytest.mark.parametrize("resize", ["pad", "stretch"])
@pytest.mark.parametrize("shape", [(5, 7), (5, 7, 1), (5, 7, 3), (5, 7, 4)])
def test_a_picture_of_the_right_size_passes_unchanged(shape, resize):
    pixels = np.random.default_rng(0).integers(256, size=shape, dtype=np.uint8)
    body = encode(Image.fromarray(pixels.squeeze()))
    np.testing.assert_array_equal(read(body, ArraySchema(shape, resize=resize))[0], pixels)


def test_a_model_of_the_first_release_still_pads_with_black():
    body = encode(Image.new("RGB", (1000, 500), "white"))
    fitted, _ = read(body, ArraySchema((8, 8), resize="pad"))
    assert fitted.tolist() == [[0] * 8] * 2 + [[255] * 8] * 4 + [[0] * 8] * 2


def test_a_model_of_flat_rows_takes_no_picture():
    with pytest.raises(Invalid, match=r"shape \[2\]"):
        read(encode(PHOTO), ArraySchema([2]))


def test_uploaded_digits_are_known_by_their_form(mnist):
    schema = rule_for(mnist)
    assert (schema.resize, schema.ground) == ("centre", "dark")
    as_digit = read(encode(seven()), schema, digit=True)[0]
    for drawing in seven(), seven(paper="black", ink="white"):
        assert likeness(read(encode(drawing), schema)[0], as_digit) > 0.99
    for own in mnist[:30]:
        np.testing.assert_array_equal(read(encode(Image.fromarray(own)), schema)[0], own)


@pytest.mark.parametrize("ground", ["dark", "light"])
def test_a_picture_on_the_other_ground_is_inverted_with_a_warning(mnist, ground):
    moved = np.roll(mnist, 4, axis=2)
    pictures = moved if ground == "dark" else 255 - moved
    schema = rule_for(pictures)
    assert (schema.resize, schema.ground) == ("stretch", ground)
    negative = encode(Image.fromarray(255 - pictures[0]))
    pixels, [warning] = read(negative, schema)
    np.testing.assert_array_equal(pixels, pictures[0])
    assert f"on a {ground} ground" in warning
    np.testing.assert_array_equal(read(negative, schema, digit=False)[0], 255 - pictures[0])


def test_a_colour_model_only_warns_of_the_other_ground(mnist):
    pixels, [warning] = read(encode(seven()), rule_for(mnist[..., None].repeat(3, axis=3)))
    assert pixels[0, 0].tolist() == [255] * 3
    assert "a guess" in warning


def test_pictures_on_both_grounds_leave_every_file_as_it_is(mnist):
    assert rule_for(np.concatenate([mnist, 255 - mnist[:1]])).ground is None


@pytest.mark.parametrize(("paper", "cloth"), [(255, 60), (200, 120), (0, 180)])
def test_a_garment_is_cut_out_as_the_published_ones_were(paper, cloth):
    picture = Image.new("L", (400, 300), paper)
    ImageDraw.Draw(picture).rectangle((50, 20, 149, 219), cloth)
    schema = ArraySchema([28, 28], resize="trim", ground="dark")
    pixels, warnings = read(encode(picture), schema)
    assert (pixels.tolist(), warnings) == ([[0] * 7 + [255] * 14 + [0] * 7] * 28, [])


def ruled(step=40, slant=0, shade=150, squared=False, margin=0):
    paper = Image.new("L", (400, 300), "white")
    pen = ImageDraw.Draw(paper)
    for at in range(95 % step, 400, step):
        pen.line((margin, at, 400 - margin, at + slant), shade, 2)
        if squared:
            pen.line((at, 0, at - slant, 300), shade, 2)
    return Image.fromarray(np.minimum(paper, seven(pen=7)))


RULINGS = {
    "faint": {},
    "as dark as the pen": {"shade": 0},
    "slanting": {"slant": 25, "shade": 80},
    "squared": {"squared": True, "step": 25, "shade": 110},
    "with margins": {"margin": 30, "shade": 60},
    "one line": {"step": 400, "shade": 0},
}
DIGITS = ArraySchema([28, 28], digits=True)


@pytest.mark.parametrize("kind", RULINGS)
def test_the_lines_of_ruled_paper_are_erased(kind):
    pixels, warnings = read(encode(ruled(**RULINGS[kind]), "JPEG"), DIGITS)
    clean, _ = read(encode(seven(pen=7)), DIGITS)
    shifts = [(y, x) for y in (-1, 0, 1) for x in (-1, 0, 1)]
    assert max(likeness(np.roll(pixels, it, (0, 1)), clean) for it in shifts) > 0.9
    assert not warnings


def test_what_is_no_digit_gets_a_warning():
    blot = ImageOps.expand(Image.new("L", (30, 30)), 100, "white")
    assert "too solid for a digit" in read(encode(blot), DIGITS)[1][0]
    row = Image.fromarray(np.minimum.reduce([seven(at=(x, 30)) for x in (20, 140, 260)]))
    assert "too wide for a digit" in read(encode(row), DIGITS)[1][0]
