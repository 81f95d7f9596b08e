"""A job that is in a later stage is as safe, and as much under control, as in its first."""

import pytest

from harness.histories import daily, rising
from harness.servers import until
from harness.stack import open_stack

EPOCHS = 150


@pytest.fixture(scope="module")
def stack():
    with open_stack(checkpoint_seconds=0.05) as stack:
        stack.serve(workers=1)
        yield stack


@pytest.fixture(scope="module")
def spec(stack):
    dataset = stack.api.upload(daily(rising).to_csv(index=False))["id"]
    # The first stage is the shorter by far: it has a tenth of the rows.
    split = {"test": 0.9, "time_column": "date"}
    return {"dataset": dataset, "target": "sales", "training": {"epochs": EPOCHS}, **split}


def refitting(api, spec):
    job = api.submit(spec)
    until(lambda: api.job(job)["progress"]["fraction"] > 0.15)
    return job


def test_paused_and_then_killed_while_it_refits_a_job_gives_the_same_model(stack, spec):
    api = stack.api
    expected = api.model(api.train(spec))
    job = refitting(api, spec)
    paused = api.post(f"/v1/jobs/{job['id']}/pause").json()
    assert (paused["status"], paused["progress"]["epoch"]) == ("paused", EPOCHS)
    api.post(f"/v1/jobs/{job['id']}/resume")
    until(lambda: api.job(job)["progress"]["fraction"] > paused["progress"]["fraction"])
    stack.server.slots()[0].kill()
    job = api.finish(job)
    assert (job["status"], job["attempts"]) == ("succeeded", 3)
    for field in ("weights_sha256", "metrics"):
        assert api.model(job)[field] == expected[field]
    assert expected["metrics"]["refit"]
    assert job["score"] == pytest.approx(expected["metrics"]["validation"]["rmse"])
    assert len(api.items(f"/v1/jobs/{job['id']}/metrics")) == EPOCHS


def test_cancelled_while_it_refits_a_job_keeps_the_scored_model(stack, spec):
    job = stack.api.post(f"/v1/jobs/{refitting(stack.api, spec)['id']}/cancel").json()
    assert job["status"] == "cancelled"
    assert not stack.api.model(job)["metrics"]["refit"]


def test_max_seconds_covers_every_stage(stack, spec):
    job = stack.api.train(spec | {"training": {"epochs": 10**5}, "max_seconds": 0.2})
    assert not stack.api.model(job)["metrics"]["refit"]
    assert any("not refitted" in text and "max_seconds" in text for text in job["warnings"])
