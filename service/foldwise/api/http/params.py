"""Parameters that several routes take."""

from typing import Annotated, TypeAlias

from fastapi import Depends, Header, Query, Request

from foldwise.storage.resources import Status
from foldwise.usecases.paging import Window
from foldwise.usecases.service import Service


def service_of(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


# FastAPI would run a dependency that is not async in a thread.
async def _service(request: Request) -> Service:
    return service_of(request)


async def _window(
    limit: Annotated[int, Query(ge=1, le=10_000, description="The most items to return.")] = 100,
    cursor: Annotated[str | None, Query(description="The `next_cursor` of the page before.")] = None,
) -> Window:
    return Window(limit, cursor)


ServiceDep: TypeAlias = Annotated[Service, Depends(_service)]
WindowDep: TypeAlias = Annotated[Window, Depends(_window)]
Key: TypeAlias = Annotated[
    str | None,
    Header(
        alias="Idempotency-Key",
        max_length=255,
        description="Repeating the request with the same key answers with the first resource.",
    ),
]
Wait: TypeAlias = Annotated[
    float, Query(ge=0, le=600, allow_inf_nan=False, description="Seconds to wait for the work to end.")
]
Cascade: TypeAlias = Annotated[bool, Query(description="Also delete whatever uses it.")]
DatasetFilter: TypeAlias = Annotated[str | None, Query(description="Only those of this dataset.")]
StatusFilter: TypeAlias = Annotated[Status | None, Query(description="Only those with this status.")]
