from harness.chaos import run


def test_a_short_chaos_run_loses_nothing(kind):
    counts = run(kind, job_count=15, fault_count=4, seed=1)
    assert (counts["faults"], counts["lost"], counts["stuck"], counts["different"]) == (4, 0, 0, 0)
