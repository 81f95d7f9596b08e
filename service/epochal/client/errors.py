"""The errors that only a client meets. The server's arrive as the classes of `epochal.errors`."""

from epochal.errors import EpochalError, Unavailable


class Unreachable(Unavailable, ConnectionError):
    """No server answered."""


class Unsuccessful(EpochalError):
    """The work that was waited for has failed or was cancelled."""
