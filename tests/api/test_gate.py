"""Heavy requests on a real server. Its gate lets one request run and one wait."""

import asyncio
import gzip
import re
import socket
from contextlib import closing
from types import SimpleNamespace

import numpy as np
import orjson
import pytest
from sqlalchemy import delete

from foldwise.api.gate.relay import Gate, GatedResponse
from foldwise.settings import Settings
from foldwise.storage.database import Database
from foldwise.storage.models import RANGES
from foldwise.storage.schema import model_blobs
from tests.calls import answer, refusal, train
from tests.searches import IRIS, QUICK, post
from tests.servers import Server, eventually, new_database

N_ROWS = 60_000


@pytest.fixture(scope="module")
def narrow(tmp_path_factory):
    folder = tmp_path_factory.mktemp("gate")
    with new_database(folder) as database_url:
        server = Server(folder, database_url, workers=1, max_heavy_requests=1, max_queued_requests=1)
        yield server
        server.stop()


def table(n_rows):
    return "x,y\n" + "".join(f"{x:.6f},{y:.6f}\n" for x, y in np.random.default_rng(0).random((n_rows, 2)))


def slow_path(client):
    """A request that predicts 60 million rows with 200 trees, and the id of the dataset that it reads."""
    small = answer(client.post("/datasets", content=table(50)), 201)["id"]
    large = answer(client.post("/datasets", content=table(N_ROWS)), 201)["id"]
    fit = {"dataset_id": small, "target": "y", "algorithm": "gradient_boosting"}
    model = answer(client.post("/models?wait=170", json=fit | {"params": {"n_estimators": 200}}), 201)
    return f"/models/{model['id']}/importances?dataset_id={large}&repeats=1000", large


