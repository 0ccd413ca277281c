"""Requests that tests of splits and trees make on their way to the one that they check."""

from tests.shared_files import shared_file


def answer(response, status=200):
    assert response.status_code == status, response.text
    return response.json()


def refusal(response, status=422):
    return answer(response, status)["detail"]


def codes(body):
    return [warning["code"] for warning in body["warnings"]]


def rows_of(columns):
    return [dict(zip(columns, cells, strict=True)) for cells in zip(*columns.values(), strict=True)]


def upload(client, columns):
    return answer(client.post("/datasets", json={"rows": rows_of(columns)}), 201)["id"]


def upload_shared(client, name):
    return answer(client.post("/datasets", content=shared_file(f"data/{name}.csv").read_bytes()), 201)["id"]


def split(client, dataset_id, **fields):
    return answer(client.post("/splits", json={"dataset_id": dataset_id, **fields}), 201)


def train(client, dataset_id, target="y", **fields):
    request = {"dataset_id": dataset_id, "target": target, **fields}
    tree = answer(client.post("/trees", json=request, params={"wait": 170}), 201)
    assert tree["status"] == "succeeded", tree["error"]
    return tree


def predict(client, tree, rows, **fields):
    return answer(client.post(f"/trees/{tree['id']}/predict", json={"rows": rows, **fields}))


def nodes_of(client, tree):
    return answer(client.get(f"/trees/{tree['id']}/nodes", params={"limit": 10_000}))["items"]


def export(client, tree, format):
    return client.get(f"/trees/{tree['id']}/export", params={"format": format})
