"""What every route does before its own work: refuse unknown parameters, and read the body within limits."""

import errno
from collections.abc import AsyncGenerator, Callable, Coroutine, Iterator
from typing import Any

from fastapi import APIRouter, Request, Response, params
from fastapi.dependencies.models import Dependant
from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute
from pydantic import BaseModel

from foldwise.api.http.json_body import check_size, parse_json
from foldwise.api.http.params import service_of
from foldwise.api.http.validation import explain
from foldwise.domain.core.errors import InvalidInput, quoted, unknown
from foldwise.storage.database import DiskFull


def new_router(prefix: str, tag: str) -> APIRouter:
    return APIRouter(prefix=prefix, tags=[tag], route_class=_Route)


class _Upload(Request):
    limit = "max_upload_mb"

    async def stream(self) -> AsyncGenerator[bytes, None]:
        limits = service_of(self).settings
        check_size(limits, self.limit, int(self.headers.get("content-length", 0)))
        size = 0
        async for chunk in super().stream():
            size += len(chunk)
            check_size(limits, self.limit, size)
            yield chunk


class _JsonRequest(_Upload):
    limit = "max_json_mb"

    async def read(self) -> None:
        """`curl -d` calls JSON a form. Overlooking that is safe, since no other site's page is let in."""
        others = [header for header in self.scope["headers"] if header[0] != b"content-type"]
        self.scope["headers"] = [*others, (b"content-type", b"application/json")]
        if body := await self.body():
            self._json = parse_json(body, service_of(self).settings)


class _Route(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()
        read_by_hand = (self.openapi_extra or {}).get("parameters", ())
        known = [*_query_names(self.dependant), *(parameter["name"] for parameter in read_by_hand)]
        body = self.body_field.field_info if self.body_field else None
        takes_json = body is not None and not isinstance(body, params.Form)

        async def checked(request: Request) -> Response:
            request = (_JsonRequest if takes_json else _Upload)(request.scope, request.receive)
            if request.scope["query_string"]:
                _check_query(request, known)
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

        return checked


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
