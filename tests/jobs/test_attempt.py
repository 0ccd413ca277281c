import logging
from contextlib import closing, nullcontext
from types import SimpleNamespace

from foldwise.jobs.attempt import Attempt
from foldwise.jobs.worker_state import WorkerState
from foldwise.settings import Settings
from foldwise.storage import jobs as queue
from foldwise.usecases import jobs, resources
from foldwise.usecases.service import Service


def test_a_renewal_just_after_the_worker_stored_its_result_does_not_stop_it(database_url, caplog):
    caplog.set_level(logging.INFO, "foldwise")
    with closing(Service(Settings(database_url=database_url))) as service:
        dataset = resources.add_dataset(service, {}, [b""], None)
        jobs.submit_search(service, {}, None, dataset_id=dataset.id)
        with service.db.write() as connection:
            claimed = queue.claim(connection, 60, untried=False)

        def run(tick, function, job):
            with service.db.write() as connection:
                stored = queue.succeed(connection, job, queue.Outcome({}), 1)
            tick(1.0)
            return stored

        worker = SimpleNamespace(run=run, state=WorkerState())
        Attempt(service, claimed, in_extra_slot=False).run(
            SimpleNamespace(borrow=lambda _: nullcontext(worker))
        )
    assert caplog.messages[-1].endswith("finished")


def test_a_job_says_that_it_waits_for_compiling_until_a_fit_has_ended(database_url):
    with closing(Service(Settings(database_url=database_url))) as service:
        dataset = resources.add_dataset(service, {}, [b""], None)
        jobs.submit_search(service, {}, None, dataset_id=dataset.id)
        with service.db.write() as connection:
            claimed = queue.claim(connection, 60, untried=False)
        shown = []

        def run(tick, function, job):
            for seconds, done in (1.0, 0), (2.0, 1):
                worker.state.done = done
                tick(seconds)
                shown.append(jobs.state_of(jobs.get(service, jobs.SEARCHES, job.id))["progress"].compiling)

        worker = SimpleNamespace(run=run, state=WorkerState(compiling=True, total=10))
        Attempt(service, claimed, in_extra_slot=False).run(
            SimpleNamespace(borrow=lambda _: nullcontext(worker))
        )
    assert shown == [True, False]
