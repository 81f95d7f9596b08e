"""What a prediction request is answered with."""

from typing import NamedTuple


class Reply(NamedTuple):
    """Always a success. A Flask view may return it as it is."""

    content: bytes
    headers: dict[str, str]
