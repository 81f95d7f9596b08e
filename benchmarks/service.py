"""What the benchmarks share: a running service, and tables of results."""

from contextlib import contextmanager

from tests.harness.stack import open_stack


@contextmanager
def running_service(kind="embedded", *, workers=1, cores=None, **settings):
    """A warm `epochal serve`, held to `cores` (such as "0") if given. Talk to it with `.api`."""
    with open_stack(kind, **settings) as stack:
        stack.serve(workers=workers, prefix=("taskset", "-c", cores) if cores else ())
        yield stack


def print_table(header, rows):
    for cells in (header, ["---"] * len(header), *rows):
        print("|", " | ".join(map(str, cells)), "|", flush=True)
    print()
