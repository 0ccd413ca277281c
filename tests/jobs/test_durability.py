"""Real processes, killed while they work. Each job must end with the numbers of an undisturbed run."""

import re
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import psutil
import pytest

from tests.searches import ENDLESS, HASTY, IRIS, MEDIUM, QUICK, checkpointed, get, numbers, post, under_way
from tests.servers import Process, eventually

RESUMED = r"Resuming from [1-9]\d* saved results"


@pytest.fixture(scope="module")
def undisturbed(client):
    return numbers(client, post(client, MEDIUM))


def kill_workers(server):
    for worker in server.workers():
        with suppress(psutil.NoSuchProcess):
            worker.kill()


def is_gone(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


def test_a_killed_server_leaves_no_child_and_its_job_goes_on_after_a_restart(start_server, undisturbed):
    killed = start_server(**HASTY)
    job = post(killed.client, MEDIUM)
    checkpointed(killed)
    children = killed.process.children(recursive=True)
    killed.process.kill()
    assert len(children) >= 2
    eventually(lambda: all(map(is_gone, children)))

    restarted = start_server(**HASTY, workers=1)
    assert numbers(restarted.client, job) == undisturbed
    assert re.search(f"{RESUMED} job_id={job['id']}", restarted.log)


def test_a_job_outlives_its_worker_but_fails_when_it_has_lost_three(start_server, undisturbed):
    server = start_server(**HASTY)
    job = post(server.client, MEDIUM)
    checkpointed(server)
    kill_workers(server)
    assert numbers(server.client, job) == undisturbed
    assert re.search(RESUMED, server.log)

    doomed = post(server.client, ENDLESS)
    under_way(server.client, doomed)
    kill_workers(server)
    for times in 1, 2:
        server.logged(f"(?s)(saved results job_id={doomed['id']}.*){{{times}}}")
        kill_workers(server)
    failed = get(server.client, doomed, wait=60)
    assert failed["status"] == "failed"
    assert re.search("SIGKILL.*lost 3 workers", failed["error"])


def test_sigterm_hands_the_job_to_a_worker_command_at_once(start_server, tmp_path, undisturbed):
    patient = {"lease_seconds": 3600, "checkpoint_seconds": 0.05}
    stopped, front = start_server(**patient), start_server(workers=0)
    assert stopped.client.get("/health").is_success
    job = post(front.client, MEDIUM)
    checkpointed(stopped)
    stopped.stop()
    assert get(front.client, job)["status"] == "queued"

    with ExitStack() as stack:
        worker = Process(tmp_path, "foldwise", "worker", database_url=front.database_url)
        stack.callback(worker.stop)
        assert numbers(front.client, job) == undisturbed
    assert worker.process.returncode == 0


def test_two_replicas_finish_each_of_100_jobs_once(start_server, client):
    replicas = [start_server(workers=1), start_server(workers=1)]
    clients = [replica.client for replica in replicas]
    requests = [QUICK | {"seed": seed} for seed in range(5)]
    expected = [numbers(client, post(client, request)) for request in requests]

    with ThreadPoolExecutor(8) as threads:
        jobs = list(threads.map(lambda i: post(clients[i % 2], requests[i % 5]), range(100)))
    for i, job in enumerate(jobs):
        assert numbers(clients[1 - i % 2], job) == expected[i % 5]
    for replica in replicas:
        replica.stop()
    finished = [re.findall(r"finished job_id=(\w+)", replica.log) for replica in replicas]
    assert all(finished)
    assert max(Counter(finished[0] + finished[1]).values()) == 1


def test_a_dask_cluster_that_loses_a_worker_gives_the_same_numbers(
    start_server, tmp_path, database_url, client, undisturbed
):
    with ExitStack() as stack:

        def dask(*arguments):
            process = Process(
                tmp_path,
                "dask",
                *arguments,
                "--host=127.0.0.1",
                "--no-dashboard",
                "--dashboard-address=127.0.0.1:0",
                database_url=database_url,
            )
            stack.callback(process.stop)
            return process

        scheduler = dask("scheduler", "--port=0").logged(r"Scheduler at: +(\S+)")[1]
        workers = [
            dask("worker", scheduler, "--nthreads=1", "--no-nanny", "--preload=foldwise") for _ in "ab"
        ]
        server = start_server(dask_scheduler=scheduler, **HASTY)
        for worker in workers:
            worker.logged("Registered to")

        job = post(server.client, MEDIUM)
        checkpointed(server)
        workers[0].process.kill()
        assert numbers(server.client, job) == undisturbed

        trees = IRIS | {"grid": {"max_depth": [1, 3], "min_samples_leaf": [1, 5]}, "nested": {"k": 3}}
        assert numbers(server.client, post(server.client, trees)) == numbers(client, post(client, trees))

        # Nothing ran locally: with no worker left, a job makes no progress.
        workers[1].stop()
        assert post(server.client, QUICK, wait=1)["status"] == "running"
        server.stop()
