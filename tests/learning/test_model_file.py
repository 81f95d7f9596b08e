"""Any damaged file gives one clear error, and never a wrong answer."""

import tracemalloc
from contextlib import suppress

import numpy as np
import pytest
import safetensors.numpy
from hypothesis import given
from hypothesis import strategies as st

from epochal.errors import Invalid
from epochal.model.file import FORMAT
from epochal.model.trained import Model, load
from tests.learning.model_files import closed, opened

DAMAGED = "not an Epochal model, or it is damaged"


def places(value):
    """Each container within `value`, with some of its keys."""
    if isinstance(value, dict | list):
        for key in list(value) if isinstance(value, dict) else range(min(len(value), 4)):
            yield value, key
            yield from places(value[key])


def test_format_1_reads_a_dash_for_no_cents_as_it_learned_it(churn):
    about, tensors = opened(churn.model)
    del about["encoding"]["target_column"]
    row = churn.model.encoding.example()
    name = next(name for name, value in row.items() if isinstance(value, float))
    for model, meant in ((closed(about, tensors), -32), (churn.model, 32)):
        answer = model.predict([row | {name: value} for value in ("32,-", meant, -meant)])
        written, same, opposite = np.asarray(answer.probabilities)[:, 0]
        assert written == same != opposite


def test_a_saved_model_predicts_alike(churn, spend, customers, tmp_path):
    for model in (churn.model, spend.model):
        (tmp_path / "model").write_bytes(model.to_bytes())
        loaded = load(tmp_path / "model")
        assert loaded.to_bytes() == model.to_bytes()
        assert loaded.weights_sha256 == model.weights_sha256
        np.testing.assert_equal(tuple(loaded.predict(customers)), tuple(model.predict(customers)))
    assert churn.model.weights_sha256 != spend.model.weights_sha256


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": FORMAT + 1}, f"format {FORMAT + 1}"),
        ({"format": FORMAT}, DAMAGED),
        ({"layers": 9}, DAMAGED),
        ({"layers": 1}, DAMAGED),
        ({"members": 1}, DAMAGED),
        ({"activation": "swoosh"}, DAMAGED),
        ({"target": {"type": "classes", "labels": [1, 2, 3]}}, DAMAGED),
        ({"target": {"type": "classes", "labels": [1, 1]}}, DAMAGED),
        ({"target": {"type": "classes", "labels": [1, 2], "power": 0}}, DAMAGED),
        ({"target": {"type": "classes", "labels": [1, 2], "floor": -0.5}}, DAMAGED),
        ({"target": {"type": "classes", "labels": [1, 2], "weights": [1]}}, DAMAGED),
        ({"target": {"type": "classes", "labels": [1, 2], "weights": [1, 0]}}, DAMAGED),
    ],
)
def test_a_newer_or_damaged_file_is_refused(churn, change, message):
    about, tensors = opened(churn.model)
    assert closed(about, tensors).weights_sha256 == churn.model.weights_sha256
    with pytest.raises(Invalid, match=message):
        closed(about | change, tensors)


def test_other_files_are_refused(churn, tmp_path):
    foreign = safetensors.numpy.save({"x": np.zeros(1)})
    for content in (b"", b"hello, world", churn.model.to_bytes()[:-9], foreign):
        (tmp_path / "model").write_bytes(content)
        with pytest.raises(Invalid, match=DAMAGED):
            load(tmp_path / "model")


@given(st.data())
def test_a_flipped_bit_is_noticed(churn, data):
    content = bytearray(churn.model.to_bytes())
    content[data.draw(st.integers(0, len(content) - 1))] ^= 1 << data.draw(st.integers(0, 7))
    with pytest.raises(Invalid, match=f"{DAMAGED}|has format"):
        Model.from_bytes(bytes(content))


@pytest.fixture(scope="module")
def plane(lab):
    return lab.train("xor")


@pytest.fixture(scope="module")
def small(lab, table):
    return lab.train(table, target="churn", model={"hidden": [2], "ensemble": 1})


@pytest.mark.parametrize(
    "value", [None, -1, 0, 10**9, 10**30, 1e308, "", "x", [], {}, [1]], ids=str
)
def test_an_edited_description_is_refused_or_still_predicts(small, plane, value):
    refusals = []
    for model in (small.model, plane.model):
        about, tensors = opened(model)
        for container, key in list(places(about)):
            container[key], usual = value, container[key]
            try:
                edited = closed(about, tensors)
            except Invalid as error:
                refusals.append(str(error))
            else:
                with suppress(Invalid):  # An edited notation may no longer read the example.
                    assert len(edited.predict([model.encoding.example()]).predictions) == 1
            container[key] = usual
    assert refusals
    assert all(DAMAGED in refusal or "has format" in refusal for refusal in refusals)


@pytest.mark.parametrize(
    "tensor",
    [
        np.zeros((400_000_000, 0), np.float32),
        np.zeros((2, 64)),
        np.full((2, 64), np.nan, np.float32),
    ],
    ids=["vast", "float64", "nan"],
)
def test_weights_are_checked_before_memory_is_taken_for_them(plane, tensor):
    about, tensors = opened(plane.model)
    tracemalloc.start()
    try:
        with pytest.raises(Invalid, match=DAMAGED):
            closed(about, tensors | {"0.0.weights": tensor})
        assert tracemalloc.get_traced_memory()[1] < 10_000_000
    finally:
        tracemalloc.stop()
