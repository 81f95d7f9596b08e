"""Tells a frozen process from a busy one.

A child's standard input is a socket to its supervisor. A thread of the child, and of any process
that the child starts and wants watched, sends its id there several times a second.
"""

import os
import socket
import struct
import time
from collections.abc import Iterator
from contextlib import suppress

import psutil

BEAT_SECONDS = 0.2
# A call that holds the GIL may be long and still end, so one that computes gets more time.
BUSY_PATIENCE = 10

_BEAT = struct.Struct("i")


def beat_for_ever() -> None:
    with suppress(OSError), socket.socket(fileno=os.dup(0)) as supervisor:  # if there is one
        while True:
            supervisor.sendall(_BEAT.pack(os.getpid()))
            time.sleep(BEAT_SECONDS)


def heard_from(line: socket.socket) -> Iterator[int]:
    """The ids of the processes that have sent a beat since the last call."""
    with suppress(OSError):
        while beats := line.recv(1024 * _BEAT.size, socket.MSG_DONTWAIT):
            yield from (pid for (pid,) in _BEAT.iter_unpack(beats))


class Pulse:
    """One process's silence since its last beat.

    It is counted in the supervisor's rounds and not on a clock, so that no time passes while the
    supervisor stands still too, as when a laptop sleeps or a container is paused.
    """

    def __init__(self, pid: int) -> None:
        self.process = psutil.Process(pid)  # Unlike an id, it never comes to mean another process.
        self.reset()

    def reset(self) -> None:
        self.silent_seconds = self.frozen_seconds = 0.0
        self._cpu_seconds: float | None = None

    def miss(self, seconds: float) -> None:
        self.silent_seconds += seconds
        self.frozen_seconds += seconds / BUSY_PATIENCE if self._is_busy(seconds) else seconds

    def _is_busy(self, seconds: float) -> bool:
        """Whether it computes, or waits only for a core or the disk."""
        status = self.process.status()
        if status == psutil.STATUS_ZOMBIE:
            raise psutil.ZombieProcess(self.process.pid)
        before, self._cpu_seconds = self._cpu_seconds, sum(self.process.cpu_times()[:2])
        # Threads that wait for the GIL use a little time as well.
        computes = before is None or self._cpu_seconds - before > seconds / 4
        return computes or status in (psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP)
