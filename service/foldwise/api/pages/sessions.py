"""Let a browser sign in with a key, and treat its session cookie as that key from then on.

The cookie holds an expiry time and an HMAC of it under the key. So it does not reveal the key, every replica
can check it without shared state, and it stops working when the key is withdrawn.
"""

import hmac
import re
import time
from typing import NamedTuple
from urllib.parse import parse_qsl

from fastapi import Request, Response
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from foldwise.api.http.problems import problem
from foldwise.api.pages.browser import encoded_path, home_link, page_response, redirect
from foldwise.render.pages.html import render_page
from foldwise.settings import Settings

FORMS_PREFIX = "/ui"
SESSION_SECONDS = 12 * 3600

_COOKIE_PREFIX = "foldwise_session"
_MAX_FORM_BYTES = 32 * 1024
_TOKEN = re.compile(r"([0-9]{1,12})\.[0-9a-f]{64}")
# No segment starts with a dot or is empty, so this can name neither another host nor a path above the prefix.
_OWN_PAGE = re.compile(r"[\w-][\w.-]*(/[\w-][\w.-]*)*(\?[!-~]*)?|\?[!-~]*", re.ASCII)
_FROM_ELSEWHERE = (
    "This request did not come from one of Foldwise's own pages. "
    "If it did, the proxy in front of Foldwise must pass the Host header on."
)


class Session(NamedTuple):
    key: str
    can_write: bool


def session_of(request: Request) -> Session | None:
    """Return the session of a signed-in browser."""
    return request.scope.get("session")


def session_token(key: str, expires: int) -> str:
    signature = hmac.new(key.encode(), f"foldwise session until {expires}".encode(), "sha256")
    return f"{expires}.{signature.hexdigest()}"


class Sessions:
    """This middleware stands outside `Access`, which decides what the key may do."""

    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app = app
        self._sessions = [Session(key.get_secret_value(), can_write=True) for key in settings.api_keys]
        self._sessions += [Session(key.get_secret_value(), can_write=False) for key in settings.read_keys]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or not self._sessions:
            await self._app(scope, receive, send)
            return
        request = Request(scope, receive)
        path = encoded_path(scope)
        if request.method == "POST" and path in ("/sign-in", "/sign-out"):
            response = await self._sign_in_or_out(request, path)
            await response(scope, receive, send)
        elif (session := self._session_in_cookie(request, path)) is None:
            await self._app(scope, receive, send)
        elif _is_from_own_page(request) or _only_opens_a_page(request):
            scope["session"] = session
            scope["headers"] = [*scope["headers"], (b"authorization", f"Bearer {session.key}".encode())]
            await self._app(scope, receive, _marked_private(send))
        else:
            await problem(403, _FROM_ELSEWHERE)(scope, receive, send)

    def _session_in_cookie(self, request: Request, path: str) -> Session | None:
        """A cookie serves to read, and to post the pages' forms. The rest of the API needs the key itself."""
        is_form = request.method == "POST" and path.startswith(f"{FORMS_PREFIX}/")
        if "authorization" in request.headers or not (request.method == "GET" or is_form):
            return None
        for name, token in request.cookies.items():
            match = _TOKEN.fullmatch(token) if name.startswith(_COOKIE_PREFIX) else None
            expires = int(match[1]) if match else 0
            if expires > time.time() and (session := self._signer_of(token, expires)):
                return session
        return None

    def _signer_of(self, token: str, expires: int) -> Session | None:
        signers = [s for s in self._sessions if hmac.compare_digest(token, session_token(s.key, expires))]
        return signers[0] if signers else None

    async def _sign_in_or_out(self, request: Request, path: str) -> Response:
        if not _is_from_own_page(request):
            return problem(403, _FROM_ELSEWHERE)
        if path == "/sign-out":
            return _with_cookie(redirect(request.scope, ""), request, "", seconds=0)
        # Anyone may post here, so nothing large is read.
        body = b""
        async for chunk in request.stream():
            body += chunk
            if len(body) > _MAX_FORM_BYTES:
                return problem(413, "The sign-in form is too large.")
        form = dict(parse_qsl(body.decode(errors="replace")))
        wanted = form.get("wanted", "")
        if not _OWN_PAGE.fullmatch(wanted):
            wanted = ""
        expires = int(time.time()) + SESSION_SECONDS
        # Signing with the offered key and checking the signature compares the keys in constant time.
        token = session_token(form.get("key", "").strip(), expires)
        if self._signer_of(token, expires) is None:
            error = "That is not one of this server's keys."
            page = render_page("sign_in", home=home_link(request.scope), wanted=wanted, error=error)
            return page_response(page, 403)
        return _with_cookie(redirect(request.scope, wanted), request, token, SESSION_SECONDS)


def _is_from_own_page(request: Request) -> bool:
    """Guard against cross-site request forgery. SameSite cannot, since to it another port is the same site.

    Browsers send Sec-Fetch-Site over TLS and to loopback, and elsewhere still send Origin with a POST.
    """
    if site := request.headers.get("sec-fetch-site"):
        return site in ("same-origin", "none")
    origin = request.headers.get("origin")
    if origin is None:
        return request.method == "GET"
    return origin.partition("://")[2] == request.headers.get("host")


def _only_opens_a_page(request: Request) -> bool:
    """A link from anywhere may open a report, since the linking page learns nothing by it."""
    return request.method == "GET" and request.headers.get("sec-fetch-dest") == "document"


def _with_cookie(response: Response, request: Request, token: str, seconds: int) -> Response:
    # The browser's Origin shows the scheme and port that it sees, whatever a proxy does in between.
    origin = request.headers.get("origin", "")
    # Cookies are shared among ports, so two servers on one host need different names.
    port = re.search(r":([0-9]+)$", origin)
    name = f"{_COOKIE_PREFIX}_{port[1]}" if port else _COOKIE_PREFIX
    # Without a path, the cookie belongs to the folder of the form's address, which is the server's prefix.
    response.set_cookie(
        name, token, seconds, path=None, secure=origin.startswith("https:"), httponly=True, samesite="lax"
    )
    return response


def _marked_private(send: Send) -> Send:
    """A shared cache knows to skip an answer to an Authorization header, but not one to a cookie."""

    async def send_marked(message: Message) -> None:
        if message["type"] == "http.response.start":
            MutableHeaders(scope=message).setdefault("Cache-Control", "private")
        await send(message)

    return send_marked
