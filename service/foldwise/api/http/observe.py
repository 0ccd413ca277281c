"""Give each request an id, a line in the log and an entry in the Prometheus histogram."""

import logging
import re
import secrets
import time

from prometheus_client import Histogram
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from foldwise import logs
from foldwise.api.http.problems import problem
from foldwise.api.http.responses import AnswerAborted

log = logging.getLogger(__name__)

_DURATIONS = Histogram(
    "foldwise_request_seconds",
    "Time to answer a request.",
    ["operation", "status"],
    buckets=(0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10, 60),
)
_REQUEST_ID = re.compile(rb"[\w.-]{1,64}")
_CLIENT_LEFT = 499


class Observe:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        offered = dict(scope["headers"]).get(b"x-request-id", b"")
        request_id = offered.decode() if _REQUEST_ID.fullmatch(offered) else secrets.token_hex(8)
        logs.request_id.set(request_id)
        started = time.perf_counter()
        status = 0
        location = b""

        async def send_with_id(message: Message) -> None:
            nonlocal status, location
            if message["type"] == "http.response.start":
                status, headers = message["status"], message["headers"]
                location = dict(headers).get(b"location", b"")
                added = (b"x-request-id", request_id.encode()), (b"x-content-type-options", b"nosniff")
                message["headers"] = [*headers, *added]
            await send(message)

        try:
            await self._app(scope, receive, send_with_id)
        except ClientDisconnect:
            status = _CLIENT_LEFT
        except AnswerAborted as reason:
            log.warning("The answer was cut short: %s", reason)
        except Exception:
            log.exception("The request met a fault")
            if status:
                raise
            detail = f"The request met a fault in Foldwise; the server's log has it under {request_id}."
            await problem(500, detail)(scope, receive, send_with_id)
        finally:
            seconds = time.perf_counter() - started
            _DURATIONS.labels(getattr(scope.get("route"), "name", "none"), status).observe(seconds)
            # The path as sent is still percent-encoded, so it cannot break a line.
            path = scope["raw_path"].decode("latin-1")
            created = f" {location.decode()}" if location else ""
            log.info("%s %s %d%s %.1f ms", scope["method"], path, status, created, seconds * 1000)
