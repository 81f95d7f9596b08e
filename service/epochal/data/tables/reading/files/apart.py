"""Reading a file in another process.

Given a damaged Parquet file or workbook, a Rust library may ask for exabytes and abort, which
nothing in its process can catch. The readers are kept, since each takes half a second to start.
"""

import atexit
import pickle
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from queue import LifoQueue
from typing import IO, Any

from epochal.data.tables.reading.files.grid import Grid
from epochal.errors import Invalid

READERS = 2  # Uploads take turns, so one is left for predictions.

_idle: "LifoQueue[subprocess.Popen[bytes] | None]" = LifoQueue()
for _ in range(READERS):
    _idle.put(None)


def read_apart(read: Callable[..., Grid], *arguments: Any) -> Grid:
    """The result of `read(*arguments)`, or its error."""
    reader = _idle.get()
    try:
        if reader is None or reader.poll() is not None:
            command, pipe = [sys.executable, "-P", "-m", __name__], subprocess.PIPE
            reader = subprocess.Popen(
                command, stdin=pipe, stdout=pipe, pipesize=2**20, start_new_session=True
            )
            atexit.register(_end, reader)
        outcome = _ask(reader, (read, arguments))
    finally:
        _idle.put(reader)
    if isinstance(outcome, Exception):
        raise outcome
    return outcome


def _ask(reader: "subprocess.Popen[bytes]", call: Any) -> Grid | Exception:
    assert reader.stdin
    assert reader.stdout
    try:
        _send(call, reader.stdin)
        outcome: Grid | Exception = pickle.load(reader.stdout)
        if isinstance(outcome, Grid):
            outcome.columns = dict(iter(lambda: pickle.load(reader.stdout), None))  # type: ignore[arg-type]
    except BaseException as error:  # Half an answer must not reach the next caller.
        _end(reader)
        if not isinstance(error, EOFError | BrokenPipeError | pickle.UnpicklingError):
            raise
        return Invalid("The file is damaged, or needs more memory than there is. Save it again.")
    return outcome


def _end(reader: "subprocess.Popen[bytes]") -> None:
    with suppress(BrokenPipeError), reader:
        reader.kill()


def _answer(calls: IO[bytes], answers: IO[bytes]) -> None:
    read, arguments = pickle.load(calls)
    try:
        grid = read(*arguments)
    except Exception as error:
        return _send(error, answers)
    columns, grid.columns = grid.columns, {}
    _send(grid, answers)
    for name in list(columns):  # One at a time, so that no process holds the table twice.
        _send((name, columns.pop(name)), answers)
    return _send(None, answers)


def _send(value: Any, pipe: IO[bytes]) -> None:
    pickle.dump(value, pipe)
    pipe.flush()


if __name__ == "__main__":
    with suppress(EOFError, BrokenPipeError):  # It ends with the process that started it.
        while True:
            _answer(sys.stdin.buffer, sys.stdout.buffer)
