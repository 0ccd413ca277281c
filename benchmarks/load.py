"""The service under load, on SQLite: `python -m benchmarks load`."""

import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import httpx
import numpy as np

from benchmarks.session import Session, warm_session
from tests.servers import Server, eventually

CLIENTS, ROUNDS = 32, 10
PREDICTIONS = 3_000
JOBS, WARM_UP_JOBS = 1_000, 100
ROW = {"rows": [{"a": 0.1, "b": 0.2, "c": 0.3}]}


def table(seed: int, n_rows: int) -> str:
    values = np.random.default_rng(seed).normal(size=(n_rows, 4))
    return "a,b,c,y\n" + "".join(
        f"{a},{b},{c},{'yes' if a + noise > 0 else 'no'}\n" for a, b, c, noise in values
    )


def upload(client: httpx.Client, seed: int, n_rows: int) -> dict[str, str]:
    dataset = client.post("/datasets", content=table(seed, n_rows)).raise_for_status().json()
    return {"dataset_id": dataset["id"], "target": "y"}


def many_clients(server: Server) -> str:
    def visit(seed: int) -> list[int]:
        statuses: list[int] = []
        hooks = {"response": [lambda answer: statuses.append(answer.status_code)]}
        with httpx.Client(base_url=server.url, timeout=120, event_hooks=hooks, trust_env=False) as client:
            for round in range(ROUNDS):
                learning = upload(client, seed * ROUNDS + round, 1_000)
                tree = client.post("/trees", json=learning).raise_for_status().json()
                client.post(f"/trees/{tree['id']}/predict", json=ROW).raise_for_status()
                client.delete(f"/datasets/{learning['dataset_id']}?cascade=true").raise_for_status()
        return statuses

    started = time.perf_counter()
    with ThreadPoolExecutor(CLIENTS) as threads:
        statuses = Counter(status for visited in threads.map(visit, range(CLIENTS)) for status in visited)
    seconds = time.perf_counter() - started
    return (
        f"{CLIENTS} clients upload, train, predict and delete: statuses {dict(statuses)} in {seconds:.1f} s"
    )


def predictions_during_a_search(server: Server) -> str:
    client = server.client
    learning = upload(client, 0, 50_000)
    path = f"/trees/{client.post('/trees', json=learning).json()['id']}/predict"

    def latencies() -> str:
        seconds = []
        for _ in range(PREDICTIONS):
            started = time.perf_counter()
            client.post(path, json=ROW).raise_for_status()
            seconds.append(time.perf_counter() - started)
        median, tail = np.percentile(seconds, [50, 99]) * 1000
        return f"median {median:.1f} ms, 99th percentile {tail:.1f} ms"

    idle = latencies()
    search = learning | {"split": {"repeats": 100}, "grid": {"min_samples_leaf": list(range(1, 21))}}
    job = client.post("/cv-jobs", json=search).raise_for_status().headers["location"]
    eventually(lambda: client.get(job).json()["progress"]["done"])
    busy = latencies()
    assert client.post(f"{job}/cancel").json()["status"] == "cancelled", "the search ended too soon"
    return f"Single-row predictions: idle, {idle}; during a search, {busy}"


def memory_over_many_jobs(server: Server) -> str:
    search = upload(server.client, 0, 500) | {"split": {"k": 3}, "grid": {"max_depth": [2, 4]}}

    def megabytes_after(seeds: range) -> float:
        for seed in seeds:
            job = server.client.post("/cv-jobs?wait=60", json=search | {"seed": seed}).json()
            assert job["status"] == "succeeded", job
        # The proportional size counts once the pages that forked workers share.
        processes = [server.process, *server.process.children(recursive=True)]
        return sum(process.memory_full_info().pss for process in processes) / 2**20

    before = megabytes_after(range(WARM_UP_JOBS))
    after = megabytes_after(range(WARM_UP_JOBS, WARM_UP_JOBS + JOBS))
    return f"Memory: {before:.0f} MB, then {after:.0f} MB after {JOBS:,} jobs ({after / before:.2f}x)"


def load(_: Session) -> None:
    """On a server of its own, so that no other benchmark's tables count as memory."""
    with warm_session() as session:
        for measure in (many_clients, predictions_during_a_search, memory_over_many_jobs):
            print(measure(session.server), flush=True)


BENCHMARKS = [load]
