"""The job's row is the record and the queue. Its attempt number guards every write of a runner."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

from sqlalchemy import (
    ColumnElement,
    Connection,
    RowMapping,
    Update,
    bindparam,
    case,
    delete,
    func,
    select,
    update,
)

from foldwise.storage import blobs, resources
from foldwise.storage.database import Now
from foldwise.storage.resources import JobKind, Record
from foldwise.storage.schema import checkpoints, datasets, jobs

Status: TypeAlias = Literal["queued", "running", "succeeded", "failed", "cancelled"]
_UNFINISHED = ("queued", "running")


@dataclass(frozen=True)
class Job:
    number: int
    id: str
    created_at: float
    kind: JobKind
    status: Status
    dataset_id: str | None
    split_id: str | None
    tree_id: str | None
    attempt: int
    crashes: int
    """Times that its worker process died."""
    lapses: int
    """Times that its lease ran out: the whole runner died, or lost the database."""
    lease_until: float | None
    started_at: float | None
    ended_at: float | None
    done: int
    total: int
    seconds_left: float | None
    error: str | None
    request: Record
    result: Record | None

    @property
    def ended(self) -> bool:
        return self.status not in _UNFINISHED


@dataclass(frozen=True)
class Winner:
    """A search's refitted tree, stored as if it had been trained by itself."""

    request: Record
    result: Record
    blobs: Mapping[str, bytes]


@dataclass(frozen=True)
class Outcome:
    result: Record
    blobs: Mapping[str, bytes] = field(default_factory=dict)
    winner: Winner | None = None


def _claim(*conditions: ColumnElement[bool], order: ColumnElement[Any]) -> Update:
    queue = select(jobs.c.number).where(*conditions).order_by(order).limit(1)
    return (
        update(jobs)
        .where(jobs.c.number == queue.with_for_update(skip_locked=True).correlate(None).scalar_subquery())
        .values(
            status="running",
            attempt=jobs.c.attempt + 1,
            lapses=jobs.c.lapses + case((jobs.c.status == "running", 1), else_=0),
            lease_until=Now() + bindparam("lease"),
            started_at=func.coalesce(jobs.c.started_at, Now()),
        )
        .returning(jobs)
    )


_UNTRIED = (jobs.c.status == "queued") & (jobs.c.attempt == 0)
_CLAIMABLE = (jobs.c.status == "queued") | ((jobs.c.status == "running") & (jobs.c.lease_until < Now()))
_CLAIM_OLDEST = _claim(_CLAIMABLE, order=jobs.c.number.asc())
_CLAIM_NEWEST_UNTRIED = _claim(_UNTRIED, order=jobs.c.number.desc())
_WAITING = select(select(jobs.c.number).where(_CLAIMABLE).exists())
_UNTRIED_WAITING = select(select(jobs.c.number).where(_UNTRIED).exists())
_COUNT = select(func.count()).where(jobs.c.status == bindparam("status"))

_OWNED = update(jobs).where(
    jobs.c.id == bindparam("job"), jobs.c.attempt == bindparam("held"), jobs.c.status == "running"
)
_RENEW = _OWNED.values(lease_until=Now() + bindparam("lease"))
_END = _OWNED.values(ended_at=Now(), seconds_left=None)
_DROP_CHECKPOINTS = delete(checkpoints).where(checkpoints.c.owner_id == bindparam("job"))


def count(connection: Connection, status: Status) -> int:
    return connection.scalar(_COUNT, {"status": status}) or 0


def any_waiting(connection: Connection, *, untried: bool) -> bool:
    return bool(connection.scalar(_UNTRIED_WAITING if untried else _WAITING))


def claim(connection: Connection, lease: float, *, untried: bool) -> Job | None:
    """The oldest job that nobody holds or, with `untried`, the newest that has never run."""
    statement = _CLAIM_NEWEST_UNTRIED if untried else _CLAIM_OLDEST
    row = connection.execute(statement, {"lease": lease}).mappings().first()
    return Job(**row) if row else None


def renew(
    connection: Connection, job: Job, lease: float, done: int, total: int, seconds_left: float | None
) -> bool:
    """False if the job was cancelled, deleted or taken over."""
    return _write(connection, _RENEW, job, lease=lease, done=done, total=total, seconds_left=seconds_left)


def hand_back(connection: Connection, job: Job, *, crashed: bool = False) -> None:
    _write(connection, _OWNED, job, status="queued", crashes=job.crashes + crashed, seconds_left=None)


def fail(connection: Connection, job: Job, error: str) -> None:
    _end(connection, job, status="failed", error=error)


def succeed(connection: Connection, job: Job, outcome: Outcome, total: int) -> bool:
    """False if the job was cancelled, deleted or taken over."""
    result, winner = outcome.result, outcome.winner
    tree_id = resources.new_id("tree")
    if winner:
        result = result | {"tree_id": tree_id}
        # The tree will refer to the dataset. Locking in the order that a delete does rules out a deadlock.
        dataset = select(datasets.c.id).where(datasets.c.id == job.dataset_id)
        connection.execute(dataset.with_for_update(read=True, key_share=True))
    if not _end(connection, job, status="succeeded", result=result, done=total, total=total):
        return False
    resources.add_blobs(connection, job.kind, job.id, outcome.blobs)
    if winner:
        add_finished_tree(connection, tree_id, winner, job.dataset_id)
        connection.execute(update(jobs).where(jobs.c.id == job.id), {"tree_id": tree_id})
    return True


def add_finished_tree(connection: Connection, id: str, tree: Winner, dataset_id: str | None) -> RowMapping:
    values = {"kind": "tree", "status": "succeeded", "done": 1, "total": 1, "dataset_id": dataset_id}
    row = resources.add(connection, "tree", id, values | {"request": tree.request, "result": tree.result})
    resources.add_blobs(connection, "tree", id, tree.blobs)
    return row


def cancel(connection: Connection, id: str) -> None:
    unfinished = update(jobs).where(jobs.c.id == id, jobs.c.status.in_(_UNFINISHED))
    connection.execute(unfinished.values(status="cancelled", ended_at=Now(), seconds_left=None))
    connection.execute(_DROP_CHECKPOINTS, {"job": id})


def add_checkpoints(connection: Connection, job: Job, results: Mapping[str, bytes]) -> None:
    if _write(connection, _OWNED, job, status="running"):
        blobs.add(connection, checkpoints, job.id, results)


def checkpoint_names(connection: Connection, job: Job) -> set[str]:
    return blobs.names(connection, checkpoints, job.id)


def checkpoint(connection: Connection, job: Job, name: str) -> bytes:
    """Empty if the job has ended meanwhile."""
    return b"".join(blobs.parts(connection, checkpoints, job.id, name))


def _end(connection: Connection, job: Job, **values: object) -> bool:
    if owned := _write(connection, _END, job, **values):
        connection.execute(_DROP_CHECKPOINTS, {"job": job.id})
    return owned


def _write(connection: Connection, statement: Update, job: Job, **values: object) -> bool:
    return connection.execute(statement, {"job": job.id, "held": job.attempt, **values}).rowcount == 1
