from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from foldwise.domain.core.errors import Conflict, InvalidInput
from foldwise.settings import Settings
from foldwise.storage.database import Database
from foldwise.storage.migrate import migrate
from foldwise.storage.schema import metadata
from foldwise.usecases import resources
from foldwise.usecases.service import Service


def test_the_migrations_build_the_schema_that_the_code_uses(service):
    with service.db.read() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []


def test_replicas_that_start_together_migrate_once(database_url):
    def start(_):
        with closing(Database(database_url)) as db:
            migrate(db)
            with db.read() as connection:
                return connection.exec_driver_sql("SELECT count(*) FROM alembic_version").scalar()

    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(start, range(4))) == [1] * 4


def test_a_database_from_a_newer_release_is_refused(service):
    with service.db.write() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(Conflict, match='"9999", from a newer release'):
        migrate(service.db)


def test_an_idempotency_key_of_the_first_schema_still_gives_its_resource(database_url):
    with closing(Database(database_url)) as db:
        migrate(db, "0001")
        with db.write() as connection:
            connection.exec_driver_sql("INSERT INTO datasets (id, created_at, record) VALUES ('d', 0, '{}')")
            connection.exec_driver_sql("INSERT INTO idempotency_keys VALUES ('key', 'an old hash', 'd')")
    with closing(Service(Settings(database_url=database_url))) as service:
        assert resources.add_dataset(service, {"notation": {}}, [b"table"], "key").id == "d"
        with pytest.raises(InvalidInput, match="another request"):
            resources.add_split(service, "d", {}, b"folds", "key")
