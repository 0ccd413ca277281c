"""The HTTP API as the command line sees it, whether on a server or in this process."""

import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import httpx
from anyio.from_thread import start_blocking_portal

from foldwise.cli.operate import prepare_kernel_cache, read_settings
from foldwise.domain.core.errors import FoldwiseError, quoted
from foldwise.jobs.forking import start_fork_server

# A large upload is parsed and stored before it is answered, so only connecting has a deadline.
_TIMEOUT = httpx.Timeout(None, connect=10)


@dataclass(frozen=True)
class Api:
    place: str
    request: Callable[..., httpx.Response]

    def send(self, method: str, path: str, **options: Any) -> httpx.Response:
        """Send a request. An error response is raised with the server's own message."""
        try:
            response = self.request(method, path, **options)
        except httpx.HTTPError as error:
            raise FoldwiseError(f"Could not reach {self.place}: {error}.") from error
        if response.status_code == httpx.codes.UNAUTHORIZED:
            raise FoldwiseError(f"{self.place} wants a valid key; set FOLDWISE_API_KEY, or give --api-key.")
        kind = response.headers.get("content-type", "")
        if kind.startswith("application/problem+json"):
            raise FoldwiseError(response.json()["detail"])
        if not response.is_success or (method == "POST" and not kind.startswith("application/json")):
            raise FoldwiseError(
                f"{self.place} does not answer as Foldwise does (status {response.status_code})."
            )
        return response


@contextmanager
def remote(url: str, key: str | None) -> Iterator[Api]:
    if key and not (key.isascii() and key.isprintable()):
        raise FoldwiseError("The API key holds a character that an HTTP header cannot carry.")
    headers = {"Authorization": f"Bearer {key.strip()}"} if key else {}
    try:
        client = httpx.Client(base_url=url, headers=headers, timeout=_TIMEOUT)
    except httpx.InvalidURL as error:
        raise FoldwiseError(f"--url {quoted(url)} is not a URL: {error}.") from error
    with client:
        yield Api(str(client.base_url.copy_with(userinfo=b"")), client.request)


@contextmanager
def in_process() -> Iterator[Api]:
    """Run the whole service in this process, on a temporary database. It opens no port."""
    settings = read_settings()
    prepare_kernel_cache()
    start_fork_server()
    # Imports make many objects and no garbage, so collecting meanwhile would only add a fifth to their time.
    gc.disable()
    from foldwise.api.app import create_app

    gc.freeze()
    gc.enable()

    with TemporaryDirectory(prefix="foldwise-") as folder, start_blocking_portal() as loop:
        private = {
            "database_url": f"sqlite:///{Path(folder) / 'foldwise.db'}",
            "workers": settings.threads,
            "api_keys": (),
            "read_keys": (),
            "root_path": "",
            "dask_scheduler": None,
        }
        app = create_app(settings.model_copy(update=private), has_gate=False)
        client = httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url="http://localhost")
        running = loop.wrap_async_context_manager(app.router.lifespan_context(app))
        running.__enter__()
        try:
            yield Api(
                "The service", lambda *call, **options: loop.call(partial(client.request, *call, **options))
            )
        finally:
            # As a server does, end the lifespan normally: an error thrown into it would skip its clean-up.
            running.__exit__(None, None, None)
