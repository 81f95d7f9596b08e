"""Training speed through a posted job, beside scikit-learn, PyTorch and JAX on the same core."""

import time
from dataclasses import replace
from statistics import median

from benchmarks.peers import PEERS, epoch_seconds, peak_flops, pytorch_to_the_end
from benchmarks.service import print_table, running_service
from benchmarks.workloads import CORES, FULL, MINI, WIDE, WORKLOADS, time_job

TUNED = replace(MINI, batch=256, optimizer="adamw", rate=0.01, epochs=3)


def compare(api, work, peak):
    peers = [epoch_seconds(peer, work) for peer in PEERS]
    steady, whole = time_job(api, work)
    return [
        f"{work.name}: {work.description}",
        *(f"{seconds:.3f}" for seconds in (*peers, steady)),
        f"{min(peers) / steady:.2f}",
        f"{whole:.2f} ({work.epochs} epochs)",
        f"{work.dense_flops / steady / peak:.0%}",
    ]


def post_default_mnist(api):
    start = time.perf_counter()
    job = api.train({"dataset": "mnist"})
    return time.perf_counter() - start, api.model(job)["metrics"]["test"]["accuracy"]


def on_one_core():
    with running_service(cores=str(CORES[0])) as stack:
        post_default_mnist(stack.api)
        peak = peak_flops()
        print(f"Seconds an epoch on one core, whose SGEMM peak is {peak / 1e9:.0f} GFLOP/s.\n")
        columns = ["Times the fastest", "Submit to finish", "Dense work, of peak"]
        rows = (compare(stack.api, work, peak) for work in WORKLOADS)
        print_table(["Workload", *PEERS, "Epochal", *columns], rows)

        runs = [(pytorch_to_the_end(TUNED), post_default_mnist(stack.api)) for _ in range(3)]
    (peer, peer_score), (own, score) = (
        map(median, zip(*side, strict=True)) for side in zip(*runs, strict=True)
    )
    print_table(
        ["To an MNIST model", "Seconds", "Test accuracy", "Times PyTorch"],
        [
            ["PyTorch, 3 tuned epochs, data in memory", f"{peer:.2f}", f"{peer_score:.2%}", ""],
            ["Epochal, the default job", f"{own:.2f}", f"{score:.2%}", f"{peer / own:.2f}"],
        ],
    )


def on_two_cores():
    """Three jobs each, as a virtual machine's cores share a cache at some times and not others."""
    with running_service(workers=2, cores=f"{CORES[0]},{CORES[1]}") as stack:
        times = {work: [] for work in (FULL, MINI, WIDE)}
        for threads in 1, 2, 2, 2:
            for work, seconds in times.items():
                seconds.append(time_job(stack.api, work, threads)[0])
    rows = [
        [
            work.name,
            f"{one:.3f}",
            ", ".join(f"{t:.3f}" for t in two),
            f"{one / median(two):.2f}",
        ]
        for work, (one, *two) in times.items()
    ]
    print_table(["Seconds an epoch", "1 thread", "2 threads", "Median speed-up"], rows)


if __name__ == "__main__":
    on_one_core()
    if len(CORES) > 1:
        on_two_cores()
