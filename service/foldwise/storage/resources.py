"""Queries that datasets, splits, trees and cv jobs have in common."""

import re
import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal, TypeAlias

from sqlalchemy import Connection, Executable, RowMapping, Select, Table, bindparam, delete, insert, select

from foldwise.domain.core.errors import NotFound, quoted
from foldwise.storage import blobs, schema
from foldwise.storage.database import Now

JobKind: TypeAlias = Literal["tree", "cv_job"]
Kind: TypeAlias = Literal["dataset", "split"] | JobKind
Record: TypeAlias = dict[str, Any]

_TABLES: dict[Kind, Table] = {
    "dataset": schema.datasets,
    "split": schema.splits,
    "tree": schema.jobs,
    "cv_job": schema.jobs,
}
_BLOBS: dict[Kind, Table] = {
    "dataset": schema.dataset_blobs,
    "split": schema.split_blobs,
    "tree": schema.job_blobs,
    "cv_job": schema.job_blobs,
}
_ID_PREFIXES: dict[Kind, str] = {"dataset": "ds", "split": "split", "tree": "tree", "cv_job": "job"}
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


def new_id(kind: Kind) -> str:
    return f"{_ID_PREFIXES[kind]}_{secrets.token_hex(8)}"


def noun(kind: Kind) -> str:
    return kind.replace("_", " ")


def not_found(kind: Kind, id: str) -> NotFound:
    return NotFound(f"No {noun(kind)} has the id {quoted(id)}.")


def add(connection: Connection, kind: Kind, id: str, values: Mapping[str, Any]) -> RowMapping:
    return connection.execute(_insert(_TABLES[kind]), {"id": id, **values}).mappings().one()


def add_blobs(connection: Connection, kind: Kind, id: str, named: Mapping[str, bytes]) -> None:
    blobs.add(connection, _BLOBS[kind], id, named)


def add_chunks(connection: Connection, dataset_id: str, chunks: Sequence[bytes]) -> None:
    blobs.add_parts(connection, schema.dataset_blobs, dataset_id, CHUNKS, chunks)


def exists(connection: Connection, kind: Kind, id: str) -> bool:
    return bool(_ID.fullmatch(id)) and connection.scalar(_by_id(kind, "number"), {"id": id}) is not None


def get(connection: Connection, kind: Kind, id: str) -> RowMapping:
    row = connection.execute(_by_id(kind), {"id": id}).mappings().first() if _ID.fullmatch(id) else None
    if row is None:
        raise not_found(kind, id)
    return row


def blob_parts(connection: Connection, kind: Kind, id: str, name: str) -> list[bytes]:
    parts = blobs.parts(connection, _BLOBS[kind], id, name) if _ID.fullmatch(id) else []
    if not parts:
        raise not_found(kind, id)
    return parts


def newest(
    connection: Connection, kind: Kind, limit: int, before: int | None, filters: Mapping[str, str | None]
) -> Sequence[RowMapping]:
    table = _TABLES[kind]
    query = _all(kind).filter_by(**{name: value for name, value in filters.items() if value is not None})
    if before is not None:
        query = query.where(table.c.number < before)
    return connection.execute(query.order_by(table.c.number.desc()).limit(limit)).mappings().all()


def lock(connection: Connection, kind: Kind, id: str) -> None:
    """Keep anything from starting to use the resource until the transaction ends."""
    if (
        not _ID.fullmatch(id)
        or connection.scalar(_by_id(kind, "number").with_for_update(), {"id": id}) is None
    ):
        raise not_found(kind, id)


def users(connection: Connection, kind: Kind, id: str) -> list[tuple[Kind, str]]:
    """What refers to the resource, each before whatever it refers to itself.

    They are locked in the opposite order, which is that of a delete of any of them, so none deadlock.
    """
    if kind == "cv_job":
        return []
    jobs, splits = schema.jobs.c, schema.splits.c
    found: list[tuple[Kind, str]] = []
    if kind == "dataset":
        split_ids = connection.scalars(select(splits.id).where(splits.dataset_id == id).with_for_update())
        found.extend(("split", split_id) for split_id in split_ids)
    query = select(jobs.kind, jobs.id).where(jobs[f"{kind}_id"] == id).order_by(jobs.kind.desc(), jobs.number)
    found.extend((job.kind, job.id) for job in connection.execute(query.with_for_update()))
    return found[::-1]


def remove(connection: Connection, kind: Kind, id: str) -> None:
    table, keys = _TABLES[kind], schema.idempotency_keys
    connection.execute(delete(table).where(table.c.id == id))
    connection.execute(delete(keys).where(keys.c.resource_id == id))


def first_use_of_key(connection: Connection, key: str) -> RowMapping | None:
    keys = schema.idempotency_keys
    return connection.execute(select(keys).where(keys.c.key == key)).mappings().first()


def add_key(connection: Connection, key: str, fingerprint: str, resource_id: str) -> None:
    values = {"key": key, "fingerprint": fingerprint, "resource_id": resource_id}
    connection.execute(insert(schema.idempotency_keys), values)


def _all(kind: Kind) -> Select[Any]:
    table = _TABLES[kind]
    return select(table).where(table.c.kind == kind) if table is schema.jobs else select(table)


# Building a statement costs more than SQLite takes to run it, so the frequent ones are built once.
@cache
def _by_id(kind: Kind, column: str | None = None) -> Select[Any]:
    table = _TABLES[kind]
    query = _all(kind).where(table.c.id == bindparam("id"))
    return query.with_only_columns(table.c[column]) if column else query


@cache
def _insert(table: Table) -> Executable:
    return insert(table).values(created_at=Now()).returning(table)
