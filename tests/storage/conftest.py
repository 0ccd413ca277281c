from contextlib import closing

import pytest

from foldwise.settings import Settings
from foldwise.usecases.service import Service


@pytest.fixture
def service(database_url):
    """Its runner is not started, so jobs stay as a test leaves them."""
    with closing(Service(Settings(database_url=database_url))) as service:
        yield service
