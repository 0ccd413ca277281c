def answer(client, route, **body):
    response = client.post(f"/metrics/{route}", json=body)
    assert response.status_code == 200, response.text
    return response.json()


def refusal(client, route, **body):
    response = client.post(f"/metrics/{route}", json=body)
    assert response.status_code == 422, response.text
    return response.json()["detail"]


def codes(body):
    return [warning["code"] for warning in body["warnings"]]


def upload(client, csv):
    response = client.post("/datasets", content=csv, headers={"content-type": "text/csv"})
    assert response.status_code == 201, response.text
    return response.json()["id"]
