"""Access control: only local clients may call or, once API keys are set, only clients with a key."""

import hashlib
import hmac
import re
from contextlib import suppress
from functools import lru_cache
from ipaddress import ip_address
from urllib.parse import urlsplit

from fastapi import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from foldwise.api.http.problems import problem
from foldwise.api.http.proxy import route_path
from foldwise.domain.core.errors import quoted
from foldwise.settings import Settings

PUBLIC_PATHS = {"/health", "/ready", "/docs", "/openapi.json"}
DOCS_FILES = "/docs/static"
# They store nothing. Any other POST needs a full key, so a new route is closed until it is listed here.
_POSTS_THAT_READ = re.compile(r"(/metrics/[\w-]+|/(models|trees|cv-jobs|ui/jobs)/\w+/(predict|evaluate))/?")


@lru_cache(maxsize=64)
def is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ip_address(host).is_loopback
    return host == "localhost"


class Access:
    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app = app
        self._has_keys = settings.has_keys
        self._full_keys = [_digest(key.get_secret_value().encode()) for key in settings.api_keys]
        self._read_keys = [_digest(key.get_secret_value().encode()) for key in settings.read_keys]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = None
        if scope["type"] == "http":
            refusal = self._check_key(scope) if self._has_keys else _check_is_local(scope)
        await (refusal or self._app)(scope, receive, send)

    def _check_key(self, scope: Scope) -> Response | None:
        path = route_path(scope)
        if path in PUBLIC_PATHS or path.startswith(f"{DOCS_FILES}/"):
            return None
        offered = _digest(_offered_key(scope))
        if _is_among(offered, self._full_keys):
            return None
        if not _is_among(offered, self._read_keys):
            detail = 'Send a valid key, as "Authorization: Bearer KEY".'
            return problem(401, detail, {"WWW-Authenticate": "Bearer"})
        if only_reads(scope["method"], path):
            return None
        return problem(403, "This key may read and predict, but not create, cancel or delete.")


def only_reads(method: str, path: str) -> bool:
    """Whether a key of FOLDWISE_READ_KEYS may make this call."""
    return method in ("GET", "HEAD") or (method == "POST" and _POSTS_THAT_READ.fullmatch(path) is not None)


def _offered_key(scope: Scope) -> bytes:
    scheme, _, key = dict(scope["headers"]).get(b"authorization", b"").partition(b" ")
    return bytes(key.strip()) if scheme.lower() == b"bearer" else b""


def _digest(key: bytes) -> bytes:
    """Digests all have one length, so that the time of a comparison does not give away a key's length."""
    return hashlib.sha256(key).digest()


def _is_among(digest: bytes, known: list[bytes]) -> bool:
    return sum(hmac.compare_digest(digest, other) for other in known) > 0


def _check_is_local(scope: Scope) -> Response | None:
    """Refuse cross-site requests and DNS rebinding, both of which show in a request's headers."""
    headers = dict(scope["headers"])
    host = headers.get(b"host", b"").decode("latin-1")
    origin = headers.get(b"origin", b"").decode("latin-1")
    advice = "set FOLDWISE_API_KEYS to serve others"
    if not is_loopback(_host_name(host)) or not is_loopback(scope["server"][0]):
        return problem(403, f"Host {quoted(host)} was not reached on this machine's loopback; {advice}.")
    if origin and origin.partition("://")[2] != host:
        return problem(403, f"Origin {quoted(origin)} is another site; {advice}.")
    return None


@lru_cache(maxsize=64)
def _host_name(header: str) -> str:
    with suppress(ValueError):
        return urlsplit(f"//{header}").hostname or ""
    return ""
