"""What models and searches share: they are queued, watched, cancelled and read alike."""

import asyncio
import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any, Generic, NamedTuple, TypeVar

from anyio.to_thread import run_sync
from sqlalchemy import Connection, RowMapping

from foldwise.domain.core.errors import Busy, Conflict, quoted
from foldwise.domain.core.schema import Schema
from foldwise.storage import jobs, resources
from foldwise.storage.jobs import Job
from foldwise.storage.models import ModelRow
from foldwise.storage.resources import Kind, Record, Status, Tracked
from foldwise.usecases.creation import create
from foldwise.usecases.paging import Page, Window
from foldwise.usecases.resources import page_of_rows
from foldwise.usecases.service import Service

Result = TypeVar("Result")
TrackedRow = TypeVar("TrackedRow", bound=Tracked)

# Polling is needed only for a job that another replica runs.
_POLL_SECONDS = 0.25


class TrackedKind(NamedTuple, Generic[TrackedRow]):
    """A kind of resource that has a status, and the type of its rows."""

    name: Kind
    row_type: type[TrackedRow]


SEARCHES = TrackedKind("cv_job", Job)
MODELS = TrackedKind("model", ModelRow)
TREES = TrackedKind("tree", ModelRow)


class Progress(Schema):
    done: int
    total: int
    """The number of fits in all, of which `done` have ended. Both are 0 until the work has begun."""
    seconds_left: float | None
    """The working time that remains, estimated from the job's size at first, then from its speed so far."""
    compiling: bool
    """Whether the work waits for the engine to be compiled, which happens once after an install."""


class JobState(Schema):
    id: str
    status: Status
    progress: Progress
    error: str | None
    """Why the job failed."""
    created_at: datetime
    started_at: datetime | None
    ended_at: datetime | None


def state_of(job: Tracked) -> dict[str, Any]:
    """The fields of a `JobState`."""
    seconds_left = job.seconds_left and round(job.seconds_left, 1)
    times = {"created_at": job.created_at, "started_at": job.started_at, "ended_at": job.ended_at}
    return {
        "id": job.id,
        "status": job.status,
        "progress": Progress(
            done=job.done, total=job.total, seconds_left=seconds_left, compiling=bool(job.compiling)
        ),
        "error": job.error,
        **{name: moment and datetime.fromtimestamp(moment, UTC) for name, moment in times.items()},
    }


def enqueue(
    service: Service,
    kind: Kind,
    insert: Callable[[Connection, str], None],
    key: str | None,
    record: object,
    blobs: Iterable[bytes] = (),
) -> str:
    """`insert` stores a new resource and queues one job. Returns the resource's id."""

    def insert_if_room(connection: Connection, id: str) -> RowMapping:
        queued = jobs.count(connection, "queued") + 1
        service.settings.check("max_queued_jobs", queued, f"The queue would hold {queued:,} jobs", Busy)
        insert(connection, id)
        return resources.get(connection, kind, id)

    row = create(service, kind, insert_if_room, key, record, blobs)
    service.runner.wake()
    return str(row["id"])


def submit_search(
    service: Service,
    request: Record,
    key: str | None,
    *,
    dataset_id: str,
    split_id: str | None = None,
    blobs: Mapping[str, bytes] = {},
    likely_seconds: float | None = None,
) -> str:
    values = {
        "kind": "cv_job",
        "status": "queued",
        "dataset_id": dataset_id,
        "split_id": split_id,
        "request": request,
    }

    def insert(connection: Connection, id: str) -> None:
        resources.add(connection, "cv_job", id, values | {"seconds_left": likely_seconds})
        resources.add_blobs(connection, "cv_job", id, blobs)

    return enqueue(service, "cv_job", insert, key, values, blobs.values())


def get(service: Service, kind: TrackedKind[TrackedRow], id: str) -> TrackedRow:
    with service.db.read() as connection:
        row = kind.row_type(**resources.get(connection, kind.name, id))
    service.note_use(kind.name, id)
    return row


def succeeded(service: Service, kind: TrackedKind[TrackedRow], id: str) -> TrackedRow:
    row = get(service, kind, id)
    if row.status == "succeeded":
        return row
    subject = f"The {resources.noun(kind.name)} {quoted(id)}"
    if row.status == "failed":
        raise Conflict(f"{subject} has no result, because it failed: {row.error}")
    if row.status == "cancelled":
        raise Conflict(f"{subject} has no result, because it was cancelled.")
    raise Conflict(f"{subject} is still {row.status}; GET it with ?wait=60 to learn when it ends.")


def page(
    service: Service,
    kind: TrackedKind[TrackedRow],
    window: Window,
    dataset_id: str | None = None,
    status: Status | None = None,
) -> Page[TrackedRow]:
    rows = page_of_rows(service, kind.name, window, dataset_id=dataset_id, status=status)
    return rows.map(lambda row: kind.row_type(**row))


def cancel(service: Service, kind: TrackedKind[TrackedRow], id: str) -> TrackedRow:
    if job_id := get(service, kind, id).working_job:
        service.db.write_to_free(lambda connection: jobs.cancel(connection, job_id))
        service.runner.drop({job_id})
    return get(service, kind, id)


async def wait(service: Service, kind: TrackedKind[TrackedRow], id: str, seconds: float) -> TrackedRow:
    """The job or model, as soon as its work has ended or `seconds` have passed."""
    deadline = time.monotonic() + seconds
    row = await quick_read(service, lambda: get(service, kind, id))
    if row.ended or row.working_job is None or not seconds:
        return row
    loop, changed = asyncio.get_running_loop(), asyncio.Event()
    with service.runner.listening(row.working_job, lambda: loop.call_soon_threadsafe(changed.set)):
        while True:
            changed.clear()
            row = await quick_read(service, lambda: get(service, kind, id))
            left = deadline - time.monotonic()
            if row.ended or left <= 0 or service.runner.stopped:
                return row
            with suppress(TimeoutError):
                async with asyncio.timeout(min(left, _POLL_SECONDS)):
                    await changed.wait()


def blob(service: Service, kind: TrackedKind[TrackedRow], id: str, name: str) -> bytes:
    succeeded(service, kind, id)
    return service.blob(id, name, kind.name)


async def quick_read(service: Service, read: Callable[[], Result]) -> Result:
    """Run a short read. On SQLite it runs in the event loop, since it never waits and a thread is slower."""
    return read() if service.db.file else await run_sync(read)
