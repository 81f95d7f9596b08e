"""A long chaos run on each stack."""

import argparse

from benchmarks.service import print_table
from harness.chaos import run
from harness.stack import STACKS


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=500)
    parser.add_argument("--faults", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--stack", choices=STACKS, action="append")
    options = parser.parse_args()
    columns = ["jobs", "faults", "resumed", "lost", "stuck", "different", "events", "untold"]
    results = {
        k: run(k, options.jobs, options.faults, options.seed) for k in options.stack or STACKS
    }
    rows = [[kind, *(counts[name] for name in columns)] for kind, counts in results.items()]
    print_table(["Stack", *map(str.capitalize, columns)], rows)


if __name__ == "__main__":
    main()
