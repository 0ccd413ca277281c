"""Recognise a browser, and answer it with a page or a redirect.

Every link and redirect is relative, so that the pages work under any path prefix.
"""

from fastapi.responses import HTMLResponse, RedirectResponse
from starlette.datastructures import Headers
from starlette.types import Scope

from foldwise.render.pages.html import HtmlPage

# Java's HttpURLConnection asks for this by default, although it is no browser.
_JAVA_ACCEPTS = "text/html, image/gif"


def wants_page(scope: Scope) -> bool:
    """Tell whether the request puts HTML first, as a browser does when it opens a page."""
    accepted = Headers(scope=scope).get("accept", "")
    return accepted.startswith("text/html") and not accepted.startswith(_JAVA_ACCEPTS)


def encoded_path(scope: Scope) -> str:
    """Return the path as it was sent, still percent-encoded, without the server's prefix."""
    path: str = scope["raw_path"].decode("latin-1")
    prefix = scope.get("root_path", "")
    return path.removeprefix(prefix) if f"{path}/".startswith(f"{prefix}/") else path


def home_link(scope: Scope) -> str:
    """Return the link from the requested page to the home page. Other links are appended to it."""
    path = encoded_path(scope)
    if not path:
        return f"{scope['root_path']}/"
    return "../" * (path.count("/") - 1) or "./"


def page_response(page: HtmlPage, status: int = 200) -> HTMLResponse:
    headers = {
        "Content-Security-Policy": f"{page.policy}; frame-ancestors 'none'",
        "Cache-Control": "private, no-cache",
    }
    return HTMLResponse(page.html, status, headers)


def redirect(scope: Scope, path: str) -> RedirectResponse:
    """Send the browser on from a form, so that a reload does not post it again. `path` has no first slash."""
    return RedirectResponse(home_link(scope) + path, 303)
