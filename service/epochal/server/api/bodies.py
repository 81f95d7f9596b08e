"""How views get the bodies of requests, and parse specs."""

from collections.abc import Iterator
from typing import IO, Any

from flask import Request as FlaskRequest
from flask import request

from epochal.errors import Invalid, TooLarge
from epochal.server.api.context import service
from epochal.server.api.deferrals import NeedsBody
from epochal.server.serving.bodies import is_packed, unpack
from epochal.server.serving.json_text import parse_json


def await_body(limit_name: str) -> None:
    """Returns only once the whole body is at hand. Call it before changing anything."""
    service().settings.check(limit_name, request.content_length or 0, "Body bytes", TooLarge)
    if not request.environ.get("wsgi.input_terminated"):
        raise NeedsBody(limit_name)


def body_chunks(limit_name: str, stream: IO[bytes] | None = None) -> Iterator[bytes]:
    packed = is_packed(request.content_encoding)
    await_body(limit_name)
    return unpack(stream or request.stream, packed, service().settings, limit_name)


def nesting(value: Any) -> int:
    if not isinstance(value, dict | list):
        return 0
    return 1 + max(map(nesting, value.values() if isinstance(value, dict) else value), default=0)


class Request(FlaskRequest):
    def get_json(self, *_: Any, **__: Any) -> Any:
        """A spec. Its Content-Type is not checked, so that a bare `curl -d` works."""
        spec = parse_json(b"".join(body_chunks("max_spec_bytes")))
        service().settings.check("max_nesting", nesting(spec), "Levels of nesting")
        if not isinstance(spec, dict):
            raise Invalid("The body must be a JSON object.")
        return spec
