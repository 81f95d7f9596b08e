"""Whatever happens to it, a job ends with the weights of an undisturbed run."""

import signal
import time

import psutil
import pytest

from harness.servers import missing_servers, until
from harness.stack import open_stack

SETTINGS = {"lease_seconds": 2, "checkpoint_seconds": 0.05}
EPOCHS = 150
SPEC = {
    "dataset": "xor-blobs",
    "model": {"hidden": [128, 128], "dropout": 0.1},
    "training": {"epochs": EPOCHS, "batch_size": 16, "optimizer": "adam", "early_stopping": None},
}


@pytest.fixture(scope="module")
def stack(kind):
    """An API without slots, and a worker with one."""
    with open_stack(kind, **SETTINGS) as stack:
        stack.trainer = stack.start("worker", "--workers", 1)
        stack.serve(workers=0)
        stack.trainer.wait_for_slots(1)
        stack.weights = stack.api.model(stack.api.train(SPEC))["weights_sha256"]
        yield stack


def under_way(stack):
    job = stack.api.submit(SPEC)
    until(lambda: stack.api.job(job)["progress"]["epoch"])
    return job


def assert_undisturbed(stack, job, attempts):
    job = stack.api.finish(job)
    assert (job["status"], job["warnings"]) == ("succeeded", [])
    assert job["attempts"] >= attempts
    assert stack.api.model(job)["weights_sha256"] == stack.weights
    epochs = [row["epoch"] for row in stack.api.items(f"/v1/jobs/{job['id']}/metrics")]
    assert epochs == list(range(1, EPOCHS + 1))


def test_pause_and_resume(stack):
    job = under_way(stack)
    assert stack.api.post(f"/v1/jobs/{job['id']}/pause").json()["status"] == "paused"
    stack.api.post(f"/v1/jobs/{job['id']}/resume").raise_for_status()
    assert_undisturbed(stack, job, attempts=2)


def test_a_killed_slot_is_restarted(stack):
    job = under_way(stack)
    stack.trainer.slots()[0].kill()
    assert_undisturbed(stack, job, attempts=2)


def test_a_frozen_lone_slot_is_replaced(stack):
    job = under_way(stack)
    (slot,) = stack.trainer.slots()
    slot.suspend()  # Even in the middle of a write, whose lock it then keeps.
    until(lambda: not slot.is_running())
    assert_undisturbed(stack, job, attempts=2)


def test_a_killed_worker_is_taken_over(stack):
    job = under_way(stack)
    stack.trainer.kill()
    until(lambda: any("No worker" in warning for warning in stack.api.job(job)["warnings"]))
    assert stack.api.items("/v1/workers") == []
    stack.trainer = stack.worker()
    assert_undisturbed(stack, job, attempts=2)


def test_a_worker_frozen_past_its_lease_is_fenced_out(stack):
    old, job = stack.trainer, under_way(stack)
    with stack.frozen([psutil.Process(old.process.pid), *old.descendants()]):
        stack.trainer = stack.start("worker", "--workers", 1)
        until(lambda: stack.api.job(job)["attempts"] == 2)
    assert_undisturbed(stack, job, attempts=2)
    assert old.stop() == 0


def test_sigterm_checkpoints_and_requeues_while_the_api_is_killed(stack):
    job = under_way(stack)
    stack.server.kill()
    stack.trainer.signal_all(signal.SIGTERM)
    assert stack.trainer.process.wait(30) == 0
    assert stack.trainer.events("job queued")[-1]["job_id"] == job["id"]
    stack.trainer = stack.start("worker", "--workers", 1)
    stack.serve(workers=0)
    assert_undisturbed(stack, job, attempts=2)


@pytest.fixture(scope="module")
def scaled():
    if missing := missing_servers():
        pytest.skip(f"needs {missing} installed")
    with open_stack("scaled", **SETTINGS) as stack:
        stack.serve(workers=1)
        stack.weights = stack.api.model(stack.api.train(SPEC))["weights_sha256"]
        yield stack


def test_redis_restarted_empty(scaled):
    running = under_way(scaled)
    scaled.redis.crash()
    assert_undisturbed(scaled, running, attempts=1)
    accepted = scaled.api.submit(SPEC)
    scaled.redis.start()
    assert_undisturbed(scaled, accepted, attempts=1)


def test_redis_frozen(scaled):
    with scaled.frozen([psutil.Process(scaled.redis.process.pid)]):
        jobs = [scaled.api.submit({"dataset": "xor"}) for _ in range(3)]
    assert [scaled.api.finish(job)["status"] for job in jobs] == ["succeeded"] * 3


def test_postgresql_restarted(scaled):
    job = under_way(scaled)
    scaled.postgres.crash()
    statuses = {scaled.api.get(path).status_code for path in ("/readyz", "/v1/jobs")}
    assert statuses | {scaled.api.post("/v1/jobs", json=SPEC).status_code} == {503}
    assert scaled.api.get("/healthz").status_code == 200
    time.sleep(SETTINGS["lease_seconds"])
    scaled.postgres.start()
    until(scaled.is_ready)
    assert_undisturbed(scaled, job, attempts=1)
    for secret in (scaled.postgres.password, scaled.redis.password):
        assert secret not in scaled.logs()
