"""What the benchmarks share: a running service, and tables of results."""

import re
from contextlib import contextmanager
from itertools import chain
from pathlib import Path

from harness.stack import open_stack


@contextmanager
def running_service(kind="embedded", *, workers=1, cores=None, **settings):
    """A warm `epochal serve`, held to `cores` (such as "0") if given. Talk to it with `.api`."""
    with open_stack(kind, **settings) as stack:
        stack.serve(workers=workers, prefix=("taskset", "-c", cores) if cores else ())
        yield stack


def megabytes(process, field):
    """Resident memory as Linux records it: `VmRSS` now, or `VmHWM` at its peak."""
    status = Path(f"/proc/{process.pid}/status").read_text()
    return round(int(re.search(rf"{field}:\s+(\d+)", status)[1]) * 1024 / 1e6)


def print_table(header, rows):
    for cells in chain([header, ["---"] * len(header)], rows):
        print("|", " | ".join(map(str, cells)), "|", flush=True)
    print()
