"""Bytes on their way from or to a client, who may be slow. Few are in memory, the rest on disk."""

import io
import threading
import weakref
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from tempfile import TemporaryFile
from typing import IO, ClassVar

from epochal.errors import Busy, TooLarge, Unavailable
from epochal.limits import MB, Limits

MEMORY_FOR_ONE = 8 * MB
MEMORY_FOR_ALL = 64 * MB
PIECE_BYTES = 32_000
"""Each connection may buffer a piece, and there may be thousands of connections."""


class Spool:
    """Written first, then read. Its room comes back when nothing refers to it any longer."""

    _used: ClassVar[Counter[str]] = Counter()
    _lock: ClassVar = threading.RLock()  # A collection may free one spool inside another's write.

    def __init__(self, limits: Limits, pieces: Iterable[bytes] = ()) -> None:
        self._limits, self._size = limits, 0
        self._files: list[IO[bytes]] = [io.BytesIO()]
        self._held: Counter[str] = Counter()
        weakref.finalize(self, self._free, self._files, self._held)
        for piece in pieces:
            self.write(piece)

    def __len__(self) -> int:
        return self._size

    def keep(self, piece: bytes) -> bool:
        """Write `piece` if memory has room for it, so that the caller cannot be held up."""
        size = self._size + len(piece)
        with self._lock:
            is_full = self._used["memory"] + len(piece) > MEMORY_FOR_ALL
            if self._held["disk"] or size > MEMORY_FOR_ONE or is_full:
                return False
            self._hold("memory", size)
        self._files[-1].write(piece)
        return True

    def write(self, piece: bytes) -> None:
        if self.keep(piece):
            return
        self._limits.check("max_spooled_bytes", self._size + len(piece), "Bytes to hold", TooLarge)
        with self._lock:
            total = self._used.total() + len(piece)
            self._limits.check("max_spooled_bytes", total, "Bytes held for all clients", Busy)
            self._hold("disk", self._size + len(piece))
        try:
            if isinstance(memory := self._files[-1], io.BytesIO):
                # Nameless, so no crash leaves it behind.
                self._files.append(TemporaryFile(prefix="epochal-"))  # noqa: SIM115
                self._files[-1].write(memory.getvalue())
                memory.close()
            self._files[-1].write(piece)
            self._files[-1].flush()
        except OSError as error:
            raise Unavailable(
                f"The server's temporary folder cannot take the data: {error.strerror}. "
                "Make room there, or point TMPDIR elsewhere."
            ) from None

    def rewound(self) -> IO[bytes]:
        """For one reader, and only while the spool is kept."""
        self._files[-1].seek(0)
        return self._files[-1]

    def pieces(self) -> Iterator[bytes]:
        """For any number of readers."""
        for start in range(0, self._size, PIECE_BYTES):
            yield self._piece(start)

    def _piece(self, start: int) -> bytes:
        with self._lock:
            self._files[-1].seek(start)
            return self._files[-1].read(PIECE_BYTES)

    def _hold(self, place: str, size: int) -> None:
        self._used.subtract(self._held)
        self._held.clear()
        self._held[place] = self._size = size
        self._used[place] += size

    @classmethod
    def _free(cls, files: list[IO[bytes]], held: Counter[str]) -> None:
        with cls._lock:
            cls._used.subtract(held)
        with suppress(OSError):  # On a full disk, closing tries the last write again.
            files[-1].close()
