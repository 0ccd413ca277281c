from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from sqlalchemy import func, select

from foldwise.domain.core.errors import Conflict, InvalidInput, NotFound
from foldwise.ingest.samples import sample_table
from foldwise.storage import blobs, models
from foldwise.storage import jobs as queue
from foldwise.storage.database import DiskFull
from foldwise.storage.jobs import Outcome
from foldwise.storage.models import FittedModel
from foldwise.storage.repository import Cache, Repository
from foldwise.storage.schema import metadata
from foldwise.storage.table_codec import encode_table
from foldwise.usecases import jobs, resources
from foldwise.usecases.paging import Window


def add_dataset(service, name="d", key=None):
    return resources.add_dataset(service, {"name": name}, [b"one", b"two"], key)


def count_rows(service):
    with service.db.read() as connection:
        return sum(connection.scalar(select(func.count()).select_from(t)) for t in metadata.sorted_tables)


def test_pages_run_newest_first_and_survive_a_delete(service):
    ids = [add_dataset(service).id for _ in range(5)]
    first = resources.page(service, "dataset", Window(3))
    resources.delete(service, "dataset", ids[2])
    second = resources.page(service, "dataset", Window(3, first.next_cursor))
    assert [stored.id for stored in first.items + second.items] == ids[::-1]
    assert second.next_cursor is None


def test_a_large_blob_is_stored_in_parts(service, monkeypatch):
    monkeypatch.setattr(blobs, "_PART_BYTES", 4)
    split = resources.add_split(service, add_dataset(service).id, {"k": 2}, b"0123456789", None)
    assert service.split(split.id) == ({"k": 2}, b"0123456789")


def test_what_is_used_is_deleted_only_by_cascade_and_leaves_nothing(service):
    dataset = add_dataset(service, key="a")
    split = resources.add_split(service, dataset.id, {}, b"folds", "b")
    job_id = jobs.submit_search(service, {}, "c", dataset_id=dataset.id, split_id=split.id)
    with service.db.write() as connection:
        outcome = Outcome({}, {"candidates": b"c"}, [FittedModel("m", "tree", {}, {}, {"model": b"t"})])
        queue.succeed(connection, queue.claim(connection, 60, untried=False), outcome, 1)
        models.add_unfitted(
            connection, "queued", "linear", {}, {"dataset_id": dataset.id, "split_id": split.id}
        )

    for kind, id in ("dataset", dataset.id), ("split", split.id), ("tree", "m"), ("model", "m"):
        with pytest.raises(Conflict, match=f"used by cv job {job_id}"):
            resources.delete(service, kind, id)
    resources.delete(service, "dataset", dataset.id, cascade=True)
    assert count_rows(service) == 0


def test_requests_with_one_key_that_arrive_together_store_one_resource(service):
    with ThreadPoolExecutor(8) as threads:
        assert len(set(threads.map(lambda _: add_dataset(service, key="k").id, range(8)))) == 1
    with pytest.raises(InvalidInput, match="another request"):
        add_dataset(service, "other", key="k")
    assert len(resources.page(service, "dataset", Window()).items) == 1


def test_nothing_can_start_to_use_what_was_just_deleted(service):
    with pytest.raises(NotFound, match="deleted"):
        jobs.submit_search(service, {}, "key", dataset_id="gone")
    assert count_rows(service) == 0


@pytest.mark.parametrize("id", ["nothing", "a\0b", "\ud800", "x" * 10_000])
def test_any_unknown_id_is_not_found(service, id):
    for find in resources.get, resources.delete:
        with pytest.raises(NotFound):
            find(service, "dataset", id)


def test_a_cached_table_is_gone_once_another_replica_deletes_it(service):
    dataset = resources.add_dataset(service, {}, list(encode_table(sample_table("iris"))), None)
    replica = Repository(service.settings)
    with closing(replica.db):
        assert replica.table(dataset.id) is replica.table(dataset.id)
        resources.delete(service, "dataset", dataset.id)
        with pytest.raises(NotFound):
            replica.table(dataset.id)


def test_the_cache_is_bounded_by_bytes():
    cache = Cache(megabytes=1)
    for id in "abc":
        cache.put(id, "table", id, 400_000)
    assert [cache.get(id, "table") for id in "abc"] == [None, "b", "c"]


def test_a_full_disk_is_named_and_leaves_nothing_half_written(service):
    if not service.db.file:
        pytest.skip("only SQLite can be given a size")
    with service.db.read() as connection:
        connection.exec_driver_sql("PRAGMA max_page_count = 60")
    with pytest.raises(DiskFull):
        resources.add_dataset(service, {}, [b"small", bytes(10**7)], "key")
    assert count_rows(service) == 0
    assert add_dataset(service, key="key").record == {"name": "d"}
