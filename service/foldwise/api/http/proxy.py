"""Serving behind a reverse proxy, which may end TLS and may publish the service under a path prefix."""

import re
from http import HTTPStatus

from starlette.types import ASGIApp, Message, Receive, Scope, Send

_ORIGIN = re.compile(rb"https?://[^/]*")


def route_path(scope: Scope) -> str:
    """The request's path without the prefix."""
    return str(scope["path"]).removeprefix(scope.get("root_path", ""))


class BehindProxy:
    """Makes every `Location` a path, so that no header has to be trusted for the scheme or the host."""

    def __init__(self, app: ASGIApp, root_path: str) -> None:
        self._app = app
        self._root_path = root_path

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        prefix = self._root_path
        if prefix:
            scope["root_path"] = prefix
            # Some proxies strip the prefix and some do not.
            if not scope["path"].startswith(f"{prefix}/"):
                scope["path"] = prefix + ("/" if scope["path"] == prefix else scope["path"])

        async def send_with_public_location(message: Message) -> None:
            if message["type"] == "http.response.start" and message["status"] != HTTPStatus.OK:
                message["headers"] = [
                    (name, self._public(value) if name == b"location" else value)
                    for name, value in message["headers"]
                ]
            await send(message)

        await self._app(scope, receive, send_with_public_location)

    def _public(self, location: bytes) -> bytes:
        # Starlette's redirect of a trailing slash is a whole URL, whose path has the prefix already.
        if origin := _ORIGIN.match(location):
            return location[origin.end() :]
        return self._root_path.encode() + location if location.startswith(b"/") else location
