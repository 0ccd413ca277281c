from concurrent.futures import ThreadPoolExecutor

from foldwise.jobs.worker_state import WorkerState
from tests.searches import ENDLESS, MEDIUM, QUICK, get, post, under_way
from tests.servers import eventually


def test_time_left_goes_by_the_fits_that_were_not_replayed():
    assert WorkerState(done=60, total=100, replayed=50).seconds_left(elapsed=2) == 8
    assert WorkerState(done=50, total=100, replayed=50).seconds_left(elapsed=2) is None


def test_until_a_fit_ends_time_left_goes_by_the_first_guess():
    assert WorkerState(total=10).seconds_left(elapsed=2, likely_seconds=30) == 28
    assert WorkerState(total=10).seconds_left(elapsed=40, likely_seconds=30) == 40


def test_a_cancel_through_any_replica_stops_the_worker(start_server):
    runner, front = start_server(workers=1), start_server(workers=0)
    for end in "cancel", "delete":
        job = under_way(front.client, post(front.client, ENDLESS))
        assert job["progress"]["seconds_left"] > 0
        workers = runner.workers()
        if end == "cancel":
            assert front.client.post(f"/cv-jobs/{job['id']}/cancel").json()["status"] == "cancelled"
        else:
            assert runner.client.delete(f"/cv-jobs/{job['id']}").status_code == 204
        runner.logged(f"interrupted job_id={job['id']}")
        assert not all(worker.is_running() for worker in workers)
    assert [job["status"] for job in runner.client.get("/cv-jobs").json()["items"]] == ["cancelled"]


def test_a_small_job_does_not_wait_behind_long_ones_and_a_stop_ends_every_wait(start_server):
    server = start_server(workers=1)
    client = server.client
    first, second = (under_way(client, post(client, ENDLESS)) for _ in range(2))
    assert post(client, QUICK, wait=120)["status"] == "succeeded"
    assert [get(client, job)["status"] for job in (first, second)] == ["running", "queued"]

    with ThreadPoolExecutor(1) as thread:
        waiting = thread.submit(post, client, ENDLESS, wait=600)
        eventually(lambda: len(client.get("/cv-jobs").json()["items"]) == 4)
        server.process.terminate()
        assert waiting.result()["status"] == "queued"


def test_a_job_past_its_time_fails_and_names_the_limit(start_server):
    # A longer search would be refused at the POST.
    search = MEDIUM | {"params": {"n_estimators": 30}}
    job = post(start_server(max_job_seconds=0.3).client, search, wait=60)
    assert job["status"] == "failed"
    assert "FOLDWISE_MAX_JOB_SECONDS" in job["error"]


def test_a_job_past_its_memory_fails_and_names_the_limit(start_server):
    hungry = QUICK | {"dataset_id": "digits", "split": {"k": 2, "repeats": 400}}
    job = post(start_server(max_job_memory_mb=20).client, hungry, wait=120)
    assert job["status"] == "failed"
    assert "FOLDWISE_MAX_JOB_MEMORY_MB" in job["error"]


def test_jobs_run_under_a_temporary_folder_too_long_for_a_socket(start_server, tmp_path, monkeypatch):
    (folder := tmp_path / ("long" * 30)).mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    assert post(start_server(workers=1).client, QUICK, wait=120)["status"] == "succeeded"
