"""Datasets, splits, jobs, their blobs, checkpoints and idempotency keys."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    _resource("datasets", sa.Column("record", sa.Text, nullable=False))
    _resource(
        "splits",
        _reference("splits", "dataset_id", "datasets", nullable=False),
        sa.Column("record", sa.Text, nullable=False),
    )
    _resource(
        "jobs",
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("status", sa.Text, nullable=False),
        _reference("jobs", "dataset_id", "datasets"),
        _reference("jobs", "split_id", "splits"),
        _reference("jobs", "tree_id", "jobs"),
        sa.Column("attempt", sa.Integer, nullable=False),
        sa.Column("crashes", sa.Integer, nullable=False),
        sa.Column("lapses", sa.Integer, nullable=False),
        sa.Column("lease_until", sa.Double),
        sa.Column("started_at", sa.Double),
        sa.Column("ended_at", sa.Double),
        sa.Column("done", sa.BigInteger, nullable=False),
        sa.Column("total", sa.BigInteger, nullable=False),
        sa.Column("seconds_left", sa.Double),
        sa.Column("error", sa.Text),
        sa.Column("request", sa.Text, nullable=False),
        sa.Column("result", sa.Text),
    )
    _parts("dataset_blobs", "datasets")
    _parts("split_blobs", "splits")
    _parts("job_blobs", "jobs")
    _parts("checkpoints", "jobs")
    op.create_table(
        "idempotency_keys",
        sa.Column("key", sa.Text),
        sa.Column("fingerprint", sa.Text, nullable=False),
        sa.Column("resource_id", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("key", name="idempotency_keys_pk"),
    )
    _index("splits", "dataset_id")
    _index("jobs", "dataset_id")
    _index("jobs", "split_id")
    _index("jobs", "tree_id")
    _index("jobs", "status", "number")
    _index("idempotency_keys", "resource_id")


def _resource(table: str, *columns: sa.Column) -> None:
    op.create_table(
        table,
        sa.Column("number", sa.BigInteger().with_variant(sa.Integer, "sqlite")),
        sa.Column("id", sa.Text, nullable=False),
        sa.Column("created_at", sa.Double, nullable=False),
        sa.UniqueConstraint("id", name=f"{table}_id_uq"),
        sa.PrimaryKeyConstraint("number", name=f"{table}_pk"),
        *columns,
    )


def _parts(table: str, owner: str) -> None:
    op.create_table(
        table,
        _reference(table, "owner_id", owner, nullable=False, ondelete="CASCADE"),
        sa.Column("name", sa.Text),
        sa.Column("position", sa.Integer),
        sa.Column("data", sa.LargeBinary, nullable=False),
        sa.PrimaryKeyConstraint("owner_id", "name", "position", name=f"{table}_pk"),
    )


def _reference(
    table: str, column: str, to: str, nullable: bool = True, ondelete: str | None = None
) -> sa.Column:
    key = sa.ForeignKey(f"{to}.id", name=f"{table}_{column}_fk", ondelete=ondelete)
    return sa.Column(column, sa.Text, key, nullable=nullable)


def _index(table: str, *columns: str) -> None:
    op.create_index(f"{table}_{'_'.join(columns)}_ix", table, list(columns))
