"""Show a browser each error as a page. Other clients get the problem JSON unchanged."""

from http import HTTPStatus

import orjson
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from foldwise.api.http.problems import MEDIA_TYPE
from foldwise.api.pages.browser import encoded_path, home_link, page_response, wants_page
from foldwise.render.pages.html import HtmlPage, render_page


class ErrorPages:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or not wants_page(scope):
            await self._app(scope, receive, send)
            return
        problem_headers: Headers | None = None

        async def send_or_replace(message: Message) -> None:
            nonlocal problem_headers
            if message["type"] == "http.response.start":
                headers = Headers(raw=message["headers"])
                problem_headers = headers if headers.get("content-type") == MEDIA_TYPE else None
            if problem_headers is None:
                await send(message)
            elif message["type"] == "http.response.body":
                # A problem is short, so its body is a single message.
                problem = orjson.loads(message["body"])
                response = page_response(
                    _page(scope, problem["status"], problem["detail"]), problem["status"]
                )
                for name, value in problem_headers.items():
                    response.headers.setdefault(name, value)
                await response(scope, receive, send)

        await self._app(scope, receive, send_or_replace)


def _page(scope: Scope, status: int, detail: str) -> HtmlPage:
    home = home_link(scope)
    if status == HTTPStatus.UNAUTHORIZED:
        return render_page("sign_in", home=home, wanted=_wanted_page(scope), error=None)
    is_form = scope["method"] == "POST"
    return render_page("error", home=home, title=HTTPStatus(status).phrase, detail=detail, is_form=is_form)


def _wanted_page(scope: Scope) -> str:
    """A form cannot be posted again after the sign-in, so it leads to the home page."""
    if scope["method"] != "GET":
        return ""
    query = scope["query_string"].decode("latin-1")
    return encoded_path(scope).removeprefix("/") + (f"?{query}" if query else "")
