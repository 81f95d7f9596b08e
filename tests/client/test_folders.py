import io
import shutil

import numpy as np
import polars as pl
import pytest
from PIL import Image

import epochal
from epochal.client import picture_batches, transfers
from epochal.errors import Invalid
from tests.samples import photo, write_photos

QUICK = {"model": {"hidden": [16]}, "training": {"epochs": 30}}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """With files so large that the client shrinks them, and others that go as they are."""
    folder = tmp_path_factory.mktemp("pictures") / "shapes"
    write_photos(folder / "train", range(20))
    write_photos(folder / "test", range(20, 24), (640, 400))
    write_photos(folder / "test", range(24, 26), (50, 90), "png")
    photo("discs", 20).save(folder / "train/discs/copy.webp")
    (folder / "test/discs/cut.jpg").write_bytes((folder / "test/discs/21.jpg").read_bytes()[:900])
    (folder / "notes.txt").write_text("Shapes")
    return folder


@pytest.fixture(scope="module")
def dataset(client, folder):
    return client.upload(folder, size="24x16")


@pytest.fixture(scope="module")
def model(client, dataset):
    return client.train(dataset, **QUICK)


def test_a_folder_is_stored_as_its_archive_is(client, folder, dataset, tmp_path, monkeypatch):
    archive = shutil.make_archive(tmp_path / "shapes", "gztar", folder.parent)
    whole = client.upload(archive, size="24x16")
    assert (whole.sha256, whole.warnings[::2]) == (dataset.sha256, dataset.warnings[::2])
    assert whole.id != dataset.id
    assert "test/discs/cut.jpg" in dataset.warnings[0]
    assert "notes.txt" in dataset.warnings[1]
    assert client.upload(folder).sha256 == client.upload(archive).sha256
    monkeypatch.setattr(transfers, "LARGE_ARCHIVE_BYTES", 0)
    assert client.upload(archive, size="24x16").sha256 == dataset.sha256


def test_a_copy_of_a_test_picture_is_not_trained_on(dataset, model):
    assert (dataset.rows, model.metrics.test["rows"]) == (53, 12)
    assert model.evaluate(dataset).raw["rows"]["scored"] == 13


def test_every_route_gives_the_answers_of_the_report(client, folder, model, tmp_path, monkeypatch):
    monkeypatch.setattr(picture_batches, "BATCH_PICTURES", 5)
    together = model.predict(folder / "test")
    paths = [folder / "test" / name for name in together.files]
    assert "discs/cut.jpg" in together.warnings[0]
    chances = np.array(together.probabilities, np.float32)
    truth = [together.classes.index(path.parent.name) for path in paths]
    loss = -np.log(chances[np.arange(12), truth].astype(float)).mean()
    assert loss == pytest.approx(model.metrics.test["log_loss"], rel=1e-4, abs=1e-7)

    loaded = epochal.load(model.download(tmp_path))
    for other in model.predict(paths), loaded.predict(paths):
        np.testing.assert_array_equal(np.array(other.probabilities, np.float32), chances)
    np.testing.assert_array_equal(loaded.predict(paths[0].read_bytes()).probabilities, chances[:1])
    for name, read in ("out.csv", pl.read_csv), ("out.parquet", pl.read_parquet):
        assert model.score(folder / "test", tmp_path / name) == together.warnings
        frame = read(tmp_path / name)
        assert frame.columns == ["file", "prediction", "probability_boxes", "probability_discs"]
        assert frame["file"].to_list() == together.files
        np.testing.assert_array_equal(frame[:, 2:].to_numpy().astype(np.float32), chances)


def test_a_scoring_run_names_each_file(api, dataset, model):
    run = api.post("/v1/scorings", json={"model": model.id, "dataset": dataset.id}).json()
    assert api.read(f"/v1/scorings/{run['id']}", wait=60)["status"] == "succeeded"
    frame = pl.read_csv(api.get(f"/v1/scorings/{run['id']}/result").content)
    assert frame.row(0)[:2] == ("boxes", "test/boxes/20.jpg")


def test_other_folders_are_stored_at_the_size_that_is_needed(client, model, tmp_path):
    write_photos(grey := tmp_path / "grey", range(30, 34))
    for path in grey.glob("*/*"):
        Image.open(io.BytesIO(path.read_bytes())).convert("L").save(path)
    assert model.evaluate(grey).metrics["rows"] == 8
    assert client.train(grey, init_from=model.id).inputs["shape"] == [16, 24, 3]
    write_photos(other := tmp_path / "other", range(40, 50), (24, 16))
    assert client.train(other, test_dataset=grey, **QUICK).metrics.test["rows"] == 8
    with pytest.raises(Invalid, match="size=24x16"):
        model.evaluate(client.upload(other, size=8))


def test_copies_stay_on_one_side_of_the_split(client, tmp_path):
    write_photos(tmp_path, range(10), (64, 48), "png")
    write_photos(tmp_path, range(10), (100, 75), "webp")
    write_photos(tmp_path, range(10), (200, 150))
    job = client.submit(client.upload(tmp_path, size=32), **QUICK).wait()
    assert "Found 40 rows" in job.warnings[0]
    assert job.model().metrics.test["rows"] == 12


def test_resized_arrays_and_their_files_get_the_same_answers(client):
    pictures = [photo(label, seed, (90, 120)) for label in ("boxes", "discs") for seed in range(10)]
    arrays = np.stack([picture.resize((32, 32)) for picture in pictures])
    model = client.train(arrays, [0] * 10 + [1] * 10, **QUICK)
    pictures[0].save(file := io.BytesIO(), "PNG")
    assert model.predict(file.getvalue()).probabilities == model.predict(arrays[:1]).probabilities


def test_every_unreadable_picture_is_named(model, tmp_path, monkeypatch):
    names = [f"{number:02}.jpg" for number in range(70)]
    for name in names:
        (tmp_path / name).write_bytes(b"junk")
    with pytest.raises(Invalid, match="no picture that can be read"):
        model.predict(tmp_path)
    photo("discs", 0).save(tmp_path / "=1+1.jpg")
    for size in 500, 10:
        monkeypatch.setattr(picture_batches, "BATCH_PICTURES", size)
        said = " ".join(model.score(tmp_path, table := io.BytesIO()))
        assert [name for name in names if name in said] == names
        assert [line[:9] for line in table.getvalue().splitlines()[1:]] == [b"'=1+1.jpg"]
