"""The worker's side of the gate: answer one request with the same routes that the server has."""

import asyncio
import os
import socket
import traceback
from collections.abc import Callable, Iterator
from functools import cache
from typing import BinaryIO, NamedTuple

from fastapi import FastAPI, Response
from starlette.types import Message, Scope

from foldwise import logs
from foldwise.api.gate.channel import send_message
from foldwise.api.http.responses import SEND_FROM_SERVER
from foldwise.jobs import child
from foldwise.storage.resources import Kind
from foldwise.usecases.service import WorkerService

CHUNK_BYTES = 2**20


class Uses(NamedTuple):
    """The request reads this resource, and should stop if it is deleted."""

    kind: Kind
    id: str


class Done(NamedTuple):
    """The worker's last message about a request."""

    messages: list[Message]
    """The rest of the answer. A client that has it all may leave, which must not stop the worker."""
    response: Response | None = None
    """An answer that the server sends by itself instead."""
    fault: str | None = None
    """The traceback of an unexpected error."""


def answer(new_app: Callable[[], FastAPI], scope: Scope, request_id: str | None) -> None:
    """The body arrives as an open file. All but `Uses` and `Done` of what goes back are ASGI messages."""
    logs.job_id.set(None)
    logs.request_id.set(request_id)
    channel = child.channel()
    _, (descriptor,), _, _ = socket.recv_fds(channel, 1, 1)
    try:
        with os.fdopen(descriptor, "rb") as body:
            done = _event_loop().run_until_complete(_answer(_app(new_app), scope, body, channel))
    except Exception:
        done = Done([], fault=traceback.format_exc())
    finally:
        logs.request_id.set(None)
    send_message(channel, done)


@cache
def _event_loop() -> asyncio.AbstractEventLoop:
    return asyncio.new_event_loop()


@cache
def _app(new_app: Callable[[], FastAPI]) -> FastAPI:
    app = new_app()
    app.state.service = WorkerService(child.repository())
    app.state.gate = None
    app.add_exception_handler(Exception, _raise_again)
    return app


def _raise_again(request: object, error: Exception) -> Response:
    """Starlette would otherwise send a 500 of its own."""
    raise error


async def _answer(app: FastAPI, scope: Scope, body: BinaryIO, channel: socket.socket) -> Done:
    unsent: list[Message] = []
    for_server: list[Response] = []

    async def receive() -> Message:
        chunk = body.read(CHUNK_BYTES)
        return {"type": "http.request", "body": chunk, "more_body": len(chunk) == CHUNK_BYTES}

    async def send(message: Message) -> None:
        for piece in _in_pieces(message):
            unsent.append(piece)
            while piece.get("more_body") and unsent:
                send_message(channel, unsent.pop(0))

    @cache
    def report_use(kind: Kind, id: str) -> None:
        send_message(channel, Uses(kind, id))

    app.state.service.note_use = report_use
    # From version 2.4 on, a streaming response does not listen for a disconnect. The server does that.
    scope["asgi"] = {"version": "3.0", "spec_version": "2.4"}
    scope[SEND_FROM_SERVER] = for_server.append
    await app(scope, receive, send)
    return Done(unsent, for_server[0] if for_server else None)


def _in_pieces(message: Message) -> Iterator[Message]:
    """The server passes on one piece at a time, and so never holds a large answer."""
    body = message.get("body", b"")
    if len(body) <= CHUNK_BYTES:
        yield message
        return
    for start in range(0, len(body), CHUNK_BYTES):
        end = start + CHUNK_BYTES
        yield {
            "type": message["type"],
            "body": bytes(body[start:end]),
            "more_body": end < len(body) or message.get("more_body", False),
        }
