import gzip
import secrets
from urllib.parse import quote

import pytest

ROWS = "size,colour,sold\n" + "".join(
    f"{n % 23},{'red' if n % 3 else 'blue'},{'Yes' if n % 23 > 11 else 'No'}\n" for n in range(300)
)


def test_a_table_uploads_trains_and_predicts(api):
    name = secrets.token_hex(4)
    dataset = api.upload(ROWS, name=name)
    assert dataset["rows"] == 300
    types = [(column["name"], column["type"]) for column in dataset["columns"]]
    assert types == [("size", "number"), ("colour", "category"), ("sold", "category")]
    job = api.train({"dataset": name, "target": "sold"})
    assert (job["spec"]["dataset"], job["dataset_name"]) == (dataset["id"], name)
    rows = [{"colour": "red", "size": 1}, {"colour": "blue", "size": 22}]
    assert api.predict(job["model_id"], rows)["predictions"] == ["No", "Yes"]


def test_raw_multipart_and_compressed_uploads_are_the_same_dataset(api):
    params = {"name": secrets.token_hex(4)}
    raw = api.upload(ROWS, **params)
    form = api.post("/v1/datasets", params=params, files={"file": ("rows.csv", ROWS)})
    headers = {"Content-Encoding": "gzip"}
    packed = api.post(
        "/v1/datasets", params=params, content=gzip.compress(ROWS.encode()), headers=headers
    )
    assert raw == form.json() == packed.json()


def test_names_that_are_taken_are_refused(api):
    name = api.upload(ROWS, name=secrets.token_hex(4))["name"]
    for taken in (name, "mnist"):
        reply = api.post("/v1/datasets", params={"name": taken}, content=ROWS + "1,red,No\n")
        assert reply.status_code == 409


def test_deleting_one_name_keeps_the_content_of_another(api):
    first, second = (api.upload(ROWS, name=secrets.token_hex(4)) for _ in range(2))
    assert api.delete(f"/v1/datasets/{first['id']}").status_code == 204
    assert api.get(f"/v1/datasets/{first['id']}").status_code == 404
    assert api.train({"dataset": second["id"], "target": "sold"})["model_id"]


def test_a_dataset_in_use_cannot_be_deleted(api):
    dataset = api.upload(ROWS, name=secrets.token_hex(4))
    training = {"epochs": 10**6, "early_stopping": None}
    job = api.submit({"dataset": dataset["id"], "target": "sold", "training": training})
    reply = api.delete(f"/v1/datasets/{dataset['id']}")
    api.post(f"/v1/jobs/{job['id']}/cancel").raise_for_status()
    assert reply.status_code == 409
    assert job["id"] in reply.json()["detail"]
    assert api.delete(f"/v1/datasets/{dataset['id']}").status_code == 204


def test_bad_uploads_name_their_cause(api):
    ragged = api.post("/v1/datasets", content=ROWS + "1,red,No,extra\n")
    assert ragged.status_code == 422
    assert "302" in ragged.json()["detail"]
    assert api.post("/v1/datasets", files={"data": ROWS}).json()["field"] == "file"
    assert api.post("/v1/datasets?date_order=x", content=ROWS).json()["field"] == "date_order"


@pytest.mark.parametrize("name", ["a/b", "..", ".", "/"])
def test_a_name_that_no_url_can_hold_is_refused(api, name):
    reply = api.post("/v1/datasets", params={"name": name}, content=ROWS)
    assert (reply.status_code, reply.json()["field"]) == (422, "name")


@pytest.mark.parametrize("name", ["a b?c#d%2F", "...", "ünï\\", " x "])
def test_other_names_work_in_their_url(api, name):
    dataset = api.upload(ROWS, name=name)
    assert api.read(f"/v1/datasets/{quote(name, safe='')}") == dataset


def test_a_name_holds_the_same_cells_in_any_file_but_no_others(api):
    params = {"name": secrets.token_hex(4)}
    first = api.upload("v,y\n1.10,a\n2.25,b\n", **params)
    assert api.upload("v;y\r\n1.10;a\r\n2.25;b\r\n", **params) == first
    assert (
        api.post("/v1/datasets", params=params, content="v,y\n1.1,a\n2.25,b\n").status_code == 409
    )
    assert api.upload("v,y\n1.10,a\n2.25,b\n")["id"] != api.upload("v,y\n1.1,a\n2.25,b\n")["id"]


def test_a_dataset_in_use_is_not_read_again(api):
    dataset = api.upload(ROWS, name=secrets.token_hex(4))
    training = {"epochs": 10**6, "early_stopping": None}
    job = api.submit({"dataset": dataset["id"], "target": "sold", "training": training})
    reply = api.post(f"/v1/datasets/{dataset['id']}/reread?types=size:category")
    api.post(f"/v1/jobs/{job['id']}/cancel").raise_for_status()
    assert reply.status_code == 409
    assert api.read(f"/v1/datasets/{dataset['id']}") == dataset


def test_what_the_rows_would_fail_on_is_refused_at_submission(api):
    spec = {"dataset": api.upload(ROWS)["id"], "target": "sold", "training": {"epochs": 1}}
    parent = api.train(spec)["model_id"]
    new_class = api.upload(ROWS.replace("No", "Maybe"))["id"]
    words = api.upload(ROWS.replace("\n3,", "\nthree,"))["id"]
    for fields, field, cause in (
        ({"class_weights": {"Yess": 2}}, "class_weights", "'Yess'"),
        ({"dataset": "mnist", "target": None, "class_weights": {"10": 2}}, "class_weights", "'10'"),
        ({"dataset": new_class, "init_from": parent}, "init_from", "'Maybe'"),
        ({"validation_dataset": new_class}, "validation_dataset", "'Maybe'"),
        ({"test_dataset": words}, "test_dataset", "'three'"),
    ):
        job = api.post("/v1/jobs", json=spec | fields)
        sweep = api.post("/v1/sweeps", json={"base": spec | fields})
        for reply, prefix in (job, ""), (sweep, "base."):
            assert (reply.status_code, reply.json()["field"]) == (422, prefix + field)
            assert cause in reply.json()["detail"]


def test_a_job_holds_the_held_out_dataset_that_its_parent_passes_on(api):
    dataset, held = (api.upload(ROWS, name=secrets.token_hex(4))["id"] for _ in range(2))
    parent = api.train({"dataset": dataset, "target": "sold", "validation_dataset": held})
    spec = {"dataset": dataset, "init_from": parent["model_id"], "training": {"epochs": 10**6}}
    job = api.submit(spec)
    reply = api.delete(f"/v1/datasets/{held}")
    api.post(f"/v1/jobs/{job['id']}/cancel").raise_for_status()
    assert reply.status_code == 409
    api.delete(f"/v1/datasets/{held}").raise_for_status()
    assert api.post("/v1/jobs", json=spec).json()["field"] == "validation_dataset"


def test_json_rows_may_start_with_a_byte_order_mark(api):
    model = api.train({"dataset": "xor"})["model_id"]
    body = '{"inputs": [[0, 1]]}'.encode("utf-8-sig")
    assert api.post(f"/v1/models/{model}/predict", content=body).json()["predictions"] == [1]
