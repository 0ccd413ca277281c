"""The gate for heavy work: such a request is answered by a worker process, and the server only relays it.

A process, unlike a thread, can be stopped at any moment, has memory of its own to measure, and does not
compete with small requests for the interpreter's lock.
"""

import asyncio
import errno
import socket
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine
from concurrent.futures.process import BrokenProcessPool
from contextlib import suppress
from tempfile import TemporaryFile
from typing import Any, BinaryIO, TypeVar

from anyio.to_thread import run_sync
from fastapi import FastAPI, Response
from starlette.requests import ClientDisconnect
from starlette.types import Receive, Scope, Send

from foldwise import logs
from foldwise.api.gate import worker as worker_side
from foldwise.api.gate.channel import receive_message
from foldwise.api.gate.worker import CHUNK_BYTES, Done, Uses
from foldwise.api.http.problems import problem, problem_of
from foldwise.api.http.responses import AnswerAborted
from foldwise.domain.core.errors import FoldwiseError, NotFound, quoted
from foldwise.jobs.admission import Admission, Ticket
from foldwise.jobs.pool import CHECK_SECONDS, Worker
from foldwise.settings import MB
from foldwise.storage import resources
from foldwise.storage.database import DiskFull, Unavailable
from foldwise.usecases.service import Service

Result = TypeVar("Result")

# A file takes about this many times its size while it is read, and JSON becomes an object for each value.
_MEMORY_PER_FILE_BYTE = 4.5
_MEMORY_PER_JSON_BYTE = 12
# A client that neither sends nor reads for so long loses its place.
_STALL_SECONDS = 60
_SCOPE_KEYS = (
    "type",
    "http_version",
    "method",
    "scheme",
    "server",
    "root_path",
    "path",
    "raw_path",
    "query_string",
    "headers",
    "session",
)


class _ClientStalled(Exception):
    pass


class Gate:
    def __init__(self, service: Service, new_app: Callable[[], FastAPI]) -> None:
        """A worker calls `new_app` for the routes, so it must be a function at the top of a module."""
        self.service = service
        self.new_app = new_app
        self.admission = Admission(service.settings)


class GatedResponse(Response):
    """Stores the request's body, waits for its turn, and relays what a worker answers."""

    def __init__(self, gate: Gate, body: AsyncIterator[bytes], *, is_json: bool) -> None:
        super().__init__()
        self._gate = gate
        self._service = gate.service
        self._body = body
        self._memory_per_byte = _MEMORY_PER_JSON_BYTE if is_json else _MEMORY_PER_FILE_BYTE
        self._used: list[Uses] = []
        self._has_begun = False

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            with self._gate.admission.ticket() as ticket, TemporaryFile() as file:
                size = await _spool(self._body, file)
                turn = self._gate.admission.wait_for_turn(ticket, size / MB * self._memory_per_byte)
                await _first_of(turn, _raise_on_disconnect(receive))
                done = await self._run_in_worker(ticket, scope, file, receive, send)
        except FoldwiseError as error:
            if self._has_begun:
                raise AnswerAborted(str(error)) from error
            await problem_of(error)(scope, receive, send)
            return
        except _ClientStalled as error:
            if self._has_begun:
                raise AnswerAborted(f"The client read nothing for {_STALL_SECONDS} s.") from error
            detail = f"No more of the request's body arrived for {_STALL_SECONDS} s, so nothing was done."
            await problem(408, detail, {"Connection": "close"})(scope, receive, send)
            return
        if done.fault:
            raise RuntimeError(f"In a worker process:\n{done.fault}")
        if done.response:
            await done.response(scope, receive, send)
        for message in done.messages:
            await send(message)

    async def _run_in_worker(
        self, ticket: Ticket, scope: Scope, file: BinaryIO, receive: Receive, send: Send
    ) -> Done:
        pool = self._service.runner.pool
        worker = await run_sync(pool.take)
        try:
            socket.send_fds(worker.channel, [b"."], [file.fileno()])
            request = {key: scope[key] for key in _SCOPE_KEYS if key in scope}
            worker.submit(worker_side.answer, self._gate.new_app, request, logs.request_id.get())
            return await _first_of(
                self._relay(worker, send), self._supervise(worker, ticket), _raise_on_disconnect(receive)
            )
        except (EOFError, ConnectionError, BrokenProcessPool) as error:
            raise await run_sync(worker.death) from error
        except BaseException:
            await run_sync(worker.kill)
            raise
        finally:
            await run_sync(pool.give_back, worker)

    async def _relay(self, worker: Worker, send: Send) -> Done:
        while not isinstance(message := await receive_message(worker.channel), Done):
            if isinstance(message, Uses):
                self._used.append(message)
                continue
            self._has_begun = True
            await _unless_stalled(send(message))
            # Neither call above need wait, and other requests must have their turn.
            await asyncio.sleep(0)
        return message

    async def _supervise(self, worker: Worker, ticket: Ticket) -> Any:
        """Never returns, but raises when the work must stop."""
        while True:
            await asyncio.sleep(CHECK_SECONDS)
            worker.check_limits("The request")
            self._gate.admission.record_memory(ticket, worker.task_mb)
            if self._used:
                await run_sync(self._check_resources_exist)

    def _check_resources_exist(self) -> None:
        """The database is asked, because any replica may have deleted one."""
        with suppress(Unavailable):
            for kind, id in self._used.copy():
                if not self._service.exists(kind, id):
                    noun = resources.noun(kind)
                    raise NotFound(f"The {noun} {quoted(id)} was deleted while the request was using it.")


async def _spool(body: AsyncIterator[bytes], file: BinaryIO) -> int:
    """Write the body to a file and return its size. A waiting request thus holds no memory."""
    chunks: list[bytes] = []
    size = written = 0
    try:
        while (chunk := await _unless_stalled(anext(body, None))) is not None:
            chunks.append(chunk)
            size += len(chunk)
            if size - written > 4 * CHUNK_BYTES:
                await run_sync(file.writelines, chunks)
                chunks.clear()
                written = size
        file.writelines(chunks)
        file.seek(0)
    except OSError as error:
        if error.errno == errno.ENOSPC:
            raise DiskFull("The server's temporary folder is full, so nothing was stored.") from error
        raise
    return size


async def _unless_stalled(transfer: Awaitable[Result]) -> Result:
    try:
        async with asyncio.timeout(_STALL_SECONDS):
            return await transfer
    except TimeoutError:
        raise _ClientStalled from None


async def _raise_on_disconnect(receive: Receive) -> Any:
    while (await receive())["type"] != "http.disconnect":
        pass
    raise ClientDisconnect


async def _first_of(*coroutines: Coroutine[Any, Any, Result]) -> Result:
    """The result or error of the first to end. The others are cancelled."""
    tasks = [asyncio.create_task(coroutine) for coroutine in coroutines]
    try:
        ended, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        return next(task for task in tasks if task in ended).result()
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
