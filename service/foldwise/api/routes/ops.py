"""Routes for whoever runs the service."""

from typing import Literal

from fastapi import Request
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST, Gauge, generate_latest

from foldwise.api.http.params import ServiceDep
from foldwise.api.http.routing import light, new_router
from foldwise.domain.core.schema import Schema
from foldwise.storage.database import Unavailable
from foldwise.usecases import health

router = new_router("", "operations")

_JOBS = Gauge("foldwise_jobs", "Unfinished jobs in the database, over all replicas.", ["status"])
_HEAVY_REQUESTS = Gauge("foldwise_heavy_requests", "Heavy requests on this server.", ["status"])
_DATABASE_UP = Gauge("foldwise_database_up", "1 if the database answers, else 0.")


class Health(Schema):
    status: Literal["ok"] = "ok"


@router.get("/health", summary="Is the server alive?")
@light
async def get_health() -> Health:
    return Health()


@router.get("/ready", summary="Are the database and the workers ready?")
@light
def get_readiness(service: ServiceDep) -> Health:
    """503 while the database is down or its disk is full, and while kernels compile after an install."""
    health.check_ready(service)
    return Health()


@router.get("/ops/metrics", summary="Get metrics for Prometheus", response_class=PlainTextResponse)
@light
def get_figures(request: Request, service: ServiceDep) -> PlainTextResponse:
    """It answers while the database is down too, without `foldwise_jobs`."""
    try:
        jobs = health.count_unfinished_jobs(service)
    except Unavailable:
        jobs = {}
        _JOBS.clear()
    _DATABASE_UP.set(bool(jobs))
    for status, count in jobs.items():
        _JOBS.labels(status).set(count)
    if gate := request.app.state.gate:
        for status, count in gate.admission.counts.items():
            _HEAVY_REQUESTS.labels(status).set(count)
    return PlainTextResponse(generate_latest(), media_type=CONTENT_TYPE_LATEST)
