"""The cores and memory that this process may use, inside a container or a systemd unit too.

Libraries that count cores read only the top control group, and none of them reads memory.
"""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import NamedTuple, Self

from epochal.limits import MB

# What a slot or an API process is allowed, when the default number of slots is chosen.
PROCESS_BYTES = 1_000 * MB


class Capacity(NamedTuple):
    cores: int
    memory_bytes: int | None

    @classmethod
    def measure(cls, root: Path = Path("/")) -> Self:
        has_affinity = hasattr(os, "sched_getaffinity")
        cores = len(os.sched_getaffinity(0)) if has_affinity else os.cpu_count() or 1
        memory: list[int] = []
        for group in _control_groups(root):
            match _numbers(group, "cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us"):
                case [quota, period]:  # Without a limit there is only the period.
                    cores = min(cores, math.ceil(quota / period))
            memory += _numbers(group, "memory.max", "memory.high", "memory.limit_in_bytes")
        return cls(cores, min(memory, default=None))

    def default_slots(self, api_processes: int) -> int:
        if self.memory_bytes is None:
            return self.cores
        return max(1, min(self.cores, self.memory_bytes // PROCESS_BYTES - api_processes))


def _control_groups(root: Path) -> Iterator[Path]:
    """This process's groups, of version 1 and 2, and those above them, whose limits hold too.

    A container may see its own group as the top one, while its path is still the host's.
    """
    with suppress(OSError):
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            own = PurePosixPath(path.lstrip("/"))
            for controller in {"", "cpu", "memory"}.intersection(controllers.split(",")):
                for group in (own, *own.parents):
                    yield root / "sys/fs/cgroup" / controller / group


def _numbers(group: Path, *files: str) -> list[int]:
    """Those in the files that exist. `max`, -1 and nearly 2**63 all mean no limit."""
    words = []
    for name in files:
        with suppress(OSError):
            words += (group / name).read_text().split()
    return [int(word) for word in words if word.isdigit() and int(word) < 2**62]
