"""What holds on every route: errors, limits on bodies and the queue, keys, filters and outages."""

import json
import random
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest
from fastapi.testclient import TestClient
from sqlalchemy import make_url

from foldwise.api.app import create_app
from foldwise.settings import Settings
from tests.searches import QUICK, post
from tests.servers import POSTGRES, administer

TABLE = "x,y\n1,a\n2,b\n"


@pytest.mark.parametrize(
    ("method", "url", "status", "detail"),
    [
        ("GET", "/nowhere", 404, 'There is no route "/nowhere"'),
        ("PUT", "/health", 405, "does not take PUT"),
        ("GET", "/trees/a%00b", 404, 'No tree has the id "a\\u0000b".'),
        ("GET", "/trees?limt=5", 422, 'No query parameter "limt". Did you mean "limit"?'),
        ("GET", "/trees?limit=10001", 422, "limit should be less than or equal to 10000"),
        ("GET", "/trees?cursor=" + "9" * 30, 422, "cursor must be"),
        ("GET", "/trees?dataset_id=%00", 422, '"dataset_id" cannot hold a NUL'),
        ("GET", "/trees?status=runing", 422, 'Did you mean "running"?'),
        ("GET", "/trees/any?wait=nan", 422, "wait should be a finite number"),
        ("POST", "/trees", 422, "The body is required."),
    ],
)
def test_errors_are_problem_details(client, method, url, status, detail):
    answer = client.request(method, url)
    assert answer.headers["content-type"] == "application/problem+json"
    assert answer.status_code == answer.json()["status"] == status
    assert detail in answer.json()["detail"]


def test_json_is_read_as_curl_sends_it(client):
    headers = {"Content-Type": "application/x-www-form-urlencoded"}
    answer = client.post("/cv-jobs?wait=120", content=json.dumps(QUICK), headers=headers)
    assert answer.status_code == 201
    assert client.get(answer.headers["location"]).json() == answer.json()


@pytest.mark.parametrize(
    ("path", "body", "other"),
    [
        ("/datasets", {"files": {"file": TABLE}}, {"files": {"file": TABLE + "3,c\n"}}),
        ("/splits", {"json": {"dataset_id": "iris"}}, {"json": {"dataset_id": "iris", "seed": 1}}),
        ("/cv-jobs", {"json": QUICK}, {"json": QUICK | {"seed": 1}}),
    ],
)
def test_a_repeated_key_answers_with_the_first_resource(client, path, body, other):
    headers = {"Idempotency-Key": f"once{path}"}
    with ThreadPoolExecutor(4) as threads:
        answers = list(threads.map(lambda _: client.post(path, headers=headers, **body), range(4)))
    assert len({answer.json()["id"] for answer in answers}) == 1
    assert client.post(path, headers=headers, **other).status_code == 422


def test_bodies_and_the_queue_are_limited(start_server):
    client = start_server(max_upload_mb=0.01, max_json_mb=0.001, max_queued_jobs=2, workers=0).client
    large = (TABLE + "1,a\n" * 5_000).encode()
    for answer, limit in [
        (client.post("/datasets", content=large), "UPLOAD"),
        (client.post("/datasets", content=iter([large])), "UPLOAD"),
        (client.post("/datasets", files={"file": large}), "UPLOAD"),
        (client.post("/cv-jobs", json=QUICK | {"exclude": ["x"] * 500}), "JSON"),
    ]:
        assert answer.status_code == 413
        assert f"FOLDWISE_MAX_{limit}_MB" in answer.json()["detail"]

    iris, wine = post(client, QUICK), post(client, QUICK | {"dataset_id": "wine"})
    refused = client.post("/cv-jobs", json=QUICK)
    assert (refused.status_code, refused.headers["retry-after"]) == (429, "5")
    assert "FOLDWISE_MAX_QUEUED_JOBS" in refused.json()["detail"]
    assert client.get(f"/cv-jobs/{iris['id']}/candidates").status_code == 409

    client.post(f"/cv-jobs/{iris['id']}/cancel")
    for query in "status=queued", "dataset_id=wine":
        assert [job["id"] for job in client.get(f"/cv-jobs?{query}").json()["items"]] == [wine["id"]]
    assert client.post("/cv-jobs", json=QUICK).status_code == 202


def test_an_outage_is_a_503_and_the_service_recovers_by_itself(start_server):
    if not POSTGRES and not hasattr(psutil, "RLIMIT_FSIZE"):
        pytest.skip("needs PostgreSQL, or a system that can limit another process's files")
    server = start_server()
    client, name = server.client, make_url(server.database_url).database
    before = client.get("/datasets").json()

    def set_outage(down):
        if POSTGRES:
            administer(f"ALTER DATABASE {name} ALLOW_CONNECTIONS {not down}")
            administer(
                f"SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = '{name}'"
            )
        else:
            size = Path(f"{name}-wal").stat().st_size if down else psutil.RLIM_INFINITY
            server.process.rlimit(psutil.RLIMIT_FSIZE, (size, psutil.RLIM_INFINITY))

    set_outage(True)
    refused = client.post("/datasets", content=TABLE)
    assert (refused.status_code, refused.headers["retry-after"]) == (503, "5")
    assert client.get("/health").status_code == 200
    assert "foldwise_request_seconds" in client.get("/ops/metrics").text
    set_outage(False)
    assert client.get("/datasets").json() == before
    assert post(client, QUICK, wait=120)["status"] == "succeeded"


def test_a_full_disk_is_a_507_and_the_same_request_succeeds_once_there_is_room(tmp_path):
    """In this process, since SQLite's size can be limited only on the connection that writes."""
    app = create_app(Settings(database_url=f"sqlite:///{tmp_path}/small.db", workers=0))
    table = "x\n" + "\n".join(map(str, random.Random(0).sample(range(10**12), 20_000)))
    upload = {"content": table, "headers": {"Idempotency-Key": "room"}}

    def allow(pages):
        with app.state.service.db.read() as connection:
            connection.exec_driver_sql(f"PRAGMA max_page_count = {pages}")

    with TestClient(app, base_url="http://localhost") as client:
        before = client.get("/datasets").json()
        allow(pages=1)
        refused = client.post("/datasets", **upload)
        assert refused.status_code == 507
        assert "disk is full" in refused.json()["detail"]
        assert client.get("/datasets").json() == before
        allow(pages=10_000)
        assert client.post("/datasets", **upload).status_code == 201
