from concurrent.futures import ThreadPoolExecutor

import pytest

from foldwise.domain.core.errors import Conflict
from foldwise.storage import jobs as queue
from foldwise.storage.jobs import Outcome
from foldwise.storage.models import FittedModel
from foldwise.usecases import jobs, resources
from foldwise.usecases.paging import Window

EXPIRED = -1


@pytest.fixture
def submit(service):
    dataset = resources.add_dataset(service, {}, [b"table"], None)
    return lambda: jobs.get(
        service, jobs.SEARCHES, jobs.submit_search(service, {}, None, dataset_id=dataset.id)
    )


def write(service, query, *arguments, **options):
    with service.db.write() as connection:
        return query(connection, *arguments, **options)


def claim(service, lease=60, untried=False):
    return write(service, queue.claim, lease, untried=untried)


def test_each_job_is_claimed_once(service, submit):
    ids = [submit().id for _ in range(20)]
    with ThreadPoolExecutor(8) as threads:
        claimed = list(threads.map(lambda _: claim(service), range(30)))
    assert sorted(job.id for job in claimed if job) == sorted(ids)


def test_the_oldest_goes_first_but_the_express_place_takes_the_newest_untried(service, submit):
    first, second, third = submit(), submit(), submit()
    express = claim(service, untried=True)
    write(service, queue.requeue, express)
    assert [express.id, claim(service).id, claim(service, untried=True).id] == [third.id, first.id, second.id]
    assert claim(service, untried=True) is None
    assert claim(service).id == third.id


def test_a_runner_whose_lease_ran_out_can_write_nothing(service, submit):
    submit()
    late = claim(service, EXPIRED)
    current = claim(service)
    assert (current.id, current.attempt, current.lapses) == (late.id, 2, 1)

    assert not write(service, queue.renew, late, 60, 1, 2, None)
    write(service, queue.add_checkpoints, late, {"0/0": b"late"})
    write(
        service,
        queue.succeed,
        late,
        Outcome({"by": "late"}, models=[FittedModel("m", "tree", {}, {}, {})]),
        1,
    )
    write(service, queue.fail, late, "late")
    assert jobs.get(service, jobs.SEARCHES, late.id) == current
    assert write(service, queue.checkpoint_names, current) == set()
    assert jobs.page(service, jobs.TREES, Window()).items == []


def test_a_search_ends_with_its_blobs_and_its_model_and_without_checkpoints(service, submit):
    submit()
    job = claim(service)
    write(service, queue.add_checkpoints, job, {"0/0": b"part"})
    assert write(service, queue.checkpoint, job, "0/0") == b"part"
    winner = FittedModel("m", "tree", {"target": "y"}, {"depth": 2}, {"model": b"nodes"})
    write(service, queue.succeed, job, Outcome({"z": 1, "a": "\0"}, {"empty": b""}, [winner]), 2**40)

    ended = jobs.succeeded(service, jobs.SEARCHES, job.id)
    assert list(ended.result.items()) == [("z", 1), ("a", "\0")]
    assert ended.done == 2**40
    assert jobs.blob(service, jobs.SEARCHES, job.id, "empty") == b""
    assert jobs.blob(service, jobs.TREES, "m", "model") == b"nodes"
    assert jobs.get(service, jobs.MODELS, "m").job_id == job.id
    assert write(service, queue.checkpoint_names, job) == set()


def test_a_cancelled_job_cannot_succeed_and_an_ended_one_cannot_be_cancelled(service, submit):
    submit(), submit()
    cancelled, finished = claim(service), claim(service)
    jobs.cancel(service, jobs.SEARCHES, cancelled.id)
    for job in cancelled, finished:
        write(service, queue.succeed, job, Outcome({}), 1)
    with pytest.raises(Conflict, match="was cancelled"):
        jobs.succeeded(service, jobs.SEARCHES, cancelled.id)
    assert jobs.cancel(service, jobs.SEARCHES, finished.id).status == "succeeded"
