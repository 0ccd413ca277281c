import gzip
import json

import pytest

from tests.storage.store_release import RELEASES


def as_stored(now, then):
    """`now`, less the fields that later releases have added."""
    if isinstance(now, dict) and isinstance(then, dict):
        return {name: as_stored(now[name], then[name]) for name in then if name in now}
    if isinstance(now, list) and isinstance(then, list):
        return [as_stored(*pair) for pair in zip(now, then, strict=True)]
    return pytest.approx(now) if isinstance(now, float) else now


@pytest.mark.parametrize("schema", ["0001"])
def test_a_database_of_a_released_schema_opens_whole(start_server, tmp_path, schema):
    (tmp_path / "old.db").write_bytes(gzip.decompress((RELEASES / f"{schema}.db.gz").read_bytes()))
    client = start_server(database_url=f"sqlite:///{tmp_path}/old.db", workers=0).client
    for method, path, body, then in json.loads(
        gzip.decompress((RELEASES / f"{schema}.json.gz").read_bytes())
    ):
        assert as_stored(client.request(method, path, json=body).json(), then) == then, path
