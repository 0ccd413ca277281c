"""Queries that datasets, splits, models and jobs have in common."""

import re
import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal, TypeAlias

from sqlalchemy import (
    ColumnElement,
    Connection,
    Executable,
    RowMapping,
    Select,
    Table,
    bindparam,
    delete,
    func,
    insert,
    select,
)

from foldwise.domain.core.errors import NotFound, quoted
from foldwise.storage import blobs, schema
from foldwise.storage.database import Now

JobKind: TypeAlias = Literal["fit", "cv_job"]
# A "tree" is a row of the models' table whose own kind is that.
Kind: TypeAlias = Literal["dataset", "split", "model", "tree"] | JobKind
Record: TypeAlias = dict[str, Any]
Status: TypeAlias = Literal["queued", "running", "succeeded", "failed", "cancelled"]
UNFINISHED: tuple[Status, ...] = ("queued", "running")

_TABLES: dict[Kind, Table] = {
    "dataset": schema.datasets,
    "split": schema.splits,
    "model": schema.models,
    "tree": schema.models,
    "fit": schema.jobs,
    "cv_job": schema.jobs,
}
_BLOBS: dict[Table, Table] = {
    schema.datasets: schema.dataset_blobs,
    schema.splits: schema.split_blobs,
    schema.models: schema.model_blobs,
    schema.jobs: schema.job_blobs,
}
_ID_PREFIXES: dict[Kind, str] = {"dataset": "ds", "cv_job": "job"}
_ID = re.compile(r"\w{1,64}", re.ASCII)

# The names of a dataset's and a split's one blob.
CHUNKS = "table"
FOLDS = "folds"


@dataclass(frozen=True)
class Stored:
    """A dataset or a split."""

    number: int
    id: str
    created_at: float
    record: Record
    dataset_id: str | None = None


@dataclass(frozen=True)
class Tracked:
    """A job, or a model with the state of the job that fits it."""

    number: int
    id: str
    created_at: float
    dataset_id: str | None
    split_id: str | None
    request: Record
    result: Record | None
    status: Status
    started_at: float | None
    ended_at: float | None
    done: int
    total: int
    seconds_left: float | None
    compiling: bool | None
    error: str | None

    @property
    def ended(self) -> bool:
        return self.status not in UNFINISHED

    @property
    def working_job(self) -> str | None:
        """The id of the job whose state this is."""
        return self.id


def new_id(kind: Kind) -> str:
    return f"{_ID_PREFIXES.get(kind, kind)}_{secrets.token_hex(8)}"


def noun(kind: Kind) -> str:
    return kind.replace("_", " ")


def not_found(kind: Kind, id: str) -> NotFound:
    return NotFound(f"No {noun(kind)} has the id {quoted(id)}.")


def add(connection: Connection, kind: Kind, id: str, values: Mapping[str, Any]) -> RowMapping:
    return connection.execute(_insert(_TABLES[kind]), {"id": id, **values}).mappings().one()


def add_blobs(connection: Connection, kind: Kind, id: str, named: Mapping[str, bytes]) -> None:
    blobs.add(connection, _BLOBS[_TABLES[kind]], id, named)


def add_chunks(connection: Connection, dataset_id: str, chunks: Sequence[bytes]) -> None:
    blobs.add_parts(connection, schema.dataset_blobs, dataset_id, CHUNKS, chunks)


def exists(connection: Connection, kind: Kind, id: str) -> bool:
    return bool(_ID.fullmatch(id)) and connection.scalar(_number_by_id(kind), {"id": id}) is not None


def get(connection: Connection, kind: Kind, id: str) -> RowMapping:
    row = connection.execute(_by_id(kind), {"id": id}).mappings().first() if _ID.fullmatch(id) else None
    if row is None:
        raise not_found(kind, id)
    return row


def blob_parts(connection: Connection, kind: Kind, id: str, name: str) -> list[bytes]:
    parts = blobs.parts(connection, _BLOBS[_TABLES[kind]], id, name) if _ID.fullmatch(id) else []
    if not parts:
        raise not_found(kind, id)
    return parts


def blob_size(connection: Connection, kind: Kind, id: str, name: str) -> int:
    return blobs.size(connection, _BLOBS[_TABLES[kind]], id, name) if _ID.fullmatch(id) else 0


