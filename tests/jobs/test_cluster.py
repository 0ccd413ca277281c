import pytest

from foldwise.jobs.cluster import settings_for_workers
from foldwise.settings import Settings


@pytest.mark.parametrize("url", ["postgresql://me:secret@db/name", "postgresql://me@db/name?password=secret"])
def test_dask_tasks_carry_no_password_and_no_key(url):
    sent = settings_for_workers(Settings(database_url=url, api_keys="secret1", read_keys="secret2"))
    assert "secret" not in sent
    assert Settings.model_validate_json(sent).database_url == "postgresql://me@db/name"
