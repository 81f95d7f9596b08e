import pytest

from harness.stack import ENDED


class Sweeps:
    """Short forms of the sweep routes."""

    def __init__(self, api):
        self.api = api

    def submit(self, spec):
        reply = self.api.post("/v1/sweeps", json=spec)
        assert reply.status_code == 202, reply.text
        return reply.json()

    def get(self, sweep, **params):
        return self.api.read(f"/v1/sweeps/{sweep['id']}", **params)

    def finish(self, sweep):
        sweep = self.get(sweep, wait=240)
        assert sweep["status"] in ENDED, sweep
        return sweep

    def run(self, spec):
        return self.finish(self.submit(spec))

    def cancel(self, sweep):
        return self.api.post(f"/v1/sweeps/{sweep['id']}/cancel")

    def trials(self, sweep, *statuses):
        """In the order of their numbers."""
        trials = sorted(self.get(sweep)["trials"], key=lambda trial: trial["number"])
        return [trial for trial in trials if not statuses or trial["status"] in statuses]


@pytest.fixture(scope="session")
def sweeps_on():
    return Sweeps


@pytest.fixture
def sweeps(api):
    sweeps = Sweeps(api)
    yield sweeps
    for sweep in api.items("/v1/sweeps"):
        if sweep["status"] == "running":
            sweeps.cancel(sweep)
