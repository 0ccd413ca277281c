import json

import pytest

from tests.servers import Process


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "foreign.example"},
        {"Host": "127.0.0.1.foreign.example:8000"},
        {"Host": "["},
        {"Origin": "https://foreign.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
    ],
)
def test_without_keys_another_site_is_refused(client, headers):
    answer = client.post("/datasets", content="a,b\n1,2\n", headers=headers)
    assert answer.status_code == 403
    assert next(iter(headers)) in answer.json()["detail"]


def test_without_keys_this_machine_and_its_own_pages_are_served(server, client):
    for headers in {"Host": "localhost:8000"}, {"Host": "[::1]"}, {"Origin": server.url}:
        assert client.get("/ops/metrics", headers=headers).status_code == 200


def test_without_keys_the_server_will_not_start_on_another_address(tmp_path, database_url):
    refused = Process(tmp_path, "foldwise", "serve", "--host=0.0.0.0", "--port=0", database_url=database_url)
    try:
        refused.logged("set FOLDWISE_API_KEYS")
        assert refused.process.wait() == 1
    finally:
        refused.stop()


def test_with_keys_only_health_and_docs_are_open_and_no_key_is_logged(start_server):
    server = start_server(api_keys="first-secret, second-secret", workers=0, log_format="json")
    client = server.client
    for path in "/health", "/ready", "/docs", "/docs/static/swagger-ui.css":
        assert client.get(path).status_code == 200

    document = client.get("/openapi.json").json()
    assert document["components"]["securitySchemes"]["key"]["scheme"] == "bearer"
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            closed = path not in ("/health", "/ready")
            assert (client.request(method, path).status_code == 401) == ("security" in operation) == closed

    def status(authorization):
        headers = {"Authorization": authorization, "Host": "team.example", "X-Request-Id": "mine-1"}
        return client.get("/ops/metrics", headers=headers).status_code

    assert [status("Bearer first-secret"), status("bearer second-secret")] == [200, 200]
    assert {status(wrong) for wrong in ("Bearer", "Bearer first", "Basic first-secret", b"Bearer \xff")} == {
        401
    }
    server.stop()
    assert "secret" not in server.log
    assert "mine-1" in [json.loads(line).get("request_id") for line in server.log.splitlines()]
