"""The memory that large requests share."""

import ctypes
import threading
from collections.abc import Iterator
from contextlib import contextmanager

# glibc keeps what is freed, where neither Polars nor Python's own objects can use it.
_trim = getattr(ctypes.CDLL(None), "malloc_trim", None)


class Memory:
    """Shares out an amount, first come first served."""

    def __init__(self, amount: int) -> None:
        self._left, self._queue, self._freed = amount, threading.Lock(), threading.Condition()
        self._much = amount // 8

    @contextmanager
    def taken(self, amount: int) -> Iterator[None]:
        with self._queue, self._freed:
            self._freed.wait_for(lambda: self._left >= amount)
            self._left -= amount
        if _trim and amount > self._much:
            _trim(0)
        try:
            yield
        finally:
            with self._freed:
                self._left += amount
                self._freed.notify()
