"""Child processes that are replaced when they die or freeze, and never outlive their parent."""

import os
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress

import psutil

from epochal.server.logs import log
from epochal.server.processes.pulse import Pulse, beat_for_ever, has_beaten

# A process that is asked to stop has this long, so that the whole is gone within ten seconds.
STOP_SECONDS = 8
RESTART_SECONDS = 1
CHECK_SECONDS = 0.2


class Child:
    """Runs `python -m module arguments`, which calls `exit_with_parent` as it starts."""

    def __init__(
        self,
        module: str,
        *arguments: object,
        env: dict[str, str],
        patience: float,
        shared: socket.socket | None = None,
    ) -> None:
        """It may be frozen for `patience` seconds. A `shared` socket is its last argument."""
        self._shared = [shared.fileno()] if shared else []
        arguments = (*arguments, *self._shared)
        # -P keeps the user's own files, in the current folder, from shadowing our imports.
        self._command = [sys.executable, "-P", "-m", module, *map(str, arguments)]
        self._env, self._patience = env, patience
        self.start()

    def start(self) -> None:
        self._started, self._was_frozen = time.monotonic(), False
        # Beats come in on this line, and its closing tells the child that we are gone.
        self._line, its_end = socket.socketpair()
        with its_end:
            self.process = subprocess.Popen(
                self._command, stdin=its_end.fileno(), env=self._env, pass_fds=self._shared
            )
        self.is_responsive = True
        self._pulse = Pulse(self.process.pid)  # Until it is waited for, even a dead one is found.

    def kill_frozen(self) -> None:
        """To be called every `CHECK_SECONDS`."""
        pulse = self._pulse
        try:
            if has_beaten(self._line):
                pulse.reset()
            else:
                pulse.miss(CHECK_SECONDS)
        except psutil.Error:  # It has ended.
            self.is_responsive = False
            return
        self.is_responsive = pulse.silent_seconds < self._patience / 2
        if pulse.frozen_seconds >= self._patience and not self._was_frozen:
            seconds = round(pulse.silent_seconds)
            log.warning("killing a frozen process", pid=self.process.pid, seconds=seconds)
            self._was_frozen = True
            self.process.kill()

    def needs_restart(self) -> bool:
        dead = self.process.poll() is not None
        return dead and time.monotonic() - self._started >= RESTART_SECONDS

    @property
    def cause_of_death(self) -> str:
        code = self.process.returncode
        if self._was_frozen:
            return "its process froze, and was replaced."
        if code == -signal.SIGKILL:
            return (
                "its process was killed by SIGKILL, most likely for lack of memory. "
                "Try a smaller model, batch or dataset, or a larger machine."
            )
        if code < 0:
            return f"its process was killed by signal {-code} ({signal.strsignal(-code)})."
        return f"its process exited with code {code}. The worker's log may have more."

    def reap(self, deadline: float = 0) -> None:
        """Wait for the process to end until `deadline`, then kill it."""
        try:
            self.process.wait(max(0, deadline - time.monotonic()))
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()
        self._line.close()


def exit_with_parent(check: Callable[[], object] = lambda: None) -> None:
    """Show the supervisor that this process lives, and stop it, gently at first, once orphaned.

    While `check` does not return, the process counts as frozen.
    """

    def watch() -> None:
        with suppress(ConnectionError):  # The parent has left beats unread.
            os.read(0, 1)
        os.kill(os.getpid(), signal.SIGTERM)
        time.sleep(STOP_SECONDS)
        os._exit(1)

    threading.Thread(target=watch, name="parent-watch", daemon=True).start()
    threading.Thread(target=beat_for_ever, args=[check], name="pulse", daemon=True).start()
