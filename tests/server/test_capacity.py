"""Containers' limits, in the files that Docker, Kubernetes and systemd make."""

import os

import pytest

from epochal.server.processes.capacity import Capacity

GB = 10**9
V1 = "5:pids:/docker/a\n4:memory:/docker/a\n3:cpu,cpuacct:/docker/a\n1:name=systemd:/docker/a\n"
PERIOD = {"cpu/cpu.cfs_period_us": 100_000}
LAYOUTS = {
    "no-groups": (None, {}, (16, None)),
    "v2-unlimited": ("0::/", {"cpu.max": "max 100000", "memory.max": "max"}, (16, None)),
    "v2": ("0::/", {"cpu.max": "250000 100000", "memory.max": 4 * GB}, (3, 4 * GB)),
    "v2-part-of-a-core": ("0::/", {"cpu.max": "5000 100000"}, (1, None)),
    "v2-above-the-machine": ("0::/", {"cpu.max": "6400000 100000"}, (16, None)),
    "v2-limited-from-above": (
        "0::/a.slice/b:c.service",
        {
            "a.slice/cpu.max": "100000 50000",
            "a.slice/memory.max": 8 * GB,
            "a.slice/b:c.service/cpu.max": "400000 100000",
            "a.slice/b:c.service/memory.high": 6 * GB,
            "other.slice/memory.max": GB,
        },
        (2, 6 * GB),
    ),
    "v1-unlimited": (
        V1,
        PERIOD | {"cpu/cpu.cfs_quota_us": -1, "memory/memory.limit_in_bytes": 2**63 - 4096},
        (16, None),
    ),
    "v1-with-the-hosts-path": (
        V1,
        PERIOD | {"cpu/cpu.cfs_quota_us": 400_000, "memory/memory.limit_in_bytes": 2 * GB},
        (4, 2 * GB),
    ),
    "v1-beside-v2": (V1 + "0::/", {"memory/docker/a/memory.limit_in_bytes": GB}, (16, GB)),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_tightest_limit_is_found(layout, tmp_path, monkeypatch):
    membership, limits, expected = LAYOUTS[layout]
    files = {f"sys/fs/cgroup/{name}": value for name, value in limits.items()}
    if membership:
        files["proc/self/cgroup"] = membership.strip()
    for name, value in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{value}\n")
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(16))
    assert Capacity.measure(tmp_path) == expected


@pytest.mark.parametrize(
    ("memory", "api_processes", "slots"),
    [(None, 1, 8), (64 * GB, 1, 8), (4 * GB, 0, 4), (4 * GB, 1, 3), (GB // 2, 2, 1)],
)
def test_default_slots_fit_the_cores_and_the_memory(memory, api_processes, slots):
    assert Capacity(8, memory).default_slots(api_processes) == slots
