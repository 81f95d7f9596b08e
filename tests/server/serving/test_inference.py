import json
import struct
from datetime import UTC, datetime

import numpy as np
import pytest
import tritonclient.http as triton
from tritonclient.utils import InferenceServerException, np_to_triton_dtype

from tests.server.serving.customers import as_tensors, customers

ROWS = [*customers(40, seed=2), customers(1)[0] | {"region": "Mars", "joined": "1960-05-01"}]
MODES = pytest.mark.parametrize("binary", [True, False], ids=["binary", "json"])


@pytest.fixture
def client(service):
    with triton.InferenceServerClient(f"127.0.0.1:{service.port}") as client:
        yield client


def infer(client, name, arrays, binary=True, outputs=(), **options):
    inputs = [
        triton.InferInput(tensor, list(array.shape), np_to_triton_dtype(array.dtype))
        for tensor, array in arrays.items()
    ]
    for tensor, array in zip(inputs, arrays.values(), strict=True):
        tensor.set_data_from_numpy(array, binary)
    asked = [triton.InferRequestedOutput(output, binary) for output in outputs]
    return client.infer(name, inputs, outputs=asked, **options)


def test_health_and_metadata(api, client, xor_model, worth_model):
    assert client.is_server_live()
    assert client.is_server_ready()
    assert "binary_tensor_data" in client.get_server_metadata()["extensions"]
    assert client.is_model_ready(xor_model)
    assert client.is_model_ready(xor_model, xor_model)
    assert not client.is_model_ready(xor_model, "2")
    assert not client.is_model_ready("nothing")
    assert api.read("/v2/health/ready")["ready"]
    assert api.read(f"/v2/models/{xor_model}/ready") == {"name": xor_model, "ready": True}

    arrays = client.get_model_metadata(xor_model)
    assert arrays["inputs"] == [{"name": "input", "datatype": "FP32", "shape": [-1, 2]}]
    assert [tensor["name"] for tensor in arrays["outputs"]] == ["label", "probabilities"]
    table = client.get_model_metadata(worth_model, worth_model)
    types = {tensor["name"]: tensor["datatype"] for tensor in table["inputs"]}
    assert types == {"age": "FP64", "spend": "FP64", "region": "BYTES", "joined": "FP64"}
    assert table["outputs"] == [{"name": "value", "datatype": "FP64", "shape": [-1]}]


@MODES
@pytest.mark.parametrize("compression", [None, "gzip", "deflate"])
def test_mnist_answers_as_it_does_under_v1(api, client, mnist_model, digits, binary, compression):
    images, _ = digits
    expected = api.predict(mnist_model, images.tolist())
    for pixels in (images.reshape(-1, 784).astype(np.float32), images):
        result = infer(
            client,
            mnist_model,
            {"input": pixels},
            binary,
            ["probabilities", "label"],
            request_id="42",
            request_compression_algorithm=compression,
            response_compression_algorithm=compression,
        )
        assert result.as_numpy("label").tolist() == expected["predictions"]
        assert (result.as_numpy("probabilities") == np.float32(expected["probabilities"])).all()
        assert ("data" in result.get_output("label")) != binary
        assert result.get_response()["id"] == "42"


@MODES
def test_tables_answer_as_they_do_under_v1(api, client, plan_model, worth_model, binary):
    expected = api.predict(plan_model, ROWS)
    result = infer(client, plan_model, as_tensors(ROWS), binary, ["label", "probabilities"])
    labels = [label.decode() if binary else label for label in result.as_numpy("label")]
    assert labels == expected["predictions"]
    assert (result.as_numpy("probabilities") == np.float32(expected["probabilities"])).all()
    assert "Mars" in result.get_response()["parameters"]["warnings"]

    upright = {name: values[:, None] for name, values in as_tensors(ROWS).items()}
    values = infer(client, worth_model, upright, binary).as_numpy("value")
    assert values.tolist() == api.predict(worth_model, ROWS)["predictions"]


def test_a_column_may_come_as_text_or_as_integers(api, client, worth_model):
    row = {"age": 30, "spend": 12.5, "region": "South", "joined": "2001-02-03"}
    expected = api.predict(worth_model, [row])["predictions"]
    tensors = {name: np.array([str(value)], object) for name, value in row.items()}
    assert infer(client, worth_model, tensors).as_numpy("value").tolist() == expected
    tensors["joined"] = np.array([datetime(2001, 2, 3, tzinfo=UTC).timestamp()], np.int64)
    assert infer(client, worth_model, tensors, False).as_numpy("value").tolist() == expected