def newest(
    connection: Connection, kind: Kind, limit: int, before: int | None, filters: Mapping[str, str | None]
) -> Sequence[RowMapping]:
    table = _TABLES[kind]
    query = _all(kind)
    for name, value in filters.items():
        if value is not None:
            query = query.where(query.selected_columns[name] == value)
    if before is not None:
        query = query.where(table.c.number < before)
    return connection.execute(query.order_by(table.c.number.desc()).limit(limit)).mappings().all()


def lock(connection: Connection, kind: Kind, id: str) -> None:
    """Keep anything from starting to use the resource until the transaction ends.

    Every transaction locks in the order dataset, split, model, job, so none deadlock.
    """
    if kind == "cv_job" and _ID.fullmatch(id):
        # Deleting a job writes to its models.
        connection.execute(select(schema.models.c.id).where(schema.models.c.job_id == id).with_for_update())
    if not _ID.fullmatch(id) or connection.scalar(_number_by_id(kind).with_for_update(), {"id": id}) is None:
        raise not_found(kind, id)


def users(connection: Connection, kind: Kind, id: str) -> list[tuple[Kind, str]]:
    """Lock and list all that refers to the resource, in an order in which they can be deleted."""
    splits, models, jobs = schema.splits.c, schema.models.c, schema.jobs.c
    conditions: dict[Kind, ColumnElement[bool]] = {}
    if kind == "dataset":
        conditions["split"] = splits.dataset_id == id
    if kind in ("dataset", "split"):
        conditions["model"] = models[f"{kind}_id"] == id
        conditions["cv_job"] = jobs[f"{kind}_id"] == id
    if _TABLES[kind] is schema.models:
        conditions["cv_job"] = jobs.id.in_(select(models.job_id).where(models.id == id))
    found: list[tuple[Kind, str]] = []
    for user, condition in conditions.items():
        table = _TABLES[user]
        query = _of_kind(select(table.c.id), user).where(condition).order_by(table.c.number)
        found.extend((user, user_id) for user_id in connection.scalars(query.with_for_update()))
    return found[::-1]


def remove(connection: Connection, kind: Kind, id: str) -> set[str]:
    """Returns the ids of what is gone. A model takes with it the job that fits it."""
    table, keys = _TABLES[kind], schema.idempotency_keys
    connection.execute(delete(keys).where(keys.c.resource_id == id))
    deletion = delete(table).where(table.c.id == id)
    if table is not schema.models:
        connection.execute(deletion)
    elif fit_id := connection.scalar(deletion.returning(table.c.fit_id)):
        return {id, *remove(connection, "fit", fit_id)}
    return {id}


def first_use_of_key(connection: Connection, key: str) -> RowMapping | None:
    keys = schema.idempotency_keys
    return connection.execute(select(keys).where(keys.c.key == key)).mappings().first()


def add_key(connection: Connection, key: str, fingerprint: str, resource_id: str) -> None:
    values = {"key": key, "fingerprint": fingerprint, "resource_id": resource_id}
    connection.execute(insert(schema.idempotency_keys), values)


def _of_kind(query: Select[Any], kind: Kind) -> Select[Any]:
    """Some kinds share a table."""
    return query.where(_TABLES[kind].c.kind == kind) if kind in ("tree", "fit", "cv_job") else query


def _all(kind: Kind) -> Select[Any]:
    table, jobs = _TABLES[kind], schema.jobs.c
    if table is not schema.models:
        return _of_kind(select(table), kind)
    # A model that no job had to fit was complete from the start.
    state = (
        func.coalesce(jobs.status, "succeeded").label("status"),
        func.coalesce(jobs.done, 1).label("done"),
        func.coalesce(jobs.total, 1).label("total"),
        jobs.started_at,
        jobs.ended_at,
        jobs.seconds_left,
        jobs.compiling,
        jobs.error,
    )
    return _of_kind(select(table, *state).outerjoin_from(table, schema.jobs, jobs.id == table.c.fit_id), kind)


# Building a statement costs more than SQLite takes to run it, so the frequent ones are built once.
@cache
def _by_id(kind: Kind) -> Select[Any]:
    return _all(kind).where(_TABLES[kind].c.id == bindparam("id"))


@cache
def _number_by_id(kind: Kind) -> Select[Any]:
    table = _TABLES[kind]
    return _of_kind(select(table.c.number), kind).where(table.c.id == bindparam("id"))


@cache
def _insert(table: Table) -> Executable:
    return insert(table).values(created_at=Now()).returning(table)
