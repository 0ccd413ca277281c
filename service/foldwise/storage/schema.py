"""The tables. A change here needs a migration in migrations/versions."""

from typing import Any

import orjson
from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Dialect,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    TypeDecorator,
)

metadata = MetaData(
    naming_convention={
        "pk": "%(table_name)s_pk",
        "uq": "%(table_name)s_%(column_0_name)s_uq",
        "fk": "%(table_name)s_%(column_0_name)s_fk",
        "ix": "%(table_name)s_%(column_0_N_name)s_ix",
    }
)


def to_json(value: object) -> bytes:
    return orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY)


class JsonText(TypeDecorator[Any]):
    """Kept as text, because PostgreSQL's JSONB reorders keys and refuses NUL."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: Any, dialect: Dialect) -> str | None:
        return None if value is None else to_json(value).decode()

    def process_result_value(self, value: str | None, dialect: Dialect) -> Any:
        return None if value is None else orjson.loads(value)


def _resource(name: str, *columns: Column[Any] | Index) -> Table:
    """`number` gives the order of lists and of the queue. Times are seconds since 1970."""
    return Table(
        name,
        metadata,
        Column("number", BigInteger().with_variant(Integer, "sqlite"), primary_key=True),
        Column("id", Text, nullable=False, unique=True),
        Column("created_at", Double, nullable=False),
        *columns,
    )


def _parts(name: str, owner: Table) -> Table:
    """A table of blobs that are deleted with their owner. A value holds at most 1 GB, hence the parts."""
    return Table(
        name,
        metadata,
        Column("owner_id", Text, ForeignKey(owner.c.id, ondelete="CASCADE"), primary_key=True),
        Column("name", Text, primary_key=True),
        Column("position", Integer, primary_key=True),
        Column("data", LargeBinary, nullable=False),
    )


datasets = _resource("datasets", Column("record", JsonText, nullable=False))

splits = _resource(
    "splits",
    Column("dataset_id", Text, ForeignKey("datasets.id"), nullable=False, index=True),
    Column("record", JsonText, nullable=False),
)

jobs = _resource(
    "jobs",
    Column("kind", Text, nullable=False),
    Column("status", Text, nullable=False),
    Column("dataset_id", Text, ForeignKey("datasets.id"), index=True),
    Column("split_id", Text, ForeignKey("splits.id"), index=True),
    Column("attempt", Integer, nullable=False, default=0),
    Column("crashes", Integer, nullable=False, default=0),
    Column("lapses", Integer, nullable=False, default=0),
    Column("lease_until", Double),
    Column("started_at", Double),
    Column("ended_at", Double),
    Column("done", BigInteger, nullable=False, default=0),
    Column("total", BigInteger, nullable=False, default=0),
    Column("seconds_left", Double),
    Column("compiling", Boolean),
    Column("error", JsonText),
    Column("request", JsonText, nullable=False),
    Column("result", JsonText),
    Index(None, "status", "number"),
)

models = _resource(
    "models",
    Column("kind", Text, nullable=False),
    Column("dataset_id", Text, ForeignKey("datasets.id"), index=True),
    Column("split_id", Text, ForeignKey("splits.id"), index=True),
    Column("job_id", Text, ForeignKey("jobs.id", ondelete="SET NULL"), index=True),
    Column("fit_id", Text, ForeignKey("jobs.id"), index=True),
    Column("request", JsonText, nullable=False),
    Column("result", JsonText),
)

dataset_blobs = _parts("dataset_blobs", datasets)
split_blobs = _parts("split_blobs", splits)
job_blobs = _parts("job_blobs", jobs)
model_blobs = _parts("model_blobs", models)
checkpoints = _parts("checkpoints", jobs)

idempotency_keys = Table(
    "idempotency_keys",
    metadata,
    Column("key", Text, primary_key=True),
    Column("fingerprint", Text, nullable=False),
    Column("resource_id", Text, nullable=False, index=True),
)
