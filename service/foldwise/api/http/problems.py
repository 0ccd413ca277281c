"""Every error as RFC 9457 problem details."""

import logging
from collections.abc import Mapping
from http import HTTPStatus

from fastapi import Request, Response
from starlette.exceptions import HTTPException

from foldwise.api.http.proxy import route_path
from foldwise.api.http.responses import FastJSON
from foldwise.domain.core.errors import (
    Busy,
    Conflict,
    FoldwiseError,
    InvalidInput,
    LimitExceeded,
    NotFound,
    TooLarge,
    quoted,
)
from foldwise.domain.core.schema import Schema
from foldwise.jobs.pool import WorkerDied
from foldwise.storage.database import DiskFull, Unavailable

log = logging.getLogger(__name__)

MEDIA_TYPE = "application/problem+json"
_STATUSES: dict[type, int] = {
    NotFound: 404,
    Conflict: 409,
    TooLarge: 413,
    InvalidInput: 422,
    LimitExceeded: 422,
    Busy: 429,
    Unavailable: 503,
    WorkerDied: 503,
    DiskFull: 507,
    FoldwiseError: 500,
}


class ProblemDetails(Schema):
    """An error, as RFC 9457 describes it."""

    type: str
    title: str
    status: int
    detail: str
    """One sentence that names the cause and, where it is known, how to fix it."""


def problem(status: int, detail: str, headers: Mapping[str, str] | None = None) -> Response:
    detail = detail.encode(errors="backslashreplace").decode()
    body = ProblemDetails(type="about:blank", title=HTTPStatus(status).phrase, status=status, detail=detail)
    return FastJSON(body, status, headers, MEDIA_TYPE)


def status_of(error: FoldwiseError) -> int:
    return next(_STATUSES[kind] for kind in type(error).__mro__ if kind in _STATUSES)


def problem_of(error: FoldwiseError) -> Response:
    status = status_of(error)
    if status >= 500 and error.__cause__:
        log.warning("%s Cause: %r", error, error.__cause__)
    return problem(status, str(error), {"Retry-After": "5"} if status in (429, 503) else None)


async def refuse(request: Request, error: FoldwiseError) -> Response:
    return problem_of(error)


async def refuse_http(request: Request, error: HTTPException) -> Response:
    # FastAPI wraps whatever is raised while it reads a form.
    if isinstance(error.__cause__, FoldwiseError):
        return await refuse(request, error.__cause__)
    path = quoted(route_path(request.scope))
    details = {
        404: f"There is no route {path}; /docs lists them all.",
        405: f"{path} does not take {request.method}; /docs lists what it takes.",
    }
    return problem(error.status_code, details.get(error.status_code, error.detail), error.headers)
