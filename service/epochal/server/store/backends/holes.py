"""Gets space out of a SQLite file made by 0.1.0, on a disk with no room to rewrite it.

Its free pages become holes in the file. The layout is that of sqlite.org/fileformat.html.
"""

import ctypes
import os
import sqlite3
import struct
import sys
from collections.abc import Iterator
from contextlib import closing
from functools import cache
from itertools import groupby
from pathlib import Path

from epochal.server.store.backends.wal import copy_wal, write_lock

_PUNCH_HOLE_AND_KEEP_SIZE = 3


def punch_free_pages(file: Path, sql: sqlite3.Connection) -> None:
    with write_lock(sql), closing(sqlite3.connect(file)) as other:
        # Only then is the file up to date, and no reader still sees what was deleted.
        if copy_wal(other):
            punch(_descriptor(file, file.stat().st_ino))


def punch(descriptor: int) -> None:
    """Nobody may write meanwhile, and the WAL must hold nothing that the file lacks."""
    if sys.platform != "linux" or not os.fstat(descriptor).st_size:
        return
    (page,) = struct.unpack(">H", os.pread(descriptor, 2, 16))
    page = 65536 if page == 1 else page
    libc = ctypes.CDLL(None, use_errno=True)
    libc.fallocate.argtypes = [ctypes.c_int, ctypes.c_int, ctypes.c_int64, ctypes.c_int64]
    free = sorted(_free_leaves(descriptor, page))
    for _, run in groupby(enumerate(free), lambda pair: pair[1] - pair[0]):
        pages = [number for _, number in run]
        start, length = (pages[0] - 1) * page, len(pages) * page
        if libc.fallocate(descriptor, _PUNCH_HOLE_AND_KEEP_SIZE, start, length):
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


def _free_leaves(descriptor: int, page: int) -> Iterator[int]:
    """The free pages whose content SQLite never reads. A chain of other pages lists them."""
    (trunk,) = struct.unpack(">I", os.pread(descriptor, 4, 32))
    while trunk:
        content = os.pread(descriptor, page, (trunk - 1) * page)
        trunk, count = struct.unpack_from(">II", content)
        yield from struct.unpack_from(f">{count}I", content, 8)


@cache
def _descriptor(file: Path, _inode: int) -> int:
    """Never closed: closing any descriptor of a file drops the process's locks on it."""
    return os.open(file, os.O_RDWR)
