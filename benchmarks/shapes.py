"""Training speed on shapes unlike the main workloads, through a posted job, on one core."""

from benchmarks.peers import PEERS, epoch_seconds
from benchmarks.service import print_table, running_service
from benchmarks.workloads import CORES, SHAPES, time_job


def compare(api, work):
    seconds, peer = min((epoch_seconds(peer, work), peer) for peer in PEERS)
    steady, _ = time_job(api, work)
    figures = f"{1000 * seconds:.1f}", f"{1000 * steady:.1f}", f"{seconds / steady:.2f}"
    return [work.name, work.description, peer, *figures]


if __name__ == "__main__":
    with running_service(cores=str(CORES[0])) as stack:
        print_table(
            ["Shape", "Network", "Fastest peer", "Its ms an epoch", "Epochal's", "Times as fast"],
            (compare(stack.api, work) for work in SHAPES),
        )
