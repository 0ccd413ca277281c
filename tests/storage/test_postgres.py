"""What can go wrong on PostgreSQL alone."""

import secrets
import socket
import struct
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from sqlalchemy import make_url

from foldwise.settings import Settings
from foldwise.storage import jobs as queue
from foldwise.storage.database import Unavailable
from foldwise.usecases import jobs, resources
from foldwise.usecases.service import Service
from tests.servers import POSTGRES, administer, eventually

pytestmark = pytest.mark.skipif(not POSTGRES, reason="It needs PostgreSQL; see .ci/with-postgres.")


@pytest.fixture
def replica(database_url):
    with closing(Service(Settings(database_url=database_url, lease_seconds=1))) as service:
        yield service


def claim(service):
    with service.db.write() as connection:
        return queue.claim(connection, 0, untried=False)


def running_job(service):
    jobs.submit_search(service, {}, None, dataset_id=resources.add_dataset(service, {}, [b""], None).id)
    return claim(service)


def test_a_replica_that_freezes_inside_a_write_loses_its_job(replica):
    job = running_job(replica)
    with pytest.raises(Unavailable), replica.db.write() as frozen:
        queue.renew(frozen, job, 0, 0, 0, None)
        assert claim(replica) is None
        assert eventually(lambda: claim(replica), seconds=30).attempt == 2


def test_cancels_outlast_a_replica_frozen_in_mid_statement_and_stall_nobody(replica):
    job = running_job(replica)
    with pytest.raises(Unavailable), ThreadPoolExecutor(40) as threads, replica.db.write() as frozen:
        queue.renew(frozen, job, 0, 0, 0, None)
        # A Parse message that nothing follows, after which PostgreSQL does not count the session as idle.
        with socket.fromfd(frozen.connection.fileno(), socket.AF_INET, socket.SOCK_STREAM) as raw:
            parse = b"\0SELECT 1\0\0\0"
            raw.sendall(b"P" + struct.pack("!I", 4 + len(parse)) + parse)
        cancels = [threads.submit(jobs.cancel, replica, jobs.SEARCHES, job.id) for _ in range(40)]
        resources.add_dataset(replica, {}, [b""], None)
        assert not any(cancel.done() for cancel in cancels)
        assert {cancel.result().status for cancel in cancels} == {"cancelled"}


def test_a_database_in_sql_ascii_keeps_any_text():
    name = f"foldwise_{secrets.token_hex(6)}"
    administer(f"CREATE DATABASE {name} ENCODING 'SQL_ASCII' LOCALE 'C' TEMPLATE template0")
    url = make_url(POSTGRES).set(database=name).render_as_string(hide_password=False)
    with closing(Service(Settings(database_url=url))) as service:
        id = resources.add_dataset(service, {"name": "西瓜"}, [b""], None).id
        assert resources.get(service, "dataset", id).record == {"name": "西瓜"}
    administer(f"DROP DATABASE {name} WITH (FORCE)")
