from contextlib import ExitStack

import pytest

from tests.servers import Server, new_database


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A server takes seconds to start, so tests that start their own are left to `make test-slow`."""
    for item in items:
        if "start_server" in item.fixturenames:
            item.add_marker(pytest.mark.slow)


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("server")
    with new_database(folder) as database_url:
        server = Server(folder, database_url, workers=2)
        yield server
        server.stop()


@pytest.fixture(scope="session")
def client(server):
    return server.client


@pytest.fixture
def database_url(tmp_path):
    with new_database(tmp_path) as url:
        yield url


@pytest.fixture
def start_server(tmp_path, database_url):
    """`start_server(max_columns=3)`. The servers of one test share a database, as replicas or restarts do."""
    with ExitStack() as stack:

        def start(**settings):
            server = Server(tmp_path, **{"database_url": database_url, "workers": 2} | settings)
            stack.callback(server.stop)
            return server

        yield start
