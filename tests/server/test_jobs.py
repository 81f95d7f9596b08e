import gzip
import json
import secrets
from datetime import UTC, datetime

import pytest

XOR_ROWS = [[0, 0], [0, 1], [1, 0], [1, 1]]
BLOBS = {"dataset": "xor-blobs", "training": {"epochs": 12, "early_stopping": None}}


def test_a_posted_job_trains_and_its_model_predicts(api):
    reply = api.post("/v1/jobs", json={"dataset": "xor"})
    assert reply.status_code == 202
    job = api.read(reply.headers["Location"], wait=60)
    assert (job["status"], job["attempts"], job["error"]) == ("succeeded", 1, None)
    assert job["progress"]["epoch"] == job["progress"]["epochs"]
    times = [
        datetime.fromisoformat(job[f"{name}_at"]) for name in ("created", "started", "finished")
    ]
    assert times == sorted(times)
    assert abs((datetime.now(UTC) - times[0]).total_seconds()) < 300
    answer = api.predict(job["model_id"], XOR_ROWS)
    assert (answer["predictions"], answer["classes"]) == ([0, 1, 1, 0], [0, 1])
    assert [sum(row) for row in answer["probabilities"]] == pytest.approx([1] * 4, abs=1e-6)


def test_posting_a_stored_spec_repeats_the_run(api):
    first = api.train(BLOBS | {"seed": 5, "model": {"dropout": 0.1}})
    second = api.train(first["spec"])
    assert second["spec"] == first["spec"]
    assert api.model(second)["weights_sha256"] == api.model(first)["weights_sha256"]


def test_the_best_epoch_is_served_with_its_own_metrics(api):
    job = api.train(BLOBS)
    epochs = api.items(f"/v1/jobs/{job['id']}/metrics")
    assert [row["epoch"] for row in epochs] == list(range(1, 13))
    metric = job["spec"]["metric"]
    sign = 1 if metric == "accuracy" else -1
    best = max(epochs, key=lambda row: (sign * row["val_score"], row["epoch"]))
    model = api.model(job)
    assert model["epoch"] == best["epoch"]
    assert model["metrics"]["validation"][metric] == pytest.approx(best["val_score"], rel=1e-4)
    assert model["metrics"]["test"]["accuracy"] > 0.9
    assert api.items(f"/v1/jobs/{job['id']}/checkpoints") == []


def test_metrics_are_paged_and_thinned(api):
    path = f"/v1/jobs/{api.train(BLOBS)['id']}/metrics"
    page = api.read(path, limit=5, cursor=api.read(path, limit=5)["next"])
    assert [row["epoch"] for row in page["items"]] == [6, 7, 8, 9, 10]
    assert [row["epoch"] for row in api.items(path, every=5)] == [1, 6, 11, 12]


def test_init_from_continues_a_model(api):
    parent = api.train(BLOBS)
    ruin = {"epochs": 1, "optimizer": "sgd", "learning_rate": 1e-12}
    child = api.train({"dataset": "xor-blobs", "init_from": parent["model_id"], "training": ruin})
    assert child["score"] == pytest.approx(parent["score"])
    conflict = {"dataset": "xor-blobs", "init_from": parent["model_id"], "model": {"hidden": [3]}}
    assert api.post("/v1/jobs", json=conflict).json()["field"] == "model.hidden"


def test_a_diverged_job_names_the_epoch_and_a_remedy(api):
    model = {"output": "linear", "loss": "squared_error"}
    rows = "x,y\n" + "".join(f"{n % 17},{n * 0.37}\n" for n in range(200))
    spec = {"dataset": api.upload(rows)["id"], "target": "y", "model": model}
    training = {"optimizer": "sgd", "learning_rate": 1000, "schedule": "constant"}
    job = api.finish(api.submit(spec | {"training": training}))
    assert job["status"] == "failed"
    assert "epoch" in job["error"]
    assert "learning_rate" in job["error"]


