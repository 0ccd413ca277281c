"""What every route does before its own work: check the query, limit the body, and pass the gate."""

import errno
from collections.abc import AsyncGenerator, Callable, Coroutine, Iterator
from contextlib import suppress
from typing import Any, TypeVar

from fastapi import APIRouter, Request, Response, params
from fastapi.dependencies.models import Dependant
from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute
from pydantic import BaseModel
from starlette.types import Message, Receive

from foldwise.api.gate.relay import Gate, GatedResponse
from foldwise.api.http.json_body import check_size, parse_json
from foldwise.api.http.params import service_of
from foldwise.api.http.validation import explain
from foldwise.domain.core.errors import InvalidInput, quoted, unknown
from foldwise.domain.core.workload import NeedsWorker, in_server_process, require_worker
from foldwise.storage.database import DiskFull

Endpoint = TypeVar("Endpoint", bound=Callable[..., Any])

_SMALL_BODY_BYTES = 512 * 1024
_light_endpoints: set[Callable[..., Any]] = set()


def new_router(prefix: str, tag: str) -> APIRouter:
    return APIRouter(prefix=prefix, tags=[tag], route_class=_Route)


def light(endpoint: Endpoint) -> Endpoint:
    """Mark an endpoint that takes only moments on a small body and a small table. It stands below the route.

    Such a request is answered in the server's own process and never waits at the gate, unless its body,
    a table that it loads or an amount that it checks against a limit proves large. Every request to an
    endpoint without this mark passes the gate.
    """
    _light_endpoints.add(endpoint)
    return endpoint


def _declared_size(request: Request) -> int:
    return int(request.headers.get("content-length", 0))


class _Upload(Request):
    @property
    def limit(self) -> str:
        is_json = self.headers.get("content-type", "").lower().startswith("application/json")
        return "max_json_mb" if is_json else "max_upload_mb"

    async def stream(self) -> AsyncGenerator[bytes, None]:
        limits = service_of(self).settings
        check_size(limits, self.limit, _declared_size(self))
        size = 0
        async for chunk in super().stream():
            size += len(chunk)
            check_size(limits, self.limit, size)
            yield chunk


class _JsonRequest(_Upload):
    @property
    def limit(self) -> str:
        return "max_json_mb"

    async def read(self) -> None:
        """`curl -d` labels JSON as a form. Ignoring the label is safe, as cross-site requests are refused."""
        others = [header for header in self.scope["headers"] if header[0] != b"content-type"]
        self.scope["headers"] = [*others, (b"content-type", b"application/json")]
        if body := await self.body():
            self._json = parse_json(body, service_of(self).settings)


class _RewindableBody:
    """Keeps what has been received, so that the request can start again in a worker."""

    def __init__(self, receive: Receive) -> None:
        self._receive = receive
        self._messages: list[Message] = []
        self._size = 0

    async def receive(self) -> Message:
        message = await self._receive()
        self._messages.append(message)
        self._size += len(message.get("body", b""))
        if self._size > _SMALL_BODY_BYTES:
            require_worker()
        return message

    async def receive_again(self) -> Message:
        return self._messages.pop(0) if self._messages else await self._receive()


class _Route(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()
        read_by_hand = (self.openapi_extra or {}).get("parameters", ())
        known = [*_query_names(self.dependant), *(parameter["name"] for parameter in read_by_hand)]
        body = self.body_field.field_info if self.body_field else None
        takes_json = body is not None and not isinstance(body, params.Form)
        request_type = _JsonRequest if takes_json else _Upload
        is_light = self.endpoint in _light_endpoints

        async def answer(request: Request) -> Response:
            scope = request.scope
            if scope["query_string"]:
                _check_query(request, known)
            gate: Gate | None = request.app.state.gate
            if gate is None:
                return await run_endpoint(request_type(scope, request.receive))
            rewindable = _RewindableBody(request.receive)
            if is_light and _declared_size(request) <= _SMALL_BODY_BYTES:
                with suppress(NeedsWorker), in_server_process():
                    return await run_endpoint(request_type(scope, rewindable.receive))
            request = request_type(scope, rewindable.receive_again)
            check_size(gate.service.settings, request.limit, _declared_size(request))
            return GatedResponse(gate, request.stream(), is_json=request.limit == "max_json_mb")

        async def run_endpoint(request: Request) -> Response:
            if isinstance(request, _JsonRequest):
                await request.read()
            try:
                return await handle(request)
            except RequestValidationError as invalid:
                raise _explained(invalid, body.annotation if body else None) from None
            except OSError as error:
                # A large multipart upload passes through a temporary file.
                if error.errno == errno.ENOSPC:
                    raise DiskFull("The server's disk is full, so nothing was stored.") from error
                raise

        return answer


def _query_names(dependant: Dependant) -> Iterator[str]:
    for parameter in dependant.query_params:
        model = parameter.field_info.annotation
        if isinstance(model, type) and issubclass(model, BaseModel):
            yield from (field.alias or name for name, field in model.model_fields.items())
        else:
            yield parameter.alias
    for dependency in dependant.dependencies:
        yield from _query_names(dependency)


def _check_query(request: Request, known: list[str]) -> None:
    for name, value in request.query_params.multi_items():
        if name not in known:
            raise unknown("query parameter", name, known)
        if "\0" in value:
            raise InvalidInput(f"The query parameter {quoted(name)} cannot hold a NUL character.")


def _explained(invalid: RequestValidationError, body_type: object) -> InvalidInput:
    source, *place = invalid.errors()[0]["loc"]
    errors = [
        error | {"loc": error["loc"][1:]} for error in invalid.errors()[:100] if error["loc"][0] == source
    ]
    if source == "body":
        return explain(errors, invalid.body, body_type)
    return explain(errors, dict.fromkeys(place[:1]), None)
