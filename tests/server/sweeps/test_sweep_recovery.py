"""Sweeps outlive their processes, on both stacks."""

import pytest

from harness.servers import until
from harness.stack import open_stack

SWEEP = {
    "base": {"dataset": "xor-blobs", "metric": "log_loss", "training": {"epochs": 60}},
    "space": {
        "training.learning_rate": {"low": 1e-4, "high": 0.1, "log": True},
        "model.hidden": {"choices": [[8], [32], [16, 16]]},
    },
    "trials": 16,
}


@pytest.fixture
def stack(kind):
    with open_stack(kind, lease_seconds=3, checkpoint_seconds=0.02) as stack:
        yield stack


def test_sweeps_end_with_the_trials_asked_for_when_every_process_is_killed(stack, sweeps_on):
    api, sweeps = stack.api, sweeps_on(stack.api)
    stack.serve(workers=0)
    # One trial at a time is a repeatable search. The other sweep has slots race to add trials.
    serial, racing = sweeps.submit(SWEEP | {"parallel": 1}), sweeps.submit(SWEEP | {"trials": 24})
    assert "No worker" in serial["warnings"][0]
    worker = stack.start("worker", "--workers", 2)
    until(
        lambda: sweeps.get(serial)["progress"]["ended"] >= 3 and sweeps.trials(serial, "running"),
        240,
    )
    worker.kill()
    assert sweeps.get(serial)["status"] == "running"
    stack.server.kill()
    if stack.postgres:
        for server in (stack.postgres, stack.redis):
            server.crash()
            server.start()

    stack.serve(workers=2)
    for sweep in (serial, racing):
        ended, count = sweeps.finish(sweep), sweep["spec"]["trials"]
        trials, jobs = sweeps.trials(sweep), api.items("/v1/jobs", sweep_id=sweep["id"])
        assert ended["status"] == "succeeded"
        assert [trial["number"] for trial in trials] == list(range(1, count + 1))
        assert {trial["status"] for trial in trials} == {"succeeded", "pruned"}
        assert sorted(trial["job_id"] for trial in trials) == sorted(job["id"] for job in jobs)

    def course(sweep):
        names = ("params", "status", "rungs", "score")
        return [[trial[name] for name in names] for trial in sweeps.trials(sweep)]

    assert course(serial) == course(sweeps.run(serial["spec"]))
