"""How threads share the work. They never share a sum, so their number does not change the result.

They split a small batch by rows for the passes, then by weights for the update. A large batch is
cut into chunks whose gradients are found one to a thread, and added up in order.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numba
import numpy as np
from numpy.typing import NDArray

from epochal.engine.kernels.arrays import Matrix, Vector, as_matrix
from epochal.engine.kernels.compiler import inline
from epochal.engine.kernels.machine import Floats, Integers, address, wait_for_all
from epochal.engine.kernels.memory import Workspace
from epochal.engine.kernels.passes import Pass, begin_pass
from epochal.engine.kernels.stored import Storage, chunk_of
from epochal.engine.kernels.structs import struct

CORES: int = numba.config.NUMBA_NUM_THREADS  # type: ignore[attr-defined]
"""How many this process may use. More threads than cores would only wait for each other."""


def crew_size(wanted: int) -> int:
    return max(1, min(wanted, CORES))


class Seat(NamedTuple):
    """Which thread of how many."""

    thread: int
    threads: int

    def share(self, first: int, last: int) -> tuple[int, int]:
        size = -(-(last - first) // self.threads)
        return first + self.thread * size, min(last, first + (self.thread + 1) * size)


class Crew:
    """Runs a function on each of a number of threads, the caller's among them."""

    def __init__(self, threads: int) -> None:
        self._seats = [Seat(thread, threads) for thread in range(threads)]
        self._pool = ThreadPoolExecutor(threads - 1, "epochal-engine") if threads > 1 else None

    def run(self, function: Callable[..., Any], *args: Any) -> Any:
        """Each thread's `Seat` is the last argument."""
        if self._pool is None:
            return function(*args, self._seats[0])
        others = [self._pool.submit(function, *args, seat) for seat in self._seats[1:]]
        result = function(*args, self._seats[0])
        for other in others:
            other.result()
        return result


class Room(NamedTuple):
    """What a crew shares as it trains."""

    order: Integers
    """The epoch's rows."""
    batch: int
    chunk: int
    """Rows that go through the network together. Less than `batch` if that is large."""
    work: Workspace
    gradients: Floats
    """One for each thread."""
    losses: NDArray[np.float64]
    """One for each row of the workspace."""
    arrivals: Integers


@struct
class Turn:
    """The rows that a crew takes next: a small batch, or a large one's chunk for each thread."""

    room: Room
    seat: Seat
    first: int
    size: int
    batch: int
    """Its number in the epoch."""
    batch_size: int
    ends_batch: bool
    slot: int
    share: int
    """The first of the rows that are this thread's, and their number."""

    @property
    def position(self) -> int:
        """That of this thread's first row in the epoch."""
        return self.first + self.slot

    @property
    def losses(self) -> Vector:
        """Room for the loss of each of this thread's rows."""
        return Vector(address(self.room.losses, self.slot), self.share)

    @property
    def gradient(self) -> Vector:
        """This thread's room for one."""
        return as_matrix(self.room.gradients)[self.seat.thread]  # type: ignore[no-any-return]

    @property
    def gradients(self) -> Matrix:
        """Those of a large batch's chunks, in order."""
        chunks = -(-self.size // self.room.chunk)
        return as_matrix(self.room.gradients)[:chunks]  # type: ignore[no-any-return]

    def my_rows(self, table: Integers, parameters: Vector, data: Storage) -> Pass:
        """This thread's rows, with all the weights."""
        rows = chunk_of(data, self.room.order, self.position, self.share)
        return begin_pass(table, parameters, rows, self.room.work, self.slot, self.seat.thread)

    def all_rows(self, mine: Pass, data: Storage) -> Pass:
        """Every thread's rows, once they have all come this far, with this one's weights."""
        wait_for_all(self.room.arrivals, self.seat.threads)
        rows = chunk_of(data, self.room.order, self.first, self.size)
        return mine.changed(mine.parameters, 0, rows, self.seat.thread, self.seat.threads)

    def end(self, loss: NDArray[np.float64]) -> int:
        """Add the rows' losses to loss[0]. Once every thread is done, return the next position."""
        if self.seat.thread == 0:
            total = loss[0]
            for row in range(self.size):
                total += self.room.losses[row]
            loss[0] = total
        wait_for_all(self.room.arrivals, self.seat.threads)
        return self.first + self.size


@inline
def take_turn(room: Room, seat: Seat, position: int) -> Turn:
    batch = position // room.batch
    batch_end = min(len(room.order), (batch + 1) * room.batch)
    size = min(batch_end - position, seat.threads * room.chunk)
    share = room.chunk if room.chunk < room.batch else -(-size // seat.threads)
    slot = min(size, seat.thread * share)
    of_batch = batch, batch_end - batch * room.batch, position + size == batch_end
    return Turn(room, seat, position, size, *of_batch, slot, min(share, size - slot))
