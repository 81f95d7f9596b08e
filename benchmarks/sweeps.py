"""What pruning saves in a 40-trial MNIST sweep, and what a second slot gains.

With --tables: how sweeps on small tables do on unseen rows, beside the default job.
"""

import argparse
from datetime import datetime

import numpy as np

from benchmarks.service import print_table, running_service
from benchmarks.table_sets import public_tables

BASE = {"dataset": "mnist"}
TRIALS = 40
SMALL_TABLES = {"adult": 300, "Seoul": 300, "wine quality": 500, "bank": 1_000}
"""How many rows are drawn from each. Others of its rows are the unseen ones."""
UNSEEN_ROWS = 2_000


def run(api, **fields):
    """The ended sweep, with its seconds from submission."""
    posted = api.post("/v1/sweeps", json={"base": BASE, **fields}).raise_for_status().json()
    sweep = api.read(f"/v1/sweeps/{posted['id']}", wait=850)
    assert sweep["status"] == "succeeded", sweep
    start, end = (datetime.fromisoformat(sweep[name]) for name in ("created_at", "finished_at"))
    return sweep | {"seconds": (end - start).total_seconds()}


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
            scores = [f"{sweep[name]:.2%}" for name in ("best_score", "test_score")]
            rows.append(
                [seed, "on" if prune else "off", sweep["progress"]["pruned"], *times, *scores]
            )
    print(f"{TRIALS} TPE trials over the default space, on one slot\n")
    header = ["Seed", "Pruning", "Pruned", "Seconds", "Slot's CPU seconds", "Validation", "Test"]
    print_table(header, rows)


def same_trials(api):
    """Random and unpruned, so that any number of slots does the very same work."""
    return run(api, trials=24, sampler="random", prune=False)["seconds"]


def small_table(stack, case, seed):
    """For the default job and each kind of sweep: its own score, that on unseen rows, CPU time."""
    api, size = stack.api, SMALL_TABLES[case.name]
    rows = case.train.sample(size + UNSEEN_ROWS, shuffle=True, seed=seed)
    seen, unseen = (api.upload(it.write_csv())["id"] for it in (rows[:size], rows[size:]))
    base = {"dataset": seen, "test_dataset": unseen, "target": case.target, "task": case.task}
    before, job = cpu_seconds(stack), api.train(base)
    metrics, metric = api.model(job)["metrics"], job["spec"]["metric"]
    yield metrics["validation"][metric], metrics["test"][metric], cpu_seconds(stack) - before
    for fields in ({"folds": 0}, {}):
        before, sweep = cpu_seconds(stack), run(api, base=base | fields, seed=seed)
        yield sweep["best_score"], sweep["test_score"], cpu_seconds(stack) - before


def small_tables(stack, seeds):
    def row(name, runs):
        own, unseen, cpu = np.transpose(runs, (2, 0, 1))
        ratios = (unseen / unseen[:, :1], own / unseen)
        error, claim = (np.exp(np.log(ratio).mean(axis=0)) for ratio in ratios)
        kinds = zip(error, claim, cpu.mean(axis=0), strict=True)
        return [name, *(f"{e:.3f}, {c:.3f}, {seconds:.1f} s" for e, c, seconds in kinds)]

    def rows():
        everything = []
        for case in public_tables():
            if size := SMALL_TABLES.get(case.name):
                everything += (runs := [[*small_table(stack, case, seed)] for seed in seeds])
                yield row(f"{case.name}, {size:,} rows", runs)
        yield row("All", everything)

    print("Error on unseen rows over the default job's; own score over that error; CPU time\n")
    print_table(["Table", "Default job", "Sweep with `folds` 0", "Default sweep"], rows())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0], help="of the sampler")
    parser.add_argument("--tables", action="store_true", help="the seeds also draw their rows")
    options = parser.parse_args()
    seeds = options.seeds
    with running_service(workers=1) as stack:
        if options.tables:
            small_tables(stack, seeds)
            return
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
