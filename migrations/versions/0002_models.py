"""Models get a table of their own. Until now a tree was a row of `jobs`, and no other model was stored."""

import json

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    _create_tables()
    _move_trees()
    _name_stored_winners()
    _pin_defaults_of_unfinished_searches()
    # A key's fingerprint is a hash of what its request stored. The same request now stores more fields, so a
    # repeated POST would be refused as another request. A key with no fingerprint matches any request.
    op.execute("UPDATE idempotency_keys SET fingerprint = ''")
    op.drop_index("jobs_tree_id_ix", "jobs")
    with op.batch_alter_table("jobs") as jobs:
        jobs.drop_constraint("jobs_tree_id_fk", type_="foreignkey")
        jobs.drop_column("tree_id")
        jobs.add_column(sa.Column("compiling", sa.Boolean))
    # Winners and imports were rows of jobs that never ran.
    op.execute("DELETE FROM jobs WHERE kind = 'tree'")


def _create_tables() -> None:
    op.create_table(
        "models",
        sa.Column("number", sa.BigInteger().with_variant(sa.Integer, "sqlite")),
        sa.Column("id", sa.Text, nullable=False),
        sa.Column("created_at", sa.Double, nullable=False),
        sa.Column("kind", sa.Text, nullable=False),
        _reference("dataset_id", "datasets"),
        _reference("split_id", "splits"),
        _reference("job_id", "jobs", ondelete="SET NULL"),
        _reference("fit_id", "jobs"),
        sa.Column("request", sa.Text, nullable=False),
        sa.Column("result", sa.Text),
        sa.UniqueConstraint("id", name="models_id_uq"),
        sa.PrimaryKeyConstraint("number", name="models_pk"),
    )
    for column in ("dataset_id", "split_id", "job_id", "fit_id"):
        op.create_index(f"models_{column}_ix", "models", [column])
    owner = sa.ForeignKey("models.id", name="model_blobs_owner_id_fk", ondelete="CASCADE")
    op.create_table(
        "model_blobs",
        sa.Column("owner_id", sa.Text, owner, nullable=False),
        sa.Column("name", sa.Text),
        sa.Column("position", sa.Integer),
        sa.Column("data", sa.LargeBinary, nullable=False),
        sa.PrimaryKeyConstraint("owner_id", "name", "position", name="model_blobs_pk"),
    )


def _reference(column: str, to: str, ondelete: str | None = None) -> sa.Column:
    return sa.Column(
        column, sa.Text, sa.ForeignKey(f"{to}.id", name=f"models_{column}_fk", ondelete=ondelete)
    )


def _move_trees() -> None:
    """A tree keeps its id. If it was trained on request, its old row stays as the job that fits it."""
    op.execute("""
        INSERT INTO models (id, created_at, kind, dataset_id, split_id, job_id, fit_id, request, result)
        SELECT id, created_at, 'tree', dataset_id, split_id,
            (SELECT search.id FROM jobs AS search WHERE search.tree_id = tree.id),
            CASE WHEN status <> 'succeeded' OR started_at IS NOT NULL THEN id END,
            request, result
        FROM jobs AS tree WHERE kind = 'tree' ORDER BY number
    """)
    op.execute("""
        INSERT INTO model_blobs (owner_id, name, position, data)
        SELECT owner_id, CASE WHEN name = 'tree' THEN 'model' ELSE name END, position, data
        FROM job_blobs WHERE owner_id IN (SELECT id FROM models)
    """)
    op.execute("DELETE FROM job_blobs WHERE owner_id IN (SELECT id FROM models)")
    op.execute("""
        UPDATE jobs SET kind = 'fit', request = '{"model_id": "' || id || '"}', result = NULL
        WHERE id IN (SELECT fit_id FROM models)
    """)


def _name_stored_winners() -> None:
    """A search predicted with its winner fitted on all rows. Without `test`, its stored tree is that model.

    Any other search gets its model when it is first asked to predict, so that it answers as it always has.
    """
    connection = op.get_bind()
    searches = connection.execute(sa.text("SELECT id, tree_id FROM jobs WHERE tree_id IS NOT NULL")).all()
    for id, tree_id in searches:
        row = connection.execute(sa.text("SELECT request, result FROM jobs WHERE id = :id"), {"id": id}).one()
        if json.loads(row.request)["test"] is None:
            result = json.dumps(json.loads(row.result) | {"model_id": tree_id})
            connection.execute(
                sa.text("UPDATE jobs SET result = :result WHERE id = :id"), {"id": id, "result": result}
            )


def _pin_defaults_of_unfinished_searches() -> None:
    """A worker reads the request as it was sent. New defaults would depart from what its user saw."""
    connection = op.get_bind()
    unfinished = "SELECT id, request FROM jobs WHERE kind = 'cv_job' AND status IN ('queued', 'running')"
    of_request = "FROM job_blobs WHERE owner_id = :id AND name = 'request'"
    for id, echo in connection.execute(sa.text(unfinished)).all():
        parts = connection.scalars(sa.text(f"SELECT data {of_request} ORDER BY position"), {"id": id})
        request = json.loads(b"".join(parts)) | json.loads(echo)
        connection.execute(sa.text(f"DELETE {of_request}"), {"id": id})
        connection.execute(
            sa.text(
                "INSERT INTO job_blobs (owner_id, name, position, data) VALUES (:id, 'request', 0, :data)"
            ),
            {"id": id, "data": json.dumps(request).encode()},
        )
