"""Far more heavy work than fits into 4 GB, all at once: `python -m benchmarks overload`.

The server gets the defaults that it would choose in a container of 4 GB. The cap itself is enforced by
watching: the run fails if the proportional set sizes of all the server's processes ever add up to more.
"""

import io
import multiprocessing
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx
import numpy as np
import orjson
import psutil

from benchmarks.session import warm_session
from foldwise.render.csv import write_csv
from foldwise.settings import MB, memory_defaults

CAP_MB = 4_096
UPLOADS, UPLOAD_MB = 8, 200
LEAVING_CLIENTS, PATIENCE_SECONDS, SCORED_ROWS = 50, 3, 200_000
PREDICTED_ROWS, CLASSES = 1_000_000, 1_000


def write_large_file(path):
    """Returns its number of rows."""
    random = np.random.default_rng(0)
    columns = {f"x{i}": random.normal(size=50_000).round(5) for i in range(20)}
    block = write_csv(columns, with_header=False)
    repeats = -(-UPLOAD_MB * MB // len(block))
    with path.open("wb") as file:
        file.writelines([",".join(columns).encode(), b"\n", *[block] * repeats])
    return 50_000 * repeats


def numbered_classes(n_rows):
    """The class of a row is its x, so that every prediction can be checked."""
    x = np.arange(n_rows) % CLASSES
    return write_csv({"x": x, "y": [f"c{code:03}" for code in x.tolist()]})


def new_client(session, timeout=600):
    return httpx.Client(base_url=session.server.url, timeout=timeout, trust_env=False)


def upload(session, path, n_rows):
    with new_client(session) as client, path.open("rb") as file:
        answer = client.post("/datasets", content=file)
    if answer.is_success:
        assert answer.json()["n_rows"] == n_rows
    return answer


def ask_and_leave(session, body):
    with new_client(session, PATIENCE_SECONDS) as client, suppress(httpx.TimeoutException):
        return client.post("/metrics/classification", content=io.BytesIO(body)).status_code
    return "left"


def predict_all(session, tree_id, dataset_id):
    """Returns the answer's size. It is checked as it arrives: each row has a 1.0 at its class, and zeros."""
    rows = (
        b"[" + b"0.0," * code + b"1.0" + b",0.0" * (CLASSES - 1 - code) + b"]," for code in range(CLASSES)
    )
    period = b"".join(rows)
    head = b'{"probabilities":['
    end = len(head) + len(period) * (PREDICTED_ROWS // CLASSES) - 1
    expected = period * 2
    size, rest = 0, bytearray()
    request = "POST", f"/trees/{tree_id}/predict"
    with new_client(session) as client, client.stream(*request, json={"dataset_id": dataset_id}) as answer:
        for chunk in answer.raise_for_status().iter_raw():
            first, last = max(len(head) - size, 0), max(end - size, 0)
            assert expected.startswith(chunk[first:last], (size + first - len(head)) % len(period))
            rest += chunk[last:]
            size += len(chunk)
    labels = [f"c{code:03}" for code in range(CLASSES)]
    assert orjson.loads(head + rest)["predictions"] == labels * (PREDICTED_ROWS // CLASSES)
    return size


def watch_memory(session, done):
    """The highest total, in MB. Proportional sizes count shared pages once."""
    peak = 0
    while not done.wait(0.2):
        total = 0
        for process in session.server.process, *session.server.process.children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                total += process.memory_full_info().pss
        peak = max(peak, total)
    return peak / MB


def probe(url, tree_id, done, results):
    """In a process of its own, so that the other clients' work in this one is not timed."""
    seconds, statuses = [], Counter()
    with httpx.Client(base_url=url, timeout=600, trust_env=False) as client:
        while not done.wait(0.02):
            started = time.perf_counter()
            answer = client.post(f"/trees/{tree_id}/predict", json={"rows": [{"x": 7}]})
            seconds.append(time.perf_counter() - started)
            is_right = answer.is_success and answer.json()["predictions"] == ["c007"]
            statuses["predict right" if is_right else "predict wrong"] += 1
            if len(seconds) % 10 == 0:
                statuses[f"ready {client.get('/ready').status_code}"] += 1
    results.put((seconds, statuses))


def overload(_):
    with warm_session(**memory_defaults(CAP_MB)) as session:
        file = session.folder / "large.csv"
        n_rows = write_large_file(file)
        training_id = session.upload(numbered_classes(5 * CLASSES))
        tree_id = session.train(dataset_id=training_id, target="y", params={"criterion": "entropy"})["id"]
        dataset_id = session.upload(numbered_classes(PREDICTED_ROWS))
        session.post(f"/trees/{tree_id}/predict", rows=[{"x": 7}])
        scores = np.random.default_rng(1).random((2, SCORED_ROWS))
        scored = {"y_true": (scores[0] < scores[1]).tolist(), "y_score": scores[1].tolist()}
        interval = orjson.dumps(scored | {"ci": {"resamples": 4_000}})

        processes = multiprocessing.get_context("fork")
        done, results = processes.Event(), processes.Queue()
        processes.Process(
            target=probe, args=(session.server.url, tree_id, done, results), daemon=True
        ).start()
        started = time.perf_counter()
        with ThreadPoolExecutor(UPLOADS + LEAVING_CLIENTS + 2) as threads:
            try:
                peak = threads.submit(watch_memory, session, done)
                prediction = threads.submit(predict_all, session, tree_id, dataset_id)
                uploads = [threads.submit(upload, session, file, n_rows) for _ in range(UPLOADS)]
                leaving = [threads.submit(ask_and_leave, session, interval) for _ in range(LEAVING_CLIENTS)]
                answers = [future.result() for future in uploads]
                intervals = Counter(future.result() for future in leaving)
                size = prediction.result()
            finally:
                done.set()
        seconds = time.perf_counter() - started
        latencies, statuses = results.get()

        median, tail = np.percentile(latencies, [50, 99]) * 1000
        print(f"Overload, {seconds:.0f} s: peak memory {peak.result():,.0f} MB of {CAP_MB:,}")
        print(
            f"  uploads of {file.stat().st_size / MB:.0f} MB: {dict(Counter(a.status_code for a in answers))}"
        )
        print(f"  intervals: {dict(intervals)}; the large prediction: {size / MB:,.0f} MB, all right")
        print(
            f"  single predictions: median {median:.1f} ms, 99th percentile {tail:.1f} ms; {dict(statuses)}"
        )
        assert peak.result() < CAP_MB
        assert set(statuses) == {"predict right", "ready 200"}
        assert set(intervals) <= {"left", 200, 429} and {a.status_code for a in answers} <= {201, 429}
        for answer in filter(lambda answer: answer.is_success, answers):
            last = session.client.get(f"{answer.headers['location']}/rows", params={"cursor": n_rows - 1})
            assert len(last.json()["items"]) == 1
        assert 'foldwise_heavy_requests{status="running"} 0' in session.client.get("/ops/metrics").text
        assert " ERROR " not in session.server.log


BENCHMARKS = [overload]
