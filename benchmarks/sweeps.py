"""What pruning saves in a 40-trial MNIST sweep, and what a second slot gains."""

import argparse
from datetime import datetime

from benchmarks.service import print_table, running_service

BASE = {"dataset": "mnist"}
TRIALS = 40


def run(api, **fields):
    """The ended sweep, with its seconds from submission and its winner's test accuracy."""
    posted = api.post("/v1/sweeps", json={"base": BASE, **fields}).raise_for_status().json()
    sweep = api.read(f"/v1/sweeps/{posted['id']}", wait=850)
    assert sweep["status"] == "succeeded", sweep
    start, end = (datetime.fromisoformat(sweep[name]) for name in ("created_at", "finished_at"))
    test = api.read(f"/v1/models/{sweep['best_model_id']}")["metrics"]["test"]["accuracy"]
    return sweep | {"seconds": (end - start).total_seconds(), "test": test}


def warm_up(api, slots):
    """Each slot loads the dataset and the sampler."""
    run(api, base=BASE | {"training": {"epochs": 1}}, trials=2 * slots)


def cpu_seconds(stack):
    return sum(sum(slot.cpu_times()[:2]) for slot in stack.server.slots())


def pruning(stack, seeds):
    rows = []
    for seed in seeds:
        for prune in (False, True):
            before = cpu_seconds(stack)
            sweep = run(stack.api, trials=TRIALS, prune=prune, seed=seed)
            seconds, cpu = sweep["seconds"], cpu_seconds(stack) - before
            if not prune:
                whole, whole_cpu = seconds, cpu
            times = [f"{seconds:.1f} ({seconds / whole:.0%})", f"{cpu:.1f} ({cpu / whole_cpu:.0%})"]
            scores = [f"{sweep[name]:.2%}" for name in ("best_score", "test")]
            rows.append(
                [seed, "on" if prune else "off", sweep["progress"]["pruned"], *times, *scores]
            )
    print(f"{TRIALS} TPE trials over the default space, on one slot\n")
    header = ["Seed", "Pruning", "Pruned", "Seconds", "Slot's CPU seconds", "Validation", "Test"]
    print_table(header, rows)


def same_trials(api):
    """Random and unpruned, so that any number of slots does the very same work."""
    return run(api, trials=24, sampler="random", prune=False)["seconds"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0], help="of the sampler")
    seeds = parser.parse_args().seeds
    with running_service(workers=1) as stack:
        warm_up(stack.api, 1)
        pruning(stack, seeds)
        one = same_trials(stack.api)
    with running_service(workers=2) as stack:
        warm_up(stack.api, 2)
        two = same_trials(stack.api)
    print("The same 24 random trials, unpruned\n")
    rows = [[1, f"{one:.1f}", "1.00x"], [2, f"{two:.1f}", f"{one / two:.2f}x"]]
    print_table(["Slots", "Seconds", "Speed"], rows)


if __name__ == "__main__":
    main()
