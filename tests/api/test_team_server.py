"""A server as a team runs it: under a path prefix, with a key that only reads."""

import re

import httpx
import pytest

from tests.calls import answer, refusal, train
from tests.searches import IRIS
from tests.servers import Server, new_database

PREFIX = "/ml/foldwise"


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    folder = tmp_path_factory.mktemp("team")
    with new_database(folder) as database_url:
        server = Server(folder, database_url, workers=1, api_keys="full", read_keys="a, b", root_path=PREFIX)
        yield server.url
        server.stop()


def with_key(url, key):
    return httpx.Client(
        base_url=url, headers={"Authorization": f"Bearer {key}"}, timeout=180, trust_env=False
    )


def test_a_read_key_reads_and_predicts_but_changes_nothing(url):
    with with_key(url, "full") as owner, with_key(url, "b") as reader:
        tree = f"/trees/{train(owner, **IRIS)['id']}"
        assert len(answer(reader.post(f"{tree}/predict", json={"dataset_id": "iris"}))["predictions"]) == 150
        refused = set()
        for path, operations in answer(reader.get("/openapi.json"))["paths"].items():
            for method in operations:
                response = reader.request(method, re.sub(r"{\w+}", "x", path))
                if response.status_code == 403:
                    assert "may read and predict" in refusal(response, 403)
                    refused.add((method, path.rpartition("/")[2]))
        changing = "datasets", "splits", "trees", "models", "cv-jobs", "import", "cancel"
        assert refused == {("delete", "{id}"), *(("post", name) for name in changing)}


def test_a_page_from_a_worker_knows_that_its_visitor_only_reads(url):
    with with_key(url, "full") as owner:
        large = answer(owner.post("/datasets", content="x,y\n" + "1,2\n" * 30_000), 201)["id"]
    with httpx.Client(base_url=url, headers={"Origin": url}, timeout=180, trust_env=False) as browser:
        browser.post("/sign-in", data={"key": "a"})
        assert "Your key cannot start a job" in browser.get(f"/ui/tables/{large}").text


@pytest.mark.parametrize("sent_prefix", ["", PREFIX], ids=["the proxy strips the prefix", "it keeps it"])
def test_every_address_that_the_server_gives_has_the_prefix(url, sent_prefix):
    with with_key(url + sent_prefix, "full") as client, with_key(url + sent_prefix, "wrong") as stranger:
        for rows in 2, 200_000:
            created = client.post("/datasets", content="x,y\n" + "1,2\n" * rows)
            assert created.headers["location"] == f"{PREFIX}/datasets/{answer(created, 201)['id']}"
        assert (
            client.post("/trees?wait=0", json=IRIS).headers["location"].startswith(f"{PREFIX}/trees/model_")
        )
        assert client.get("/datasets/").headers["location"] == f"{PREFIX}/datasets"
        assert answer(stranger.get("/openapi.json"))["servers"] == [{"url": PREFIX}]
        assert f"{PREFIX}/docs/static/swagger-ui.css" in stranger.get("/docs").text
        assert stranger.get("/docs/static/swagger-ui.css").is_success
        assert stranger.get("/datasets").status_code == 401
