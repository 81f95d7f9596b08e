"""How large a file may turn out to be. Each format asks before it unpacks anything."""

import sys
from dataclasses import dataclass

from epochal.errors import TooLarge
from epochal.limits import Limits

SPARE_ROWS = 100  # for titles, a header and a footer, while the rows of data are not yet known


@dataclass(frozen=True)
class Room:
    limits: Limits
    in_request: bool = False
    """The file is the body of a prediction, so it has less room, and a limit on its rows."""

    @property
    def most_rows(self) -> int:
        return self.limits.max_request_rows + SPARE_ROWS if self.in_request else sys.maxsize // 2

    @property
    def most_bytes(self) -> int:
        return int(getattr(self.limits, self._bytes_limit))

    @property
    def _bytes_limit(self) -> str:
        return "max_body_bytes" if self.in_request else "max_upload_bytes"

    def check_rows(self, rows: int) -> None:
        if rows > self.most_rows:
            self.limits.check("max_request_rows", rows, "Rows, at least", TooLarge)

    def check_bytes(self, size: int, what: str = "Bytes after decompression") -> None:
        self.limits.check(self._bytes_limit, size, what, TooLarge)

    def check_cells(self, rows: int, columns: int, bytes_each: int = 8) -> None:
        self.limits.check("max_columns", columns, "Columns")
        what = f"Bytes of {rows:,} rows and {columns:,} columns in memory"
        self.check_bytes(rows * columns * bytes_each, what)
