"""Errors meant for users. Each message names the cause and the remedy."""

from collections.abc import Iterator
from contextlib import contextmanager


class EpochalError(Exception):
    """The base of every error whose message may be shown as it is."""

    status = 500


class Malformed(EpochalError):
    status = 400


class Unauthorized(EpochalError):
    status = 401


class Forbidden(EpochalError):
    status = 403


class NotFound(EpochalError):
    status = 404


class Stalled(EpochalError):
    status = 408


class Conflict(EpochalError):
    status = 409


class TooLarge(EpochalError):
    status = 413


class UnsupportedMedia(EpochalError):
    status = 415


class Invalid(EpochalError, ValueError):
    """A bad field, row or file. `field` is its dotted path, such as `training.epochs`."""

    status = 422

    def __init__(self, message: str, field: str | None = None) -> None:
        super().__init__(f"{field}: {message}" if field else message)
        self.field = field


@contextmanager
def blaming(field: str) -> Iterator[None]:
    """Name `field` in a refusal that names none."""
    try:
        yield
    except Invalid as error:
        if error.field:
            raise
        raise Invalid(str(error), field) from None


class Busy(EpochalError):
    status = 429


class Unavailable(EpochalError):
    status = 503


class Outage(Unavailable):
    """The database cannot be used just now. Work that meets this is retried, not failed."""


class Diverged(EpochalError):
    """Training blew up. The message names the epoch and a remedy."""
