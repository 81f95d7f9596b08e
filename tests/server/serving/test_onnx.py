"""The exporter restates encoding and inference. These tests hold the two together."""

import io
import json
from typing import get_args

import numpy as np
import onnx
import onnxruntime
import pytest

from epochal.data.arrays.encoding import ArrayEncoding
from epochal.data.tables.encoding.features import Feature
from epochal.data.tables.encoding.scorers import Scorer
from epochal.engine import ACTIVATIONS
from epochal.model.decoding import Decoding
from epochal.model.trained import Model
from tests.server.serving.customers import as_csv, as_tensors, customers

ROW = {"age": 40, "spend": 20.5, "region": "North", "joined": "2003-04-05"}
ODD_CELLS = {
    "age": [None, 0, 18, 79, 1e6, -1e300],
    "spend": [None, 0, -3, 1e300],
    "region": [None, "Mars", "SOUTH", "zürich", "?", "N/A"],
    "joined": [None, "1931-07-08", "1969-12-31", "2090-01-01"],
}
ROWS = customers(100, seed=3) + [
    ROW | {name: cell} for name, cells in ODD_CELLS.items() for cell in cells
]


def train(api, dataset, model=(), **spec):
    spec |= {"model": {"hidden": [24, 9], "ensemble": 1, **dict(model)}, "training": {"epochs": 3}}
    return api.train({"dataset": dataset, **spec})["model_id"]