def start_request(server, path):
    """The client leaves by closing the returned socket."""
    connection = socket.create_connection(("127.0.0.1", int(server.url.rpartition(":")[2])))
    connection.sendall(f"GET {path} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())
    return connection


def heavy_requests(server):
    figures = server.client.get("/ops/metrics").text
    return {status: float(n) for status, n in re.findall(r'heavy_requests{status="(\w+)"} (\S+)', figures)}


def test_a_full_gate_refuses_heavy_work_alone_and_empties_when_its_clients_leave(narrow):
    client = narrow.client
    path, _ = slow_path(client)
    tree = train(client, **IRIS)
    medium = answer(client.post("/datasets", content=table(2_000)), 201)["id"]
    slow_model = path.partition("/importances")[0]
    workers = narrow.workers()
    with closing(start_request(narrow, path)), closing(start_request(narrow, path)):
        eventually(lambda: heavy_requests(narrow) == {"queued": 1, "running": 1})
        # A small body may unpack to a large table.
        packed = client.post("/datasets", content=gzip.compress(b"x,y\n" + b"1,2\n" * 2_000_000))
        evaluated = client.post(f"{slow_model}/evaluate", json={"dataset_id": medium})
        for refused in packed, evaluated, client.get(f"/trees/{tree['id']}/plot.svg"):
            assert "FOLDWISE_MAX_QUEUED_REQUESTS" in refusal(refused, 429)
            assert refused.headers["retry-after"] == "5"

        assert client.get("/cv-jobs").is_success
        assert client.post("/datasets", content="x,y\n1,a\n2,b\n").is_success
        assert client.post("/metrics/regression", json={"y_true": [1, 2], "y_pred": [1, 3]}).is_success
        assert client.post(f"/trees/{tree['id']}/predict", json={"dataset_id": "iris"}).is_success
    eventually(lambda: heavy_requests(narrow) == {"queued": 0, "running": 0})
    assert not all(worker.is_running() for worker in workers)
    assert client.get(f"/trees/{tree['id']}/plot.svg").is_success


def test_a_model_of_an_earlier_release_does_not_bypass_the_gate(narrow):
    """Its first prediction stores its training ranges, and must still be able to move to a worker."""
    client = narrow.client
    path, _ = slow_path(client)
    tree_id = train(client, **IRIS)["id"]
    is_ranges = (model_blobs.c.owner_id == tree_id) & (model_blobs.c.name == RANGES)
    with closing(Database(narrow.database_url)) as db, db.write() as connection:
        assert connection.execute(delete(model_blobs).where(is_ranges)).rowcount == 1
    with closing(start_request(narrow, path)), closing(start_request(narrow, path)):
        eventually(lambda: heavy_requests(narrow) == {"queued": 1, "running": 1})
        request = {"dataset_id": "iris", "contributions": True}
        assert "QUEUED" in refusal(client.post(f"/trees/{tree_id}/predict", json=request), 429)
    eventually(lambda: heavy_requests(narrow) == {"queued": 0, "running": 0})


def test_a_body_that_stops_arriving_gets_a_408_and_frees_its_place(monkeypatch):
    monkeypatch.setattr("foldwise.api.gate.relay._STALL_SECONDS", 0.01)
    gate, sent = Gate(SimpleNamespace(settings=Settings()), None), []

    async def body():
        yield b"x,y\n"
        await asyncio.Event().wait()

    async def send(message):
        sent.append(message)

    asyncio.run(GatedResponse(gate, body(), is_json=False)({"type": "http"}, None, send))
    assert sent[0]["status"] == 408
    assert gate.admission.counts == {"queued": 0, "running": 0}


def test_a_request_stops_when_its_dataset_is_deleted(narrow):
    path, dataset_id = slow_path(narrow.client)
    with closing(start_request(narrow, path)) as connection:
        eventually(lambda: heavy_requests(narrow)["running"])
        narrow.client.delete(f"/datasets/{dataset_id}")
        assert connection.recv(1000).startswith(b"HTTP/1.1 404")


def test_a_job_on_a_large_table_is_waited_for_without_holding_the_gate(narrow):
    client = narrow.client
    dataset_id = answer(client.post("/datasets", content=table(N_ROWS)), 201)["id"]
    search = {"dataset_id": dataset_id, "target": "x", "algorithm": "dummy", "split": QUICK["split"]}
    created = client.post("/cv-jobs?wait=60", json=search)
    job = answer(created, 201)
    assert (job["status"], created.headers["location"]) == ("succeeded", f"/cv-jobs/{job['id']}")
    assert post(client, search | {"seed": 1})["status"] in ("queued", "running")


def test_a_request_past_the_time_limit_is_stopped(narrow, start_server):
    path, _ = slow_path(narrow.client)
    impatient = start_server(database_url=narrow.database_url, workers=0, max_job_seconds=0.2)
    assert "FOLDWISE_MAX_JOB_SECONDS" in refusal(impatient.client.get(path))


def test_a_large_prediction_is_streamed_and_is_right_in_every_batch(narrow):
    """Each class is one value of x, so the tree must give back x's own label."""
    client, n_classes, n_rows = narrow.client, 1_000, 9_000
    rows = "".join(f"{row},{row % n_classes},c{row % n_classes:03}\n" for row in range(n_rows))
    dataset_id = answer(client.post("/datasets", content=f"n,x,y\n{rows}"), 201)["id"]
    path = (
        f"/trees/{train(client, dataset_id, features=['x'], params={'criterion': 'entropy'})['id']}/predict"
    )
    request = {"dataset_id": dataset_id, "keep": ["n"]}
    expected = np.arange(n_rows) % n_classes

    response = client.post(path, json=request)
    assert response.headers["transfer-encoding"] == "chunked"
    predicted = orjson.loads(response.content)
    assert predicted["predictions"] == [f"c{code:03}" for code in expected]
    assert [shares.index(1) for shares in predicted["probabilities"]] == expected.tolist()
    assert predicted["kept"] == {"n": list(range(n_rows))}
    assert (len(predicted["classes"]), predicted["paths"], predicted["warnings"]) == (n_classes, None, [])

    lines = client.post(path, json=request, params={"format": "csv"}).text.splitlines()
    assert lines == ["n,y", *(f"{row},c{code:03}" for row, code in enumerate(expected))]