@pytest.mark.parametrize(
    ("body", "field"),
    [
        ("{}", "dataset"),
        ('{"dataset": "iris"}', "dataset"),
        ('{"dataset": "xor", "epochs": 3}', "epochs"),
        ('{"dataset": "xor", "model": {"Hidden": [3]}}', "model.Hidden"),
        ('{"dataset": "xor", "model": {"hidden": [4, 0]}}', "model.hidden.1"),
        ('{"dataset": "xor", "training": {"batch_size": 0}}', "training.batch_size"),
        ('{"dataset": "xor", "training": {"learning_rate": NaN}}', "training.learning_rate"),
        ('{"dataset": "xor", "training": {"epochs": true}}', "training.epochs"),
        (
            '{"dataset": "xor", "training": {"early_stopping": {"patience": 0}}}',
            "training.early_stopping.patience",
        ),
        ('{"dataset": "xor", "samples_per_class": 1' + "0" * 30 + "}", "samples_per_class"),
        ('{"dataset": "xor", "init_from": "nothing"}', "init_from"),
        ('{"dataset": "xor", "name": "a\\u0000"}', "name"),
    ],
)
def test_a_bad_field_is_named(api, body, field):
    reply = api.post("/v1/jobs", content=body)
    assert (reply.status_code, reply.headers["Content-Type"]) == (422, "application/problem+json")
    assert reply.json()["field"] == field
    assert reply.json()["detail"].startswith(field)


@pytest.mark.parametrize("body", [b"", b"{", b"\xff", b'{"dataset": "\\ud800"}'])
def test_a_body_that_is_not_json_is_a_400(api, body):
    reply = api.post("/v1/jobs", content=body)
    assert reply.status_code == 400
    assert "JSON" in reply.json()["detail"]


def test_a_body_may_be_compressed_and_chunked(api):
    packed = gzip.compress(b'{"dataset":') + gzip.compress(b'"xor"}')
    headers = {"Content-Encoding": "gzip"}
    pieces = iter([packed[:9], packed[9:]])
    assert api.post("/v1/jobs", content=pieces, headers=headers).status_code == 202
    assert api.post("/v1/jobs", content=packed[:-4], headers=headers).status_code == 400


def test_lists_are_filtered_paged_and_newest_first(api):
    tag = secrets.token_hex(4)
    ids = [api.train({"dataset": "xor", "tags": [tag], "name": f"{tag}-{n}"})["id"] for n in "abc"]
    first = api.read("/v1/jobs", tag=tag, limit=2)
    rest = api.read("/v1/jobs", tag=tag, limit=2, cursor=first["next"])
    assert [job["id"] for job in first["items"] + rest["items"]] == ids[::-1]
    assert rest["next"] is None
    assert [job["id"] for job in api.items("/v1/jobs", name=f"{tag}-b")] == ids[1:2]
    assert len(api.items("/v1/jobs", tag=tag, status="succeeded", dataset="xor")) == 3
    assert api.items("/v1/jobs", tag=tag, status="failed") == []
    assert api.get("/v1/jobs?limit=1001").json()["field"] == "limit"

    assert api.items("/v1/jobs", tag=tag, trials=True) == []
    models = api.items("/v1/models", tag=tag, dataset="xor", trials=False, final=True)
    assert [model["job_id"] for model in models] == ids[::-1]
    (model,) = api.items("/v1/models", tag=tag, search=f"XO {tag}-b", final=True)
    assert (model["job_name"], model["job_status"]) == (f"{tag}-b", "succeeded")
    assert api.post(f"/v1/jobs/{ids[1]}/keep").json() == model
    api.delete(f"/v1/models/{model['id']}").raise_for_status()
    assert api.post(f"/v1/jobs/{ids[1]}/keep").status_code == 409


def test_deleting_a_job_deletes_its_models(api):
    job = api.train({"dataset": "xor"})
    api.predict(job["model_id"], XOR_ROWS)
    assert api.delete(f"/v1/jobs/{job['id']}").status_code == 204
    assert api.get(f"/v1/jobs/{job['id']}").status_code == 404
    reply = api.post(f"/v1/models/{job['model_id']}/predict", json={"inputs": XOR_ROWS})
    assert reply.status_code == 404


def read_events(api, job, **headers):
    with api.stream("GET", f"/v1/jobs/{job['id']}/events", headers=headers) as reply:
        assert reply.headers["Content-Type"].startswith("text/event-stream")
        blocks = reply.read().decode().strip().split("\n\n")
    events = [dict(line.split(": ", 1) for line in block.splitlines()) for block in blocks]
    return [event | {"data": json.loads(event["data"])} for event in events if "event" in event]


def test_events_give_each_epoch_once_and_end_with_the_job(api):
    job = api.submit({"dataset": "xor", "training": {"epochs": 450}})
    events = read_events(api, job)
    assert [int(e["id"]) for e in events if e["event"] == "metrics"] == list(range(1, 451))
    assert (events[-1]["event"], events[-1]["data"]["status"]) == ("job", "succeeded")
    resumed = read_events(api, job, **{"Last-Event-ID": "448"})
    assert [event.get("id") for event in resumed] == ["449", "450", "451"]
    ended = api.get(f"/v1/jobs/{job['id']}/events", headers={"Last-Event-ID": "451"})
    assert ended.status_code == 204
