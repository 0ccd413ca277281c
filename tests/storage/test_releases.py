import gzip
import json
from contextlib import closing

import pytest
from sqlalchemy import MetaData, create_engine, insert, select

from foldwise.storage.database import Database
from foldwise.storage.migrate import migrate
from tests.servers import POSTGRES
from tests.storage.store_release import RELEASES


def is_later_warning(entry, then):
    return isinstance(entry, dict) and entry.get("code") == "all_missing" and entry not in then


def as_stored(now, then):
    """`now`, less the fields and warnings that later releases have added."""
    if isinstance(now, dict) and isinstance(then, dict):
        return {name: as_stored(now[name], then[name]) for name in then if name in now}
    if isinstance(now, list) and isinstance(then, list):
        now = [entry for entry in now if not is_later_warning(entry, then)]
        return [as_stored(*pair) for pair in zip(now, then, strict=True)]
    return pytest.approx(now) if isinstance(now, float) else now


def check_what_later_releases_tell(client, job, dataset):
    """Slices, training ranges and intervals are derived from what the release stored."""
    path = f"/cv-jobs/{job['id']}"
    assert client.get(f"{path}/slices").json()["overall"]["n_rows"] > 0
    far_out = {column["name"]: 1e9 if column["type"] == "numeric" else None for column in dataset["columns"]}
    interval = 0.8 if job["result"]["task"] == "regression" else None
    predicted = client.post(f"{path}/predict", json={"rows": [far_out], "interval": interval}).json()
    assert ("intervals" in predicted) == bool(interval)
    if job["result"]["tree_id"] is None:
        assert predicted["warnings"][0]["code"] == "out_of_range"


def copy_to_postgres(file, url, schema):
    """A release writes the same rows to either database, so one fixture serves both."""
    source, tables = create_engine(f"sqlite:///{file}"), MetaData()
    tables.reflect(source, only=lambda name, _: name != "alembic_version")
    with closing(Database(url)) as db, source.connect() as reading:
        migrate(db, schema)
        with db.write() as writing:
            # A search may refer to a later row of its own table, so the keys are not checked meanwhile.
            writing.exec_driver_sql("SET LOCAL session_replication_role = replica")
            for table in tables.sorted_tables:
                if rows := reading.execute(select(table)).mappings().all():
                    writing.execute(insert(table), [dict(row) for row in rows])
                    if "number" in table.c:
                        sequence = f"pg_get_serial_sequence('{table.name}', 'number')"
                        writing.exec_driver_sql(f"SELECT setval({sequence}, max(number)) FROM {table.name}")
    source.dispose()


@pytest.mark.parametrize(
    "name", sorted(path.name.removesuffix(".db.gz") for path in RELEASES.glob("*.db.gz"))
)
def test_a_database_of_a_released_schema_opens_whole(start_server, database_url, tmp_path, name):
    file = tmp_path / "old.db"
    file.write_bytes(gzip.decompress((RELEASES / f"{name}.db.gz").read_bytes()))
    if POSTGRES:
        copy_to_postgres(file, database_url, schema=name[:4])
    client = start_server(database_url=database_url if POSTGRES else f"sqlite:///{file}", workers=1).client
    answers = json.loads(gzip.decompress((RELEASES / f"{name}.json.gz").read_bytes()))
    for method, path, body, then in answers:
        assert as_stored(client.request(method, path, json=body).json(), then) == then, path

    # A job that has predicted has its model stored, whether or not it had one before.
    for path in (
        path for _, path, _, _ in answers if path.startswith("/cv-jobs") and path.endswith("/predict")
    ):
        job = client.get(path.removesuffix("/predict")).json()
        assert client.get(f"/models/{job['result']['model_id']}").json()["job_id"] == job["id"]
        check_what_later_releases_tell(client, job, dataset=answers[0][3])
    assert client.delete(f"{answers[0][1]}?cascade=true").status_code == 204
    assert [model["dataset_id"] for model in client.get("/models").json()["items"]] == [None]
