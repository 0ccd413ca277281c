from tests.servers import eventually


def test_the_server_is_alive_and_becomes_ready(client):
    assert client.get("/health").json() == {"status": "ok"}
    assert eventually(lambda: client.get("/ready").status_code == 200)


def test_prometheus_figures_count_requests_and_jobs(client):
    client.get("/health")
    text = client.get("/ops/metrics").text
    assert 'foldwise_request_seconds_count{operation="get_health",status="200"}' in text
    assert 'foldwise_jobs{status="queued"}' in text


def test_the_docs_are_served(client):
    assert "/docs/static/swagger-ui-bundle.js" in client.get("/docs").text
    assert client.get("/docs/static/swagger-ui-bundle.js").status_code == 200
    assert client.get("/openapi.json").json()["paths"]["/health"]["get"]["operationId"] == "get_health"
