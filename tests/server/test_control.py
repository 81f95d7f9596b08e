"""Control, ordering and limits, on both stacks."""

import gzip
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import numpy as np
import pytest

from harness.servers import until
from harness.stack import open_stack

ENDLESS = {"dataset": "xor-blobs", "training": {"epochs": 10**6, "early_stopping": None}}
# One epoch of this takes many seconds.
ONE_LONG_EPOCH = {
    "dataset": "xor-blobs",
    "model": {"hidden": [1500, 1500]},
    "training": {"epochs": 100, "batch_size": 1, "learning_rate": 1e-4},
}


@pytest.fixture(scope="module")
def stack(kind):
    limits = {"max_queued_jobs": 20, "max_waiting_clients": 30}
    with open_stack(kind, checkpoint_seconds=0.05, **limits) as stack:
        stack.serve(workers=1)
        yield stack


@pytest.fixture
def api(stack):
    yield stack.api
    for status in ("queued", "paused", "running"):
        for job in stack.api.items("/v1/jobs", status=status):
            act(stack.api, job, "cancel")


def act(api, job, action):
    return api.post(f"/v1/jobs/{job['id']}/{action}")


def occupy_the_slot(api, spec=ENDLESS):
    job = api.submit(spec)
    until(lambda: api.job(job)["progress"]["fraction"])
    return api.job(job)


def test_a_cancelled_job_keeps_its_best_model(api):
    job = occupy_the_slot(api)
    until(lambda: api.job(job)["model_id"])
    assert api.job(job)["progress"]["seconds_left"] > 0
    assert api.delete(f"/v1/jobs/{job['id']}").status_code == 409
    job = act(api, job, "cancel").json()
    assert job["status"] == "cancelled"
    assert api.model(job)["metrics"]["test"] is None
    assert len(api.predict(job["model_id"], [[1, 1]])["predictions"]) == 1
    assert {act(api, job, action).status_code for action in ("cancel", "pause", "resume")} == {409}


def test_a_job_stops_inside_an_epoch(api):
    job = occupy_the_slot(api, ONE_LONG_EPOCH)
    paused = act(api, job, "pause").json()
    assert (paused["status"], paused["progress"]["epoch"]) == ("paused", 0)
    assert api.train({"dataset": "xor"})["attempts"] == 1
    assert act(api, job, "resume").status_code == 200
    until(lambda: api.job(job)["progress"]["fraction"] > paused["progress"]["fraction"])
    assert act(api, job, "cancel").json()["status"] == "cancelled"


def test_a_cancel_does_not_need_the_slot_to_answer(stack, api):
    job = occupy_the_slot(api)
    with stack.frozen(stack.server.slots()):
        assert act(api, job, "cancel").json()["status"] == "cancelled"
    api.train({"dataset": "xor"})
    assert api.job(job)["status"] == "cancelled"


def test_max_seconds_ends_a_job_with_a_scored_model(api):
    job = api.train(ONE_LONG_EPOCH | {"max_seconds": 0.2})
    assert any("max_seconds" in warning for warning in job["warnings"])
    assert api.model(job)["metrics"]["test"]["accuracy"] > 0


@pytest.mark.parametrize("paused", [False, True])
def test_a_continued_job_cut_short_in_its_first_epoch_serves_what_it_reports(api, paused):
    points = np.random.default_rng(0).normal(size=(100_400, 2)).round(3)
    labels = np.where(points.sum(axis=1) > 0, "up", "down")
    lines = [f"{x},{y},{label}\n" for (x, y), label in zip(points, labels, strict=True)]
    parts = lines[:200], lines[200:400], lines[400:]
    held_out, first, train = (api.upload("x,y,z\n" + "".join(part)) for part in parts)
    rows, alias = [{"x": x, "y": y} for x, y in points[:200]], f"continued-{paused}".lower()

    def accuracy(job):
        return np.mean(api.predict(job["model_id"], rows)["predictions"] == labels[:200])

    untrained = {
        "model": {"hidden": [512, 512], "ensemble": 1},
        "training": {"epochs": 1, "learning_rate": 1e-9},
    }
    parent = api.train({"dataset": first["id"], "target": "z", "alias": alias, **untrained})
    slow = {"batch_size": 1, "learning_rate": 1e-3, "schedule": "constant", "averaging": 0}
    data = {"dataset": train["id"], "validation_dataset": held_out["id"], "metric": "accuracy"}
    job = api.submit(
        data | {"init_from": alias, "alias": alias, "training": slow, "max_seconds": 0.6}
    )
    if paused:
        until(lambda: api.job(job)["model_id"])
        act(api, job, "pause").raise_for_status()
        act(api, job, "resume").raise_for_status()
    job = api.finish(job)
    assert (job["status"], job["progress"]["epoch"]) == ("succeeded", 0)
    assert api.read(f"/v1/aliases/{alias}")["model_id"] == job["model_id"]
    reported = api.model(job)["metrics"]["validation"]["accuracy"]
    assert [reported, job["score"]] == pytest.approx([accuracy(job)] * 2)
    assert reported > accuracy(parent)


