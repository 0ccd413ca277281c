"""Who may call: this machine alone or, once keys are set, whoever has one."""

import hashlib
import hmac
from contextlib import suppress
from functools import lru_cache
from ipaddress import ip_address
from urllib.parse import urlsplit

from fastapi import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from foldwise.api.http.problems import problem
from foldwise.domain.core.errors import quoted
from foldwise.settings import Settings

PUBLIC_PATHS = {"/health", "/ready", "/docs", "/openapi.json"}
DOCS_FILES = "/docs/static"


@lru_cache(maxsize=64)
def is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ip_address(host).is_loopback
    return host == "localhost"


class Access:
    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app = app
        # Digests have one length, so that a comparison does not give away a key's either.
        self._digests = [
            hashlib.sha256(key.get_secret_value().encode()).digest() for key in settings.api_keys
        ]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = None
        if scope["type"] == "http":
            refusal = self._without_key(scope) if self._digests else _from_elsewhere(scope)
        await (refusal or self._app)(scope, receive, send)

    def _without_key(self, scope: Scope) -> Response | None:
        path = scope["path"]
        if path in PUBLIC_PATHS or path.startswith(f"{DOCS_FILES}/"):
            return None
        scheme, _, key = dict(scope["headers"]).get(b"authorization", b"").partition(b" ")
        offered = hashlib.sha256(key.strip()).digest()
        if scheme.lower() == b"bearer" and sum(
            hmac.compare_digest(offered, known) for known in self._digests
        ):
            return None
        return problem(
            401, 'Send a valid key, as "Authorization: Bearer KEY".', {"WWW-Authenticate": "Bearer"}
        )


def _from_elsewhere(scope: Scope) -> Response | None:
    """A web page can make a browser post to loopback, or point its own name at it; headers show both."""
    headers = dict(scope["headers"])
    host = headers.get(b"host", b"").decode("latin-1")
    origin = headers.get(b"origin", b"").decode("latin-1")
    mend = "set FOLDWISE_API_KEYS to serve others"
    if not is_loopback(_host_name(host)) or not is_loopback(scope["server"][0]):
        return problem(403, f"Host {quoted(host)} was not reached on this machine's loopback; {mend}.")
    if origin and origin.partition("://")[2] != host:
        return problem(403, f"Origin {quoted(origin)} is another site; {mend}.")
    return None


@lru_cache(maxsize=64)
def _host_name(header: str) -> str:
    with suppress(ValueError):
        return urlsplit(f"//{header}").hostname or ""
    return ""
