import gzip
import io
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps

from epochal.server.serving.json_rows import LARGE_BODY_BYTES
from tests.server.serving.customers import as_csv, customers, from_csv

CSV = {"Content-Type": "text/csv"}
ROWS = customers(30, seed=1)


def post(api, model, content, headers=None, **params):
    return api.post(f"/v1/models/{model}/predict", content=content, headers=headers, params=params)


def test_a_row_gets_one_answer_alone_in_a_batch_as_json_and_as_csv(api, plan_model):
    batch = api.predict(plan_model, ROWS)
    assert batch["classes"] == ["=stay", "leave", "pause"]
    alone = [api.predict(plan_model, [row])["probabilities"][0] for row in ROWS]
    assert alone == batch["probabilities"]
    assert api.predict(plan_model, [list(row.values()) for row in ROWS]) == batch
    assert post(api, plan_model, as_csv(ROWS), CSV).json() == batch

    reply = post(api, plan_model, as_csv(ROWS), CSV | {"Accept": "text/csv"}, verbatim=True)
    written = from_csv(reply.content)
    assert [row.pop("prediction") for row in written] == batch["predictions"]
    assert list(written[0]) == [f"probability_{label}" for label in batch["classes"]]
    read = np.array([list(row.values()) for row in written], np.float32)
    assert (read == np.array(batch["probabilities"], np.float32)).all()


def test_a_regression_has_no_classes(api, worth_model):
    reply = api.predict(worth_model, ROWS)
    assert set(reply) == {"model_id", "predictions", "warnings"}
    written = from_csv(post(api, worth_model, as_csv(ROWS), CSV | {"Accept": "text/csv"}).content)
    assert [float(row["prediction"]) for row in written] == reply["predictions"]


def test_a_csv_reply_runs_no_formula_and_keeps_the_warnings(api, plan_model):
    body = json.dumps({"inputs": [*ROWS, ROWS[0] | {"region": "Łódź\r\n"}]})
    reply = post(api, plan_model, body, {"Accept": "text/csv, application/json;q=0.5"})
    labels = {row["prediction"] for row in from_csv(reply.content)}
    assert "'=stay" in labels
    assert "=stay" not in labels
    assert reply.headers["Epochal-Model-Id"] == plan_model
    (warning,) = json.loads(reply.headers["Epochal-Warnings"])
    assert "Row 31" in warning
    assert "Łódź" in warning


def test_python_clients_may_write_nan_for_a_missing_value(api, plan_model):
    body = json.dumps({"inputs": [ROWS[0] | {"age": float("nan")}]})
    assert post(api, plan_model, body).json() == api.predict(plan_model, [ROWS[0] | {"age": None}])


def test_pixels_may_be_flat_nested_compressed_or_csv(api, mnist_model, digits):
    images, labels = digits
    flat = images.reshape(len(images), -1).tolist()
    expected = api.predict(mnist_model, flat)
    assert np.mean(np.equal(expected["predictions"], labels)) >= 0.85
    assert api.predict(mnist_model, images.astype(float).tolist()) == expected
    assert api.predict(mnist_model, images[..., None].tolist()) == expected
    assert api.predict(mnist_model, [images[0].tolist(), *flat[1:]]) == expected
    packed = gzip.compress(json.dumps({"inputs": flat}).encode())
    assert post(api, mnist_model, packed, {"Content-Encoding": "gzip"}).json() == expected
    text = "\n".join(",".join(map(str, row)) for row in flat)
    assert post(api, mnist_model, text, CSV).json() == expected


def test_a_large_body_is_read_as_a_small_one_is(api, mnist_model, digits):
    rows = digits[0].reshape(-1, 784).tolist()
    expected = api.predict(mnist_model, rows)["probabilities"]

    def post_large(inputs):
        return post(api, mnist_model, json.dumps({"inputs": inputs}) + " " * LARGE_BODY_BYTES)

    assert post_large(rows * 15).json()["probabilities"] == expected * 15
    assert "Row 301 " in post_large([*rows * 15, rows[0][1:]]).json()["detail"]
    assert "no rows" in post_large([]).json()["detail"]


