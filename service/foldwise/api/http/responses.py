"""Answers in JSON, streamed answers, and those that wait for a job."""

from collections.abc import Callable, Iterator
from itertools import chain
from typing import Any

import numpy as np
import orjson
from fastapi import Response
from fastapi.responses import JSONResponse, StreamingResponse
from pydantic import BaseModel
from starlette.types import Receive, Scope, Send

from foldwise.usecases import jobs

# In a worker, the scope has under this key a function that hands a response to the server.
SEND_FROM_SERVER = "foldwise.send_from_server"
_HELD_BYTES = 32 * 2**20


class AnswerAborted(Exception):
    """An answer that has begun cannot be finished. Its connection is closed, so that the client can tell."""


class FastJSON(JSONResponse):
    """Writes NumPy arrays without making Python objects of them. NaN becomes null."""

    def render(self, content: Any) -> bytes:
        return dumps(content)


def dumps(content: Any) -> bytes:
    return orjson.dumps(content, default=_plain, option=orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_UTC_Z)


def _plain(value: object) -> object:
    if isinstance(value, BaseModel):
        return orjson.Fragment(value.model_dump_json(by_alias=True))
    if isinstance(value, np.ndarray):
        return value.tolist()
    raise TypeError(type(value))


def streamed(pieces: Iterator[bytes], media_type: str) -> Response:
    """The first pieces are made before the answer begins, so that an error in them still gets its status."""
    held: list[bytes] = []
    size = 0
    for piece in pieces:
        held.append(piece)
        size += len(piece)
        if size > _HELD_BYTES:
            return StreamingResponse(chain(held, pieces), media_type=media_type)
    return Response(b"".join(held), media_type=media_type)


def created(response: Response, location: str) -> None:
    response.headers["Location"] = location
    response.status_code = 201


class JobResponse(Response):
    """Waits up to `seconds` for a job that has just been queued, and answers 201 if it has ended, else 202.

    It is always the server that waits, so that no worker is kept from other work meanwhile.
    """

    def __init__(
        self, kind: jobs.TrackedKind[Any], id: str, seconds: float, describe: Callable[[Any], BaseModel]
    ) -> None:
        super().__init__()
        self._kind = kind
        self._id = id
        self._seconds = seconds
        self._describe = describe

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if send_from_server := scope.get(SEND_FROM_SERVER):
            send_from_server(self)
            return
        service = scope["app"].state.service
        service.runner.wake()
        row = await jobs.wait(service, self._kind, self._id, self._seconds)
        headers = {"Location": f"{scope['route'].path}/{self._id}"}
        await FastJSON(self._describe(row), 201 if row.ended else 202, headers)(scope, receive, send)


def accepted(model: type[BaseModel]) -> dict[int | str, dict[str, Any]]:
    return {202: {"model": model, "description": "The work goes on; GET the `Location` with `?wait=`."}}
