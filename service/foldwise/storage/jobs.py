"""The table of jobs is also their queue. A runner writes only while its attempt is the job's latest."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Connection,
    Update,
    bindparam,
    case,
    delete,
    func,
    select,
    update,
)

from foldwise.storage import blobs, models, resources, schema
from foldwise.storage.database import Now
from foldwise.storage.models import FittedModel
from foldwise.storage.resources import UNFINISHED, JobKind, Record, Status, Tracked
from foldwise.storage.schema import checkpoints, datasets, jobs


@dataclass(frozen=True)
class Job(Tracked):
    kind: JobKind
    attempt: int
    crashes: int
    """How often its worker process has died."""
    lapses: int
    """How often its lease has expired, because the whole runner died or lost the database."""
    lease_until: float | None


@dataclass(frozen=True)
class Outcome:
    result: Record
    blobs: Mapping[str, bytes] = field(default_factory=dict)
    models: Sequence[FittedModel] = ()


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
_END = _OWNED.values(ended_at=Now(), seconds_left=None, compiling=None)
_DROP_CHECKPOINTS = delete(checkpoints).where(checkpoints.c.owner_id == bindparam("job"))


def count(connection: Connection, status: Status) -> int:
    return connection.scalar(_COUNT, {"status": status}) or 0


def any_waiting(connection: Connection, *, untried: bool) -> bool:
    return bool(connection.scalar(_UNTRIED_WAITING if untried else _WAITING))


def claim(connection: Connection, lease: float, *, untried: bool) -> Job | None:
    """Take the lease of the oldest job that has none or, with `untried`, of the newest that never ran."""
    statement = _CLAIM_NEWEST_UNTRIED if untried else _CLAIM_OLDEST
    row = connection.execute(statement, {"lease": lease}).mappings().first()
    return Job(**row) if row else None


def renew(
    connection: Connection,
    job: Job,
    lease: float,
    done: int,
    total: int,
    seconds_left: float | None,
    compiling: bool = False,
) -> bool:
    """False if the job was cancelled, deleted or taken over."""
    progress = {"done": done, "total": total, "seconds_left": seconds_left, "compiling": compiling}
    return _write(connection, _RENEW, job, lease=lease, **progress)


def requeue(connection: Connection, job: Job, *, crashed: bool = False) -> None:
    _write(connection, _OWNED, job, status="queued", crashes=job.crashes + crashed, compiling=None)


def fail(connection: Connection, job: Job, error: str) -> None:
    _end(connection, job, status="failed", error=error)


def succeed(connection: Connection, job: Job, outcome: Outcome, total: int) -> bool:
    """False if the job was cancelled, deleted or taken over."""
    if outcome.models:
        _lock_for_models(connection, job, outcome.models)
    if not _end(connection, job, status="succeeded", result=outcome.result, done=total, total=total):
        return False
    resources.add_blobs(connection, job.kind, job.id, outcome.blobs)
    for model in outcome.models:
        models.store(connection, model, job.dataset_id, job.id)
    return True


def add_winner(connection: Connection, job: Job, model: FittedModel) -> str:
    """Give a finished search its model, unless another request just has. Returns the model's id."""
    _lock_for_models(connection, job, [model])
    resources.lock(connection, job.kind, job.id)
    result = resources.get(connection, job.kind, job.id)["result"]
    if result.get("model_id") is None:
        result["model_id"] = model.id
        models.store(connection, model, job.dataset_id, job.id)
        connection.execute(update(jobs).where(jobs.c.id == job.id), {"result": result})
    return str(result["model_id"])


def _lock_for_models(connection: Connection, job: Job, fitted: Sequence[FittedModel]) -> None:
    """Models refer to the dataset. Locking in the order that a delete does rules out a deadlock."""
    dataset = select(datasets.c.id).where(datasets.c.id == job.dataset_id)
    connection.execute(dataset.with_for_update(read=True, key_share=True))
    model_id = schema.models.c.id
    connection.execute(select(model_id).where(model_id.in_([model.id for model in fitted])).with_for_update())


def cancel(connection: Connection, id: str) -> None:
    unfinished = update(jobs).where(jobs.c.id == id, jobs.c.status.in_(UNFINISHED))
    connection.execute(
        unfinished.values(status="cancelled", ended_at=Now(), seconds_left=None, compiling=None)
    )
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