@pytest.mark.parametrize("kind", ["png", "jpeg"])
def test_a_photo_of_a_digit_is_read(api, mnist_model, digits, kind):
    images, labels = digits
    page, file = Image.new("L", (900, 700), 255), io.BytesIO()
    page.paste(ImageOps.invert(Image.fromarray(images[0]).resize((300, 300))), (520, 60))
    page.save(file, kind)
    headers = {"Content-Type": f"image/{kind}"}
    reply = post(api, mnist_model, file.getvalue(), headers).json()
    assert reply["predictions"] == labels[:1]
    as_it_is = post(api, mnist_model, file.getvalue(), headers, digit=False).json()
    assert as_it_is["probabilities"] != reply["probabilities"]
    assert post(api, mnist_model, file.getvalue()[:200], headers).status_code == 422


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        ("", 400, "not valid JSON"),
        ("0,1\n1,1", 400, "text/csv"),
        ("[[0, 1]]", 422, "inputs"),
        ('{"rows": [[0, 1]]}', 422, "inputs"),
        ('{"inputs": [[0, 1]], "top": 3}', 422, "top"),
        ('{"inputs": []}', 422, "no rows"),
        ('{"inputs": [0, 1]}', 422, "Row 1"),
        ('{"inputs": [[0, 1, 1], [0]]}', 422, "Row 1"),
        ('{"inputs": [[0, 1], [0, [1, 1]]]}', 422, "Row 2"),
        ('{"inputs": [[0, 1], [0, null]]}', 422, "Row 2"),
        ('{"inputs": [[0, NaN]]}', 422, "missing"),
        ('{"inputs": [[0, 1e999]]}', 422, "finite"),
        ('{"inputs": [[0, "one"]]}', 422, "Row 1"),
        pytest.param('{"inputs": ' + "[" * 5000 + "]" * 5000 + "}", 422, "max_nesting", id="deep"),
        pytest.param(
            json.dumps({"inputs": [[0, 1]] * 100_001}), 413, "max_request_rows", id="many"
        ),
    ],
)
def test_a_bad_body_is_refused_with_its_cause(api, xor_model, body, status, cause):
    reply = post(api, xor_model, body)
    assert reply.status_code == status
    assert cause in reply.json()["detail"]


def test_a_table_model_refuses_what_is_no_row(api, plan_model):
    assert post(api, plan_model, b"\x89PNG", {"Content-Type": "image/png"}).status_code == 415
    assert "'spend'" in post(api, plan_model, '{"inputs": [{"age": 3}]}').json()["detail"]
    deep = json.dumps({"inputs": [ROWS[0] | {"age": "?"}]}).replace('"?"', "[" * 1000 + "]" * 1000)
    assert post(api, plan_model, deep).status_code == 422


CELLS = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters(codec=None)),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.text(), inner, max_size=2),
    max_leaves=4,
)


@given(st.lists(CELLS, min_size=2, max_size=2), st.sampled_from(list(ROWS[0])))
def test_no_cell_is_a_fault_of_the_server(api, xor_model, plan_model, cells, column):
    for model, row in ((xor_model, cells), (plan_model, ROWS[0] | {column: cells[0]})):
        reply = post(api, model, json.dumps({"inputs": [row]}))
        assert reply.status_code in (200, 400, 422), reply.text
        assert reply.is_error or np.sum(reply.json()["probabilities"]) == pytest.approx(1)


@pytest.mark.parametrize("padding", [0, LARGE_BODY_BYTES], ids=["small", "large"])
def test_a_fault_inside_a_row_is_found_at_its_place_in_the_body(api, plan_model, padding):
    body = json.dumps({"inputs": ROWS}).encode() + b" " * padding
    assert post(api, plan_model, body).json() == api.predict(plan_model, ROWS)
    reply = post(api, plan_model, body.replace(b"}, {", b'},\n\n{"\xff": 0, ', 1))
    assert reply.status_code == 400
    assert "line 3" in reply.json()["detail"]
