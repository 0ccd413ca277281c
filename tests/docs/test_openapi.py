"""The OpenAPI document describes every route, and its examples work on a real server."""

import json
import re

import pytest

from tests.servers import eventually

IRIS = {"dataset_id": "iris", "target": "target"}


@pytest.fixture(scope="module")
def operations(client):
    paths = client.get("/openapi.json").json()["paths"]
    return [(method, path, operation) for path in paths for method, operation in paths[path].items()]


def made(client, path, body):
    response = client.post(path, json=body)
    assert response.status_code == 201, response.text
    return response.json()["id"]


def make_resources(client):
    """An id by the prefix of the routes that take it, and by the word that stands for it in an example."""
    split = made(client, "/splits", IRIS | {"k": 3})
    job, other = (
        made(client, "/cv-jobs?wait=120", IRIS | {"split_id": split, "grid": {"max_depth": depths}})
        for depths in ([2, 3], [1])
    )
    tree = made(client, "/trees?wait=120", IRIS)
    dataset = made(client, "/datasets", {"rows": [{"x": 1}, {"x": 2}]})
    model = made(client, "/models?wait=120", IRIS | {"algorithm": "logistic_regression"})
    prefixes = {"cv-jobs": job, "models": model, "trees": tree, "splits": split, "datasets": dataset}
    return prefixes | {"SPLIT_ID": split, "TREE_ID": tree, "JOB_ID": job, "OTHER_JOB_ID": other}


def examples_of(described):
    """Of a parameter or of one media type of a body. Swagger UI overlooks a schema's `examples` list."""
    listed = [example["value"] for example in described.get("examples", {}).values()]
    return listed + [place["example"] for place in (described, described["schema"]) if "example" in place]


def requests_of(path, operation, ids):
    """What "Try it out" sends for each example, once the id of something made earlier is typed in."""
    values = {"path": {"id": ids.get(path.split("/")[1])}, "query": {}, "header": {}}
    for parameter in operation.get("parameters", []):
        name, place = parameter["name"], values[parameter["in"]]
        if examples := examples_of(parameter):
            place[name] = examples[0]
        elif "default" in parameter["schema"] and parameter["in"] == "query":
            place[name] = parameter["schema"]["default"]
        assert not parameter.get("required") or place.get(name) is not None, f"{path}: {name} has no example"
    request = {"url": path.format(**values["path"]), "params": values["query"]}
    if "requestBody" not in operation:
        return [request]
    bodies = [
        (media_type, example if isinstance(example, str) else json.dumps(example))
        for media_type, described in operation["requestBody"]["content"].items()
        for example in examples_of(described)
    ]
    assert bodies, f"{path} has no example of a body"
    return [
        request
        | {
            "content": re.sub(r'"([A-Z_]+_ID)"', lambda word: f'"{ids[word[1]]}"', body),
            "headers": {"Content-Type": media_type},
        }
        for media_type, body in bodies
    ]


def test_every_example_succeeds(client, operations):
    eventually(lambda: client.get("/ready").is_success)
    ids, failures = make_resources(client), []
    # A job goes before the tree and the split that it uses.
    deletes = sorted((entry for entry in operations if entry[0] == "delete"), key=lambda entry: entry[1])
    for method, path, operation in [entry for entry in operations if entry[0] != "delete"] + deletes:
        for request in requests_of(path, operation, ids):
            if method == "delete" and "cascade" in request["params"]:
                request["params"]["cascade"] = True
            response = client.request(method, **request)
            answers = operation["responses"].get(str(response.status_code), {})
            media_type = response.headers.get("content-type", "").partition(";")[0]
            if not response.is_success or (response.content and media_type not in answers.get("content", {})):
                failures.append(f"{method} {request}: {response.status_code} {response.text[:300]}")
            elif response.status_code == 202:
                job = client.get(response.headers["location"], params={"wait": 120}).json()
                if job["status"] != "succeeded":
                    failures.append(f"{method} {request}: {job['error']}")
    assert not failures, "\n".join(failures)


def test_every_route_has_a_summary_and_an_id_of_its_own(operations):
    ids = [operation["operationId"] for _, _, operation in operations]
    assert len(set(ids)) == len(ids)
    for _, path, operation in operations:
        assert re.fullmatch(r"[a-z]+(_[a-z]+)*", operation["operationId"]), path
        # FastAPI makes up a summary from the function's name where none is written.
        assert operation["summary"] != operation["operationId"].replace("_", " ").title(), path


def test_every_answer_and_error_is_typed(operations):
    for _, path, operation in operations:
        responses = operation["responses"]
        assert {"422", "4XX", "5XX"} <= responses.keys(), path
        for status, response in responses.items():
            content = response.get("content", {})
            assert status == "204" or content, (path, status)
            assert all(described.get("schema") for described in content.values()), (path, status)
            if status[0] in "45":
                assert list(content) == ["application/problem+json"], (path, status)
