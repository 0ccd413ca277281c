"""What trees and cv jobs share: they are queued, watched, cancelled and read alike."""

import asyncio
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any, TypeVar, cast

from anyio.to_thread import run_sync
from sqlalchemy import Connection, RowMapping

from foldwise.domain.core.errors import Busy, Conflict, quoted
from foldwise.domain.core.schema import Schema
from foldwise.storage import jobs, resources
from foldwise.storage.jobs import Job, Status, Winner
from foldwise.storage.resources import JobKind, Record
from foldwise.usecases.creation import create
from foldwise.usecases.paging import Page, Window
from foldwise.usecases.resources import page_of_rows
from foldwise.usecases.service import Service

Decoded = TypeVar("Decoded")

# Only a job that another replica runs has to be asked after.
_POLL_SECONDS = 0.25


class Progress(Schema):
    done: int
    total: int
    """Fits. Both are 0 until the work has begun."""
    seconds_left: float | None
    """An estimate from the pace so far, while the job runs."""


class JobState(Schema):
    id: str
    status: Status
    progress: Progress
    error: str | None
    """Why the job failed."""
    created_at: datetime
    started_at: datetime | None
    ended_at: datetime | None


def state_of(job: Job) -> dict[str, Any]:
    """The fields of a `JobState`."""
    times = {"created_at": job.created_at, "started_at": job.started_at, "ended_at": job.ended_at}
    return {
        "id": job.id,
        "status": job.status,
        "progress": Progress(done=job.done, total=job.total, seconds_left=job.seconds_left),
        "error": job.error,
        **{name: moment and datetime.fromtimestamp(moment, UTC) for name, moment in times.items()},
    }


def submit(
    service: Service,
    kind: JobKind,
    request: Record,
    key: str | None,
    *,
    dataset_id: str,
    split_id: str | None = None,
    blobs: Mapping[str, bytes] = {},
) -> Job:
    values = {
        "kind": kind,
        "status": "queued",
        "dataset_id": dataset_id,
        "split_id": split_id,
        "request": request,
    }

    def insert(connection: Connection, id: str) -> RowMapping:
        queued = jobs.count(connection, "queued") + 1
        service.settings.check("max_queued_jobs", queued, f"The queue would hold {queued:,} jobs", Busy)
        row = resources.add(connection, kind, id, values)
        resources.add_blobs(connection, kind, id, blobs)
        return row

    job = Job(**create(service, kind, insert, key, values, blobs.values()))
    service.runner.wake()
    return job


def add_finished_tree(
    service: Service, request: Record, result: Record, blobs: Mapping[str, bytes], key: str | None
) -> Job:
    def insert(connection: Connection, id: str) -> RowMapping:
        return jobs.add_finished_tree(connection, id, Winner(request, result, blobs), dataset_id=None)

    return Job(**create(service, "tree", insert, key, [request, result], blobs.values()))


def get(service: Service, kind: JobKind, id: str) -> Job:
    with service.db.read() as connection:
        return Job(**resources.get(connection, kind, id))


def succeeded(service: Service, kind: JobKind, id: str) -> Job:
    job = get(service, kind, id)
    if job.status == "succeeded":
        return job
    subject = f"The {resources.noun(kind)} {quoted(id)}"
    if job.status == "failed":
        raise Conflict(f"{subject} has no result, because it failed: {job.error}")
    if job.status == "cancelled":
        raise Conflict(f"{subject} has no result, because it was cancelled.")
    raise Conflict(f"{subject} is still {job.status}; GET it with ?wait=60 to learn when it ends.")


def page(
    service: Service,
    kind: JobKind,
    window: Window,
    dataset_id: str | None = None,
    status: Status | None = None,
) -> Page[Job]:
    return page_of_rows(service, kind, window, dataset_id=dataset_id, status=status).map(
        lambda row: Job(**row)
    )


def cancel(service: Service, kind: JobKind, id: str) -> Job:
    with service.db.write() as connection:
        resources.lock(connection, kind, id)
        jobs.cancel(connection, id)
        job = Job(**resources.get(connection, kind, id))
    service.runner.drop({id})
    return job


async def wait(service: Service, kind: JobKind, id: str, seconds: float) -> Job:
    """The job, as soon as it has ended or `seconds` have passed."""
    deadline = time.monotonic() + seconds
    loop, changed = asyncio.get_running_loop(), asyncio.Event()
    with service.runner.listening(id, lambda: loop.call_soon_threadsafe(changed.set)):
        while True:
            changed.clear()
            job = await _quick_read(service, lambda: get(service, kind, id))
            left = deadline - time.monotonic()
            if job.ended or left <= 0 or service.runner.stopped:
                return job
            with suppress(TimeoutError):
                async with asyncio.timeout(min(left, _POLL_SECONDS)):
                    await changed.wait()


def blob(service: Service, kind: JobKind, id: str, name: str) -> bytes:
    succeeded(service, kind, id)
    return service.blob(id, name, kind)


async def decoded_blob(
    service: Service, kind: JobKind, id: str, name: str, decode: Callable[[bytes], Decoded]
) -> Decoded:
    def load() -> Decoded:
        data = blob(service, kind, id, name)
        decoded = decode(data)
        service.cache.put(id, name, decoded, 10_000 + 4 * len(data))
        return decoded

    cached = service.cache.get(id, name)
    # Another replica may have deleted it.
    if cached is not None and await _quick_read(service, lambda: service.exists(kind, id)):
        return cast(Decoded, cached)
    return await run_sync(load)


async def _quick_read(service: Service, read: Callable[[], Decoded]) -> Decoded:
    """SQLite's readers never wait, and finish sooner than a thread could be woken."""
    return read() if service.db.file else await run_sync(read)
