"""A slot's memory: its peak in default MNIST jobs, and its level over 1,000 short ones."""

from benchmarks.service import megabytes, print_table, running_service

SHORT = {"dataset": "mnist", "samples_per_class": 100, "training": {"epochs": 2}}


def main():
    with running_service() as stack:
        (slot,) = stack.server.slots()
        for seed in range(10):
            stack.api.train({"dataset": "mnist", "seed": seed})
        rows = [["Peak in 10 default MNIST jobs", megabytes(slot, "VmHWM")]]
        for count in range(1, 1001):
            stack.api.delete(f"/v1/jobs/{stack.api.train(SHORT | {'seed': count})['id']}")
            if count in (10, 100, 500, 1000):
                rows.append([f"After {count:,} short MNIST jobs", megabytes(slot, "VmRSS")])
    print_table(["A slot's resident memory", "MB"], rows)


if __name__ == "__main__":
    main()