def test_jobs_start_by_priority_then_age(api):
    blocker = occupy_the_slot(api)
    jobs = [api.submit({"dataset": "xor", "priority": priority}) for priority in (0, 5, -5, 5)]
    act(api, blocker, "cancel")
    starts = [api.finish(job)["started_at"] for job in jobs]
    assert sorted(range(4), key=starts.__getitem__) == [1, 3, 0, 2]


def test_superseded_models_are_pruned_unless_aliased(api):
    slow = {"epochs": 10**6, "learning_rate": 1e-6, "schedule": "constant", "early_stopping": None}
    job = occupy_the_slot(api, {"dataset": "xor-blobs", "metric": "log_loss", "training": slow})
    act(api, job, "pause")
    kept = api.job(job)["model_id"]
    api.put("/v1/aliases/early", json={"model_id": kept}).raise_for_status()
    act(api, job, "resume")
    seen = set()
    until(lambda: seen.add(api.job(job)["model_id"]) or len(seen) > 7)
    act(api, job, "cancel")
    stored = [model["id"] for model in api.items("/v1/models", job_id=job["id"])]
    assert len(stored) == 5
    assert (stored[0], stored[-1]) == (api.job(job)["model_id"], kept)


def test_one_idempotency_key_makes_one_job(api):
    def post(seed):
        spec = {"dataset": "xor", "seed": seed}
        return api.post("/v1/jobs", json=spec, headers={"Idempotency-Key": "once"})

    with ThreadPoolExecutor(8) as pool:
        assert len({reply.json()["id"] for reply in pool.map(post, [1] * 8)}) == 1
    assert post(2).status_code == 409


def test_a_full_queue_is_refused(api):
    occupy_the_slot(api)
    replies = [api.post("/v1/jobs", json={"dataset": "xor"}) for _ in range(21)]
    assert [reply.status_code for reply in replies] == [202] * 20 + [429]
    assert "max_queued_jobs" in replies[-1].json()["detail"]


def test_streams_are_limited_and_leave_room_for_predictions(api):
    model_id = api.train({"dataset": "xor"})["model_id"]
    job = occupy_the_slot(api, ONE_LONG_EPOCH)
    with ExitStack() as streams:
        path = f"/v1/jobs/{job['id']}/events"
        replies = [streams.enter_context(api.stream("GET", path)) for _ in range(31)]
        assert [reply.status_code for reply in replies] == [200] * 30 + [429]
        assert api.predict(model_id, [[0, 1]])["predictions"] == [1]
    # Closed streams give their places back.
    until(lambda: api.get(f"/v1/jobs/{job['id']}?wait=0.01").status_code == 200, 30)


@pytest.mark.parametrize(
    ("request_", "status", "limit"),
    [
        ({"content": b" " * 1_000_001}, 413, "max_spec_bytes"),
        (
            {"content": gzip.compress(b" " * 10**7), "headers": {"Content-Encoding": "gzip"}},
            413,
            "max_spec_bytes",
        ),
        ({"content": "[" * 17 + "]" * 17}, 422, "max_nesting"),
        ({"content": "[" * 100_000}, 422, "max_nesting"),
        ({"json": {"dataset": "xor", "training": {"epochs": 10**12}}}, 422, "max_epochs"),
        ({"json": {"dataset": "xor", "model": {"hidden": [9999, 9999]}}}, 422, "max_parameters"),
    ],
)
def test_limits_are_named(api, request_, status, limit):
    reply = api.post("/v1/jobs", **request_)
    assert reply.status_code == status
    assert limit in reply.json()["detail"]
