"""The application: its routes, and the middleware around them."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cache

from anyio.to_thread import current_default_thread_limiter
from fastapi import FastAPI
from fastapi_offline import FastAPIOffline
from starlette.exceptions import HTTPException

from foldwise.api.gate.relay import Gate
from foldwise.api.http import openapi, problems
from foldwise.api.http.access import DOCS_FILES, Access
from foldwise.api.http.observe import Observe
from foldwise.api.http.proxy import BehindProxy
from foldwise.api.pages.error_pages import ErrorPages
from foldwise.api.pages.sessions import Sessions
from foldwise.api.routes import (
    cv_jobs,
    datasets,
    feature_scores,
    forms,
    inspection,
    metrics,
    models,
    ops,
    pages,
    plots,
    splits,
    trees,
)
from foldwise.domain.core.errors import FoldwiseError
from foldwise.settings import Settings
from foldwise.usecases.datasets import store_samples
from foldwise.usecases.service import Service


def create_app(settings: Settings, *, has_gate: bool = True) -> FastAPI:
    """Without the gate, every request is answered in this process, which suits a single user."""
    service = Service(settings)
    store_samples(service)

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        # With the default of 40, cancels that wait for a locked row could leave no thread for other requests.
        current_default_thread_limiter().total_tokens = 200
        service.runner.start()
        yield
        service.close()

    app = FastAPIOffline(
        title="Foldwise",
        summary="How good is this model, really?",
        description=(
            "Open a call and press **Try it out**: the examples run on built-in samples such as `iris`. "
            "Start with `POST /cv-jobs`, then find its report among the [jobs](./)."
        ),
        swagger_ui_parameters={"defaultModelsExpandDepth": 0},
        lifespan=lifespan,
        redoc_url=None,
        static_url=DOCS_FILES,
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.service = service
    app.state.gate = Gate(service, create_worker_app) if has_gate else None
    _add_routes(app)
    app.add_middleware(Access, settings)
    app.add_middleware(Sessions, settings)
    app.add_middleware(BehindProxy, settings.root_path)
    app.add_middleware(Observe)
    app.add_middleware(ErrorPages)
    from_routes = app.openapi
    app.openapi = cache(lambda: openapi.complete(from_routes(), with_keys=settings.has_keys))  # type: ignore[method-assign]
    return app


def create_worker_app() -> FastAPI:
    """The routes alone. The server has checked access before a request reaches a worker."""
    app = FastAPI(openapi_url=None)
    _add_routes(app)
    return app


def _add_routes(app: FastAPI) -> None:
    app.exception_handler(FoldwiseError)(problems.refuse)
    app.exception_handler(HTTPException)(problems.refuse_http)
    for module in (
        datasets,
        feature_scores,
        splits,
        cv_jobs,
        models,
        inspection,
        trees,
        metrics,
        plots,
        pages,
        forms,
        ops,
    ):
        app.include_router(module.router)
