import pytest

from harness.chaos import run

# Most of the other faults have tests of their own in test_recovery.py.
FAULTS = ["kill_worker", "freeze_slot", "empty_broker"]
OF_DATABASE = {"embedded": "fill_disk", "scaled": "freeze_postgresql"}


def test_a_short_chaos_run_loses_nothing(kind):
    try:
        counts = run(kind, job_count=15, fault_count=4, seed=1, names=[*FAULTS, OF_DATABASE[kind]])
    except PermissionError as error:
        pytest.skip(str(error))
    assert (counts["faults"], counts["events"]) == (4, counts["jobs"] + 4)
    assert [counts[harm] for harm in ("lost", "stuck", "different", "untold")] == [0] * 4
