"""Tells a frozen process from a busy one.

A child's standard input is a socket to its supervisor. A thread of the child sends a byte there
several times a second.
"""

import os
import socket
import time
from collections.abc import Callable
from contextlib import suppress

import psutil

BEAT_SECONDS = 0.2
# A call that holds the GIL may be long and still end, so one that computes gets more time.
BUSY_PATIENCE = 10


def beat_for_ever(check: Callable[[], object]) -> None:
    """Each beat waits for `check` to return."""
    with suppress(OSError), socket.socket(fileno=os.dup(0)) as supervisor:  # if there is one
        while True:
            supervisor.sendall(b".")
            time.sleep(BEAT_SECONDS)
            check()


def has_beaten(line: socket.socket) -> bool:
    """Since the last call."""
    with suppress(OSError):
        return bool(line.recv(65_536, socket.MSG_DONTWAIT))
    return False


class Pulse:
    """One process's silence since its last beat.

    It is counted in the supervisor's rounds and not on a clock, so that no time passes while the
    supervisor stands still too, as when a laptop sleeps or a container is paused.
    """

    def __init__(self, pid: int) -> None:
        self._process = psutil.Process(pid)  # Unlike an id, it never comes to mean another process.
        self.reset()

    def reset(self) -> None:
        self.silent_seconds = self.frozen_seconds = 0.0
        self._cpu_seconds: float | None = None

    def miss(self, seconds: float) -> None:
        self.silent_seconds += seconds
        self.frozen_seconds += seconds / BUSY_PATIENCE if self._is_busy(seconds) else seconds

    def _is_busy(self, seconds: float) -> bool:
        """Whether it computes, or waits only for a core or the disk."""
        status = self._process.status()
        if status == psutil.STATUS_ZOMBIE:
            raise psutil.ZombieProcess(self._process.pid)
        before, self._cpu_seconds = self._cpu_seconds, sum(self._process.cpu_times()[:2])
        # Threads that wait for the GIL use a little time as well.
        computes = before is None or self._cpu_seconds - before > seconds / 4
        return computes or status in (psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP)
