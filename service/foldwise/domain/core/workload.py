"""Keeps heavy work out of the server's own process.

The server starts a small request itself, which is quickest. Code that then finds the work to be heavy calls
`require_worker`, and the request starts again in a worker process, where it can be limited and stopped.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

# The largest table that the server works on by itself.
SMALL_ROWS = 25_000
SMALL_CELLS = 250_000


class NeedsWorker(BaseException):
    """Like a cancellation, this is no `Exception`, so that no error handler on its way swallows it."""


@dataclass
class _Request:
    can_restart: bool = True


# Threads get a copy of the context, so the value is an object that they share.
_request: ContextVar[_Request | None] = ContextVar("request_in_server", default=None)


@contextmanager
def in_server_process() -> Iterator[None]:
    token = _request.set(_Request())
    try:
        yield
    finally:
        _request.reset(token)


def is_in_server_process() -> bool:
    return _request.get() is not None


def require_worker() -> None:
    """Start the current request again in a worker. In a worker or a job, this does nothing."""
    request = _request.get()
    if request is not None and request.can_restart:
        raise NeedsWorker


def forbid_restart() -> None:
    """The current request is about to store something, which it must not do twice."""
    if request := _request.get():
        request.can_restart = False
