"""What a request is answered with, and how a long answer is written part by part."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import chain, zip_longest
from typing import Any, NamedTuple

import orjson

from epochal.data.protocols import Inputs
from epochal.limits import Limits
from epochal.model.decoding import Prediction
from epochal.server.serving.spool import PIECE_BYTES, Spool

Content = Sequence[bytes | Spool]

JSON = {"Content-Type": "application/json"}
_GAP = b"\0"  # No JSON holds one.
_NUMPY = orjson.OPT_SERIALIZE_NUMPY


class Reply(NamedTuple):
    content: Content
    """To be sent one after the other."""
    headers: Mapping[str, str] | list[tuple[str, str]]
    status: int = 200

    @property
    def size(self) -> int:
        return sum(map(len, self.content))


class Asked(NamedTuple):
    """A request that has been read, and only needs its predictions."""

    inputs: Inputs
    reply: Callable[[Iterable[Prediction]], Reply]
    """Takes them in any number of parts."""
    coverage: float | None = None
    explain: int | None = None


def held(pieces: Iterable[bytes], limits: Limits) -> bytes | Spool:
    """All the pieces, fit to wait for a slow client."""
    pieces, start = iter(pieces), b""
    for piece in pieces:
        if len(start := start + piece) > 2 * PIECE_BYTES:
            return Spool(limits, chain([start], pieces))
    return start


def joined(parts: Iterable[Mapping[str, Any]], limits: Limits) -> Mapping[str, Any]:
    """For each name, the lists or arrays of all `parts` as one. Several become spooled JSON."""
    parts = iter(parts)
    first, second = next(parts), next(parts, None)
    if second is None:
        return first
    lists = {name: Spool(limits) for name in first}
    for part in chain([first, second], parts):
        for name, spool in lists.items():
            spool.write(b"," * bool(spool) + orjson.dumps(part[name], option=_NUMPY)[1:-1])
    return lists


def to_json(fields: Mapping[str, Any], limits: Limits) -> Content:
    """Any value may be one of the lists that `joined` gives."""
    spools: list[Spool] = []

    def leave_gap(spool: Spool) -> orjson.Fragment:
        spools.append(spool)
        return orjson.Fragment(b"[%b]" % _GAP)

    text = orjson.dumps(fields, leave_gap, _NUMPY)
    if not spools:
        return [held([text], limits)]
    pairs = zip_longest(text.split(_GAP), spools, fillvalue=b"")
    return [*chain.from_iterable(pairs)]
