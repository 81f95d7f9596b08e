import bz2
import gzip
import io
import lzma
import tarfile
import unicodedata
import zipfile

import numpy as np
import pytest
import zstandard
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw

from epochal.data.kinds import restore_dataset
from epochal.data.uploads import read_dataset
from epochal.errors import Invalid, TooLarge
from epochal.limits import Limits
from epochal.specs.dataset import ReadOptions
from tests.data.images.test_digits import encode
from tests.samples import photo


def zipped(files):
    with zipfile.ZipFile(body := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return body.getvalue()


def tarred(files, links=()):
    with tarfile.open(fileobj=(body := io.BytesIO()), mode="w") as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
        for name, kind, target in links:
            member = tarfile.TarInfo(name)
            member.type, member.linkname = kind, target
            archive.addfile(member)
    return body.getvalue()


def read(body, size=None, **limits):
    body = zipped(body) if isinstance(body, dict) else body
    return read_dataset(io.BytesIO(body), ReadOptions(size=size), Limits(**limits))


def pictures(*names, size=(20, 12), mode="RGB"):
    return {name: encode(photo("discs", name, size).convert(mode)) for name in names}


PETS = pictures("cat/1.png", "cat/2.png", "dog/1.png", "dog/2.png")
PACKINGS = {
    "tar": tarred,
    "tar.gz": lambda files: gzip.compress(tarred(files)),
    "tar.bz2": lambda files: bz2.compress(tarred(files)),
    "tar.xz": lambda files: lzma.compress(tarred(files)),
    "tar.zst": lambda files: zstandard.compress(tarred(files)),
    "wrapped": lambda files: zipped({f"a/my pets/{name}": it for name, it in files.items()}),
    "from here": lambda files: tarred({f"./{name}": it for name, it in files.items()}),
    "backwards": lambda files: tarred(dict(reversed(files.items()))),
    "Windows": lambda files: zipped({name.replace("/", "\\"): it for name, it in files.items()}),
    "macOS": lambda files: zipped(
        files | dict.fromkeys([".DS_Store", "__MACOSX/cat/._1.png", "cat/._1.png"], b"\0\5")
    ),
}


@pytest.mark.parametrize("packing", PACKINGS)
def test_how_pictures_were_packed_does_not_matter(packing):
    plain, packed = read(PETS), read(PACKINGS[packing](PETS))
    assert (packed.dump(), packed.info) == (plain.dump(), plain.info)
    assert (plain.targets.tolist(), plain.info.warnings) == (["cat", "cat", "dog", "dog"], [])
    np.testing.assert_array_equal(plain.inputs[0], photo("discs", "cat/1.png", (20, 12)))


def test_a_stored_set_keeps_its_files_names():
    dataset = read(PETS)
    restored = restore_dataset(dataset.info, dataset.dump())
    assert restored.shown(["file"])["file"].to_list() == list(PETS)
    assert restored.dump() == dataset.dump()


LAYOUTS = {
    "three parts": ("x/train/a x/train/b x/val/a x/test/b", "b:test a b a:val"),
    "other spellings": ("Training/a Training/b Testing/A valid/b", "a:test a b b:val"),
    "each part wrapped": ("s_train/s_train/a s_train/s_train/b s_test/s_test/a", "a:test a b"),
    "only train": ("train/a train/b", "a b"),
    "unlabelled test": ("train/a train/b test", "a b -"),
    "unlabelled beside train": ("train/a train/b to_predict", "a b -"),
    "vehicles": ("car train truck", "car train truck"),
    "vehicles by make": ("car/fiat train/steam", "car train"),
    "a logo on top": (". pets pets/a pets/b", "a b -"),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_folders_give_labels_and_parts(layout):
    folders, expected = LAYOUTS[layout]
    dataset = read(pictures(*(f"{folder}/1.png" for folder in folders.split())))
    found = dataset.targets.astype(object)
    for part, rows in (":test", dataset.test_rows), (":val", dataset.validation_rows):
        found[[] if rows is None else rows] += part
    left_out = ["-" for it in dataset.info.warnings if "outside the folders" in it]
    assert " ".join([*found, *left_out]) == expected


@pytest.mark.parametrize("folders", [". .", "cats cats", "train test"])
def test_pictures_without_two_classes_are_refused(folders):
    names = (f"{folder}/{n}.png" for n, folder in enumerate(folders.split()))
    with pytest.raises(Invalid, match="each class in a folder"):
        read(pictures(*names))


@pytest.mark.parametrize(
    ("folders", "warned"),
    [
        (["train/cat", "train/dog", "docs", "unlabelled"], True),
        (["val/cat", "val/dog", "test/cat", "test/dog"], True),
        (["train", "car/red", "car/blue", "bus"], False),
    ],
    ids=["among others", "without train", "vehicles"],
)
def test_a_split_that_is_read_as_classes_is_pointed_out(folders, warned):
    warnings = read(pictures(*(f"{folder}/1.png" for folder in folders))).info.warnings
    assert any("and not the folders inside" in warning for warning in warnings) == warned


def test_labels_are_spelled_alike_by_every_system():
    files = pictures("café/1.png", unicodedata.normalize("NFD", "café/2.png"), "XXX/1.png")
    unmarked = zipped(files).replace(b"XXX", "猫".encode())
    assert read(unmarked).targets.tolist() == ["café", "café", "猫"]
    latin = tarred(PETS | {"caf\udce9/1.png": pictures("a")["a"]})
    assert read(latin).targets[0] == "caf%e9"


def test_damaged_and_stray_files_are_named():
    broken = {"cat/cut.png": PETS["cat/1.png"][:90], "cat/page.jpg": b"<html>", "dog/0.jpg": b""}
    extra = {"cat/notes.txt": b"hi", "labels.csv": b"a,b\n1,2", "dog/download": pictures("a")["a"]}
    huge = {"dog/huge.png": encode(Image.new("L", (200, 200)))}
    dataset = read(PETS | broken | extra | huge, max_image_pixels=10_000)
    assert dataset.files.tolist() == [*PETS, "dog/download"]
    causes = ["damaged", "not JPEG", "empty", "max_image_pixels"]
    for name, cause, warning in zip(broken | huge, causes, dataset.info.warnings, strict=False):
        assert name in warning
        assert cause in warning
    assert "'cat/notes.txt', 'labels.csv'" in dataset.info.warnings[4]
    with pytest.raises(Invalid, match=r"Too few.*dog/0\.jpg"):
        read(pictures("cat/1.png") | {"dog/0.jpg": b""})


def test_a_members_path_is_only_a_name(tmp_path, monkeypatch):
    (inside := tmp_path / "inside").mkdir()
    monkeypatch.chdir(inside)
    (tmp_path / "secret.png").write_bytes(PETS["cat/1.png"])
    files = PETS | pictures("../cat/3.png", f"{tmp_path}/4.png")
    links = [
        ("dog/hard.png", tarfile.LNKTYPE, "dog/1.png"),
        ("dog/soft.png", tarfile.SYMTYPE, str(tmp_path / "secret.png")),
        ("dog/outer.png", tarfile.LNKTYPE, str(tmp_path / "secret.png")),
    ]
    dataset = read(tarred(files, links))
    assert {"cat/3.png", "dog/hard.png"} <= set(dataset.files)
    assert not {"dog/soft.png", "dog/outer.png"} & set(dataset.files)
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["inside", "secret.png"]


@pytest.mark.parametrize("packing", ["wrapped", "tar.gz", "tar.bz2", "tar.xz", "tar.zst"])
def test_archives_obey_the_limit_on_bytes(packing):
    with pytest.raises(TooLarge, match=r"after decompression.*max_upload_bytes"):
        read(PACKINGS[packing](PETS | {"cat/3.png": bytes(200_000)}), max_upload_bytes=100_000)


def test_stored_pixels_obey_it_too():
    with pytest.raises(TooLarge, match="4 pictures at size=100x100"):
        read(PETS, size=100, max_upload_bytes=100_000)


def test_a_tar_that_stops_between_members_is_refused():
    with pytest.raises(Invalid, match="cut short"):
        read(tarred(pictures("a/1.png", "b/1.png", "b/2.png", size=(4, 4)))[:2048])


@given(st.sampled_from(sorted(PACKINGS)), st.floats(0, 1), st.binary(max_size=4))
def test_damage_anywhere_gives_a_dataset_or_a_refusal(packing, share, junk):
    body = PACKINGS[packing](PETS)
    at = int(share * len(body))
    try:
        assert read(body[:at] + junk + body[at + len(junk) :] * bool(junk)).info.rows
    except (Invalid, TooLarge):
        return


@pytest.mark.parametrize(
    ("sizes", "asked", "shape"),
    [
        ([(50, 30)] * 4, None, [30, 50]),
        ([(160, 120)] * 4, None, [64, 64]),
        ([(30, 30), (40, 30), (25, 35), (33, 33)], None, [32, 32]),
        ([(400, 100)] * 4, None, [32, 128]),
        ([(50, 30)] * 4, 24, [24, 24]),
        ([(50, 30)] * 4, "40x16", [16, 40]),
    ],
)
def test_the_stored_size(sizes, asked, shape):
    files = {name: pictures(name, size=it)[name] for name, it in zip(PETS, sizes, strict=True)}
    assert read(files, asked).info.shape == [*shape, 3]


@pytest.mark.parametrize(
    ("body", "size"), [(PETS, "0"), (PETS, "big"), (b"a,b\n1,2\n", "8")], ids=range(3)
)
def test_a_size_that_cannot_apply_is_refused(body, size):
    with pytest.raises(Invalid, match=r"^size: "):
        read(body, size)


def test_pictures_are_grey_only_if_all_are():
    grey = pictures("a/1.png", "b/1.png", mode="L")
    grey["b/2.png"] = encode(Image.new("RGB", (20, 12), "grey"))
    mixed = read(grey | pictures("b/3.png"))
    assert (read(grey).info.shape, mixed.info.shape) == ([12, 20], [12, 20, 3])
    np.testing.assert_array_equal(mixed.inputs[:3, ..., 1], read(grey).inputs)


def test_a_table_with_figures_beside_it_is_a_table():
    files = pictures("figures/1.png", "figures/2.png") | {"rows.csv": b"a,b\n1,2\n3,4\n"}
    assert read(files).info.kind == "table"


def test_copies_are_found_and_other_pictures_are_not():
    files = {
        f"{it}/{n:02}.png": encode(photo(it, n)) for it in ("boxes", "discs") for n in range(20)
    }
    original = photo("discs", 3)
    files["discs/same.png"] = files["discs/03.png"]
    files["discs/saved.jpg"] = encode(original, "JPEG", quality=40)
    files["discs/small.webp"] = encode(original.resize((80, 60)), "WEBP")
    assert read(files).originals.tolist() == [*range(40), 23, 23, 23]


def test_views_of_one_scene_are_not_copies():
    files = pictures("other/1.png")
    for number in range(30):
        view = photo("discs", 0, (64, 64))
        ImageDraw.Draw(view).point((number, 2), "white")
        files[f"scene/{number}.png"] = encode(view)
    assert len(set(read(files).originals)) == 31


def test_copies_in_two_classes_or_parts_are_named():
    files = {f"train/{name}": content for name, content in PETS.items()}
    files |= {"train/dog/3.png": PETS["cat/1.png"], "test/dog/9.png": PETS["dog/2.png"]}
    leak, tear = read(files).info.warnings
    assert "'train/dog/2.png'" in leak
    assert "'train/dog/3.png' is 'train/cat/1.png'" in tear
