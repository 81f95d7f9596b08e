"""Child processes that are restarted when they die, and that never outlive their parent."""

import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable

# A process that is asked to stop has this long, so that the whole is gone within ten seconds.
STOP_SECONDS = 8
RESTART_SECONDS = 1


class Child:
    """Runs `python -m module arguments`."""

    def __init__(self, module: str, *arguments: object, env: dict[str, str]) -> None:
        # -P keeps the user's own files, in the current folder, from shadowing our imports.
        self._command = [sys.executable, "-P", "-m", module, *map(str, arguments)]
        self._env = env
        self.start()

    def start(self) -> None:
        self._started = time.monotonic()
        # Nothing is written to the pipe: its closing tells the child that we are gone.
        self.process = subprocess.Popen(self._command, stdin=subprocess.PIPE, env=self._env)

    def needs_restart(self) -> bool:
        dead = self.process.poll() is not None
        return dead and time.monotonic() - self._started >= RESTART_SECONDS

    def reap(self, deadline: float = 0) -> None:
        """Wait for the process to end until `deadline`, then kill it."""
        try:
            self.process.wait(max(0, deadline - time.monotonic()))
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()
        if self.process.stdin:
            self.process.stdin.close()


def exit_with_parent(wait_for_parent: Callable[[], object] = lambda: os.read(0, 1)) -> None:
    """Stop this process, gently at first, if its parent is killed."""

    def watch() -> None:
        wait_for_parent()
        os.kill(os.getpid(), signal.SIGTERM)
        time.sleep(STOP_SECONDS)
        os._exit(1)

    threading.Thread(target=watch, name="parent-watch", daemon=True).start()
