"""Routes for whoever runs the service."""

from typing import Literal

from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST, Gauge, generate_latest

from foldwise.api.http.params import ServiceDep
from foldwise.api.http.routing import new_router
from foldwise.domain.core.schema import Schema
from foldwise.usecases import health

router = new_router("", "operations")

_JOBS = Gauge("foldwise_jobs", "Unfinished jobs in the database, over all replicas.", ["status"])


class Health(Schema):
    status: Literal["ok"] = "ok"


@router.get("/health", summary="Is the server alive?")
async def get_health() -> Health:
    return Health()


@router.get("/ready", summary="Are the database and the workers ready?")
def get_readiness(service: ServiceDep) -> Health:
    """503 while the database is down, and while kernels compile after an install. Jobs may be posted then."""
    health.check_ready(service)
    return Health()


@router.get("/ops/metrics", summary="Figures for Prometheus", response_class=PlainTextResponse)
def get_figures(service: ServiceDep) -> PlainTextResponse:
    for status in ("queued", "running"):
        _JOBS.labels(status).set(health.count_jobs(service, status))
    return PlainTextResponse(generate_latest(), media_type=CONTENT_TYPE_LATEST)
