import base64

import numpy as np
import pytest
from sklearn.datasets import load_digits

from epochal.data.sources import table_file
from epochal.errors import Invalid
from epochal.limits import Limits

CORNERS = [[0, 0], [0, 1], [1, 0], [1, 1]]


@pytest.fixture(scope="module")
def digits():
    loaded = load_digits()
    return (loaded.images * 255 / 16).astype(np.uint8), loaded.target


@pytest.fixture(scope="module")
def reader(lab, digits):
    return lab.train_briefly(lab.upload_arrays(x=digits[0], y=digits[1]))


def test_xor_is_solved_and_reported_on_twenty_seeds(lab):
    for seed in range(20):
        trained = lab.train("xor", seed=seed)
        assert trained.model.predict(CORNERS).predictions == [0, 1, 1, 0]
        assert trained.report.test["confusion_matrix"] == [[2, 0], [0, 2]]
        assert trained.problem.warnings + trained.report.warnings == []
    assert trained.epochs[-1].val_score is None
    assert trained.validation_score(trained.model) == 1
    assert sorted(trained.report.insight["points"]) == [[0, 0, 0], [0, 1, 1], [1, 0, 1], [1, 1, 0]]


def test_xor_blobs_keeps_its_split(lab):
    for fields in ({}, {"validation": 0.1, "seed": 5}):
        parts = lab.prepare("xor-blobs", **fields).parts
        assert [part.rows[0] for part in parts[:3]] == [0, 2000, 3000]
    parts = lab.prepare("xor-blobs", validation=0).parts
    assert [part.size for part in parts[:3]] == [2000, 0, 1000]


def test_mnist_keeps_its_test_rows(lab, data_dir):
    lab.data_dir = data_dir
    parts = lab.prepare("mnist", samples_per_class=100).parts
    assert np.bincount(parts.train.targets).tolist() == [100] * 10
    assert parts.validation.size == 3000
    assert parts.test.rows.tolist() == list(range(60_000, 70_000))


def test_images_are_taken_flat_nested_or_as_csv(reader, digits):
    images, model = digits[0][:5], reader.model
    flat = images.reshape(5, 64)
    expected = model.predict(images).probabilities
    mixed = [images[0].tolist(), *flat[1:].tolist()]
    for rows in (images.tolist(), flat.tolist(), flat.astype(np.float32), flat.astype(int), mixed):
        np.testing.assert_array_equal(model.predict(rows).probabilities, expected)
    csv = "\n".join(",".join(map(str, row)) for row in flat).encode()
    np.testing.assert_array_equal(
        model.predict_from(table_file(csv, Limits())).probabilities, expected
    )


def test_objects_are_refused_since_their_keys_have_no_order(lab):
    with pytest.raises(Invalid, match="Row 1 must be a list of 2 numbers"):
        lab.train("xor").model.predict([{"a": 0, "b": 1}])


def test_pixels_from_0_to_1_get_the_right_answer_and_a_warning(reader, digits):
    images = digits[0][:50]
    usual, scaled = reader.model.predict(images), reader.model.predict([*images / 255, images[0]])
    assert scaled.predictions == [*usual.predictions, usual.predictions[0]]
    assert usual.warnings == []
    assert "0 to 255" in scaled.warnings[0]


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        ([0] * 63, "Row 2 must be a list of 64 numbers.* it has 63"),
        ({"a": 1}, "Row 2 must be"),
        (["x"] * 64, "Row 2 must be"),
        ([10**400] * 64, "Row 2 must be"),
        (7, "Row 2 .* single value"),
        ([0, None] + [0] * 62, "Row 2: value 2 is missing"),
        ([-0.42] * 64, "Row 2: value 1 is -0.42. Pixels run from 0 to 255"),
        ([1e308] * 64, "0 to 255"),
    ],
)
def test_a_bad_row_is_named(reader, bad, message):
    with pytest.raises(Invalid, match=message):
        reader.model.predict([[0] * 64, bad])


def test_misclassified_images_are_real_mistakes(reader):
    mistakes, figures = reader.report.insight["misclassified"], reader.report.test
    assert len(mistakes) == round(figures["rows"] * (1 - figures["accuracy"])) > 0
    images = [list(base64.b64decode(mistake["pixels"])) for mistake in mistakes]
    assert reader.model.predict(images).predictions == [item["predicted"] for item in mistakes]
    assert all(item["label"] != item["predicted"] for item in mistakes)


def test_arrays_of_any_scale_train_and_wild_rows_stay_finite(lab):
    z = np.random.default_rng(0).normal(size=(500, 2))
    x = np.column_stack([1e9 + z[:, 0], 1e-6 * z[:, 1], np.full(500, 14.62)])
    trained = lab.train(lab.upload_arrays(x=x, y=1000 * z.sum(axis=1)))
    assert trained.report.test["r2"] > 0.95
    near, wild = [[1e9, 0, 14.62], [1e9, 0, 14.63]], [[1e308, -1e308, 1e308]]
    first, second, third = trained.model.predict(near + wild).predictions
    assert first == second
    assert np.isfinite(third)