def check_agreement(api, model_id, tensors, rows):
    content = api.get(f"/v1/models/{model_id}/export?format=onnx").raise_for_status().content
    onnx.checker.check_model(onnx.load_from_string(content), full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(content, options, providers=["CPUExecutionProvider"])
    metadata = api.read(f"/v2/models/{model_id}")
    for side, declared in (("inputs", session.get_inputs()), ("outputs", session.get_outputs())):
        assert [item.name for item in declared] == [item["name"] for item in metadata[side]]

    expected, outputs = api.predict(model_id, rows), session.run(None, tensors)
    if "classes" in expected:
        assert np.ptp(expected["probabilities"], axis=0).max() > 0.01
        np.testing.assert_allclose(outputs[1], expected["probabilities"], rtol=0, atol=1e-5)
        assert outputs[0].tolist() == expected["predictions"]
        classes = session.get_modelmeta().custom_metadata_map["classes"]
        assert json.loads(classes) == expected["classes"]
    else:
        margin = 1e-5 * np.std(expected["predictions"])
        np.testing.assert_allclose(outputs[0], expected["predictions"], rtol=0, atol=margin)


def test_the_exporter_knows_every_field_of_an_encoding():
    """If this fails, teach `to_onnx` the change first."""
    kinds = [ArrayEncoding, *get_args(Feature), *get_args(Scorer), *get_args(Decoding)]
    assert {kind.__name__: " ".join(kind.__struct_fields__) for kind in kinds} == {
        "ArrayEncoding": "shape pixels centre factor digits reach resize ground",
        "Number": "column centre scale knots gain missing period origin score",
        "Category": "column values slots gain common",
        "Words": "column width weights alphabet terms rarities",
        "Codes": "column width weights values",
        "Classes": "labels floor power weights thinning positive threshold",
        "Quantity": "centre scale ceiling",
    }


def test_the_table_exercises_every_kind_of_feature(api, plan_model):
    model = Model.from_bytes(api.get(f"/v1/models/{plan_model}/export").content)
    for field in ("knots", "missing", "period", "origin", "slots"):
        assert any(getattr(feature, field, None) for feature in model.encoding.features), field


@pytest.mark.parametrize("activation", ACTIVATIONS)
@pytest.mark.parametrize(("target", "other"), [("plan", "worth"), ("worth", "plan")])
def test_each_activation_and_task(api, table, activation, target, other):
    model_id = train(api, table, {"activation": activation}, target=target, ignore=[other])
    check_agreement(api, model_id, as_tensors(ROWS), ROWS)


@pytest.mark.parametrize(
    "model",
    [
        {"ensemble": 3},
        {"ensemble": 2, "output": "sigmoid"},
        {"hidden": []},
    ],
    ids=str,
)
def test_ensembles_and_other_outputs(api, table, model):
    model_id = train(api, table, model, target="plan", ignore=["worth"])
    check_agreement(api, model_id, as_tensors(ROWS), ROWS)


def test_smoothed_labels_and_class_weights(api, table):
    fields = {"class_weights": "balanced", "training": {"epochs": 3, "label_smoothing": 0.2}}
    job = api.train({"dataset": table, "target": "plan", "ignore": ["worth"], **fields})
    check_agreement(api, job["model_id"], as_tensors(ROWS), ROWS)


def test_sampled_classes(api):
    x = np.random.default_rng(0).normal(size=300)
    rows = [{"x": value, "y": value > 1} for value in x.tolist()]
    model_id = train(
        api, api.upload(as_csv(rows))["id"], target="y", samples_per_class=20, validation=0
    )
    assert Model.from_bytes(api.get(f"/v1/models/{model_id}/export").content).decoding.thinning
    check_agreement(api, model_id, {"x": x}, rows)


def test_a_long_tail_and_labels_that_are_not_the_likeliest(api):
    random = np.random.default_rng(0)
    x = random.normal(size=300)
    for y, fields in (np.exp(1.5 * x), {}), (x > 1, {"class_weights": {"true": 1e4}}):
        rows = [{"x": a, "y": b} for a, b in zip(x.tolist(), y.tolist(), strict=True)]
        model_id = train(api, api.upload(as_csv(rows))["id"], target="y", **fields)
        decoding = Model.from_bytes(api.get(f"/v1/models/{model_id}/export").content).decoding
        assert decoding.logarithmic or decoding.weights
        check_agreement(api, model_id, {"x": x}, rows)


def test_a_threshold(api):
    x = np.random.default_rng(0).normal(size=300)
    rows = [{"x": value, "y": "high" if value > 0.5 else "low"} for value in x.tolist()]
    fields = {"dataset": api.upload(as_csv(rows))["id"], "target": "y", "positive_class": "low"}
    model_id = train(api, **fields, threshold={"precision": 1})
    assert api.read(f"/v1/models/{model_id}")["metrics"]["validation"]["decision"]["precision"] == 1
    check_agreement(api, model_id, {"x": x}, rows)
    assert api.post("/v1/jobs", json=fields | {"positive_class": "middling"}).status_code == 422
    long = api.upload(as_csv([row | {"y": row["y"] * 99} for row in rows]))["id"]
    assert api.post("/v1/jobs", json=fields | {"dataset": long}).status_code == 422


def test_an_ensemble_for_regression(api, worth_model):
    check_agreement(api, worth_model, as_tensors(ROWS), ROWS)


def test_columns_named_as_outputs_and_times_of_day(api):
    random = np.random.default_rng(0)
    moments = np.datetime64("2024-03-01T00:00:00") + random.integers(0, 10**7, 300)
    tensors = {
        "label_input": random.choice(["1", "2", "x"], 300).astype(object),
        "t0": moments.astype(np.float64),
    }
    rows = [
        {"label": label, "t0": str(moment), "y": int(label == "x") + 2 * (moment.item().hour > 11)}
        for label, moment in zip(tensors["label_input"], moments, strict=True)
    ]
    dataset = api.upload(as_csv(rows), types="label:category")["id"]
    model_id = train(api, dataset, target="y", task="classification")
    check_agreement(api, model_id, tensors, rows)


def test_standardised_arrays(api):
    random, file = np.random.default_rng(0), io.BytesIO()
    inputs = np.float32(random.normal([0, 5000, 7], [1, 10, 0], (200, 3)))
    np.savez(file, x=inputs, y=inputs[:, 0] * 3.5)
    model_id = train(api, api.upload(file.getvalue())["id"])
    inputs[:2] = [[1e30, 0, 8], [-1e30, 5000, 7]]
    check_agreement(api, model_id, {"input": inputs}, inputs.tolist())


@pytest.mark.parametrize("shape", [(13, 10), (9, 12, 3)], ids=["grey", "colour"])
def test_convolutions(api, shape):
    random, file = np.random.default_rng(0), io.BytesIO()
    pixels = random.integers(256, size=(60, *shape), dtype=np.uint8)
    np.savez(file, x=pixels, y=np.arange(60) % 3)
    stages = [
        {"filters": 10, "kernel": 4},
        {"filters": 16, "pool": 1, "norm": False},
        {"filters": 9, "kernel": 1, "pool": 1},
        {"filters": 20, "kernel": 5, "pool": 3},
    ]
    model = {"convolutions": stages, "ensemble": 2}
    model_id = train(api, api.upload(file.getvalue())["id"], model, validation=0)
    rows = np.float32(pixels.reshape(60, -1))
    check_agreement(api, model_id, {"input": rows}, rows.tolist())
    tensor = {"name": "input", "datatype": "FP32", "shape": rows.shape, "data": rows.tolist()}
    reply = api.post(f"/v2/models/{model_id}/infer", json={"inputs": [tensor]}).json()
    assert reply["outputs"][0]["data"] == api.predict(model_id, rows.tolist())["predictions"]


def test_pixels_up_to_255_or_up_to_1(api, mnist_model, digits):
    pixels = np.float32(digits[0].reshape(-1, 784))
    pixels[:5] /= 255
    pixels[5] = 0
    check_agreement(api, mnist_model, {"input": pixels}, pixels.tolist())