def test_an_alias_names_its_model_as_the_version(api, client, xor_model):
    api.put("/v1/aliases/served-xor", json={"model_id": xor_model}).raise_for_status()
    result = infer(client, "served-xor", {"input": np.float32([[0, 1], [1, 1]])})
    assert result.as_numpy("label").tolist() == [1, 0]
    reply = result.get_response()
    assert (reply["model_name"], reply["model_version"]) == ("served-xor", xor_model)
    with pytest.raises(InferenceServerException, match=xor_model):
        infer(client, "served-xor", {"input": np.float32([[0, 1]])}, model_version="1")


GOOD = {"name": "input", "shape": [1, 2], "datatype": "FP32", "data": [0, 1]}


def binary_input(size, **fields):
    return GOOD | {"data": None, "parameters": {"binary_data_size": size}} | fields


@pytest.mark.parametrize(
    ("fields", "tail", "cause"),
    [
        ({"inputs": []}, b"", "one tensor"),
        ({"inputs": [[0, 1]]}, b"", "list of tensors"),
        ({"inputs": [GOOD, GOOD]}, b"", "twice"),
        ({"inputs": [GOOD | {"shape": [2]}]}, b"", "[rows, 2]"),
        ({"inputs": [GOOD | {"shape": [-1, 2]}]}, b"", "shape"),
        ({"inputs": [GOOD | {"shape": [0, 2], "data": []}]}, b"", "no rows"),
        ({"inputs": [GOOD | {"shape": [2, 2]}]}, b"", "2 values"),
        ({"inputs": [GOOD | {"shape": [10**12, 2]}]}, b"", "max_request_rows"),
        ({"inputs": [GOOD | {"datatype": "FP8"}]}, b"", "datatype"),
        ({"inputs": [GOOD | {"data": None}]}, b"", "`data`"),
        ({"inputs": [GOOD | {"data": [0, "one"]}]}, b"", "other than numbers"),
        ({"inputs": [GOOD | {"data": [0, None]}]}, b"", "missing"),
        ({"inputs": [GOOD], "outputs": [{"name": "value"}]}, b"", "'label'"),
        ({"inputs": [GOOD]}, b"extra", "5 follow"),
        ({"inputs": [binary_input(8)]}, bytes(4), "4 follow"),
        ({"inputs": [binary_input(6)]}, bytes(6), "take 8"),
        ({"inputs": [binary_input(8)]}, struct.pack("<2f", 0, np.inf), "finite"),
        ({"inputs": [binary_input(5, datatype="BYTES")]}, b"\x09\0\0\0a", "ends before"),
        ({"inputs": [binary_input(5, datatype="BYTES")]}, b"\x01\0\0\0\xff", "UTF-8"),
    ],
)
def test_a_bad_request_is_refused_with_its_cause(api, xor_model, fields, tail, cause):
    head = json.dumps(fields).encode()
    headers = {"Inference-Header-Content-Length": str(len(head))}
    reply = api.post(f"/v2/models/{xor_model}/infer", content=head + tail, headers=headers)
    assert reply.is_client_error
    assert list(reply.json()) == ["error"]
    assert cause in reply.json()["error"]


def test_a_value_nested_a_thousand_deep_is_refused(api, worth_model):
    inputs = [
        {"name": name, "shape": [1], "datatype": "BYTES", "data": [{"a": "?"}]} for name in ROWS[0]
    ]
    body = json.dumps({"inputs": inputs}).replace('"?"', "[" * 1000 + "]" * 1000)
    assert api.post(f"/v2/models/{worth_model}/infer", content=body).status_code == 422


def test_a_table_needs_every_column_at_one_length(client, worth_model):
    tensors = as_tensors(ROWS)
    with pytest.raises(InferenceServerException, match="one value a row"):
        infer(client, worth_model, tensors | {"spend": np.zeros(3)})
    del tensors["age"]
    with pytest.raises(InferenceServerException, match="no column 'age'"):
        infer(client, worth_model, tensors)


def test_a_fault_inside_a_tensor_is_found_at_its_place_in_the_body(api, xor_model):
    body = json.dumps({"inputs": [GOOD]}).encode().replace(b"[0, 1]", b'\n\n[0, "\xff"]')
    reply = api.post(f"/v2/models/{xor_model}/infer", content=body)
    assert reply.status_code == 400
    assert "line 3" in reply.json()["error"]
