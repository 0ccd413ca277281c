import gzip

import pytest

CSV = "name,age,joined,=sum\nAnn,31,2024-01-31,=1+1\n清晰,,2024-02-01 10:30,-5\nBo,-2.5,,x\n".encode()
ROWS = [
    {"name": "Ann", "age": 31, "joined": "2024-01-31", "=sum": "=1+1"},
    {"name": "清晰", "age": None, "joined": "2024-02-01T10:30:00", "=sum": "-5"},
    {"name": "Bo", "age": -2.5, "joined": None, "=sum": "x"},
]


def upload(client, **request):
    response = client.post("/datasets", **request)
    assert response.status_code == 201, response.text
    assert response.headers["location"] == f"/datasets/{response.json()['id']}"
    return response.json()


def rows_of(client, dataset):
    return client.get(f"/datasets/{dataset['id']}/rows").json()["items"]


@pytest.mark.parametrize(
    ("request_", "name"),
    [
        ({"content": CSV, "headers": {"content-type": "application/x-www-form-urlencoded"}}, None),
        ({"content": gzip.compress(CSV), "params": {"name": "given"}}, "given"),
        ({"files": {"file": ("people.csv", CSV)}}, "people.csv"),
        ({"json": {"name": "people", "rows": ROWS}}, "people"),
    ],
    ids=["body", "gzip", "form", "json"],
)
def test_every_way_of_sending_gives_the_same_rows(client, request_, name):
    dataset = upload(client, **request_)
    assert (dataset["name"], dataset["n_rows"]) == (name, 3)
    assert [column["type"] for column in dataset["columns"]] == [
        "categorical",
        "numeric",
        "date",
        "categorical",
    ]
    assert rows_of(client, dataset) == ROWS
    assert client.get(f"/datasets/{dataset['id']}").json() == dataset


def test_options_are_taken_from_the_query_and_the_reading_is_answered(client):
    dataset = upload(
        client, content=b"1;-\n2;x\n3;0,5\n", params="header=false&missing=-&missing=x&categorical=column_1"
    )
    assert [column["type"] for column in dataset["columns"]] == ["categorical", "numeric"]
    assert dataset["read_as"] == {
        "format": "csv",
        "compression": None,
        "encoding": "utf-8",
        "separator": ";",
        "sheet": None,
        "header_line": None,
        "decimal": "comma",
        "missing": ["-", "x"],
    }


@pytest.mark.parametrize(
    ("request_", "expected"),
    [
        ({"content": b"a,b1,2"}, "--data-binary"),
        ({"content": b""}, "no rows"),
        ({"json": {"rows": []}}, "no rows"),
        ({"content": b'{"rows": [{"a": NaN}]}'}, '"a" has NaN'),
        ({"files": {"table": ("t.csv", CSV)}}, 'No form field "table"'),
        ({"files": [("file", CSV), ("file", CSV)]}, "Too many files"),
        ({"content": CSV, "headers": {"content-type": "multipart/form-data"}}, "boundary"),
        ({"files": {"file": (None, "t.csv")}}, "file=@"),
        ({"content": CSV, "params": {"seperator": "tab"}}, 'Did you mean "separator"'),
        ({"content": CSV, "params": {"decimal": "dot"}}, "decimal"),
    ],
)
def test_a_bad_upload_is_refused_with_its_cause(client, request_, expected):
    response = client.post("/datasets", **request_)
    assert response.status_code == 422
    assert expected in response.json()["detail"]


def test_rows_come_in_pages(client):
    url = f"/datasets/{upload(client, content=CSV)['id']}/rows"
    first = client.get(url, params={"limit": 2}).json()
    assert first["items"] == ROWS[:2]
    assert client.get(url, params={"cursor": first["next_cursor"]}).json() == {
        "items": ROWS[2:],
        "next_cursor": None,
    }


@pytest.mark.parametrize("format", ["csv", "parquet"])
def test_an_export_uploads_again_as_the_same_table(client, format):
    exported = client.get(f"/datasets/{upload(client, content=CSV)['id']}/export", params={"format": format})
    assert rows_of(client, upload(client, content=exported.content)) == ROWS


def test_an_export_holds_no_formula(client):
    lines = client.get(f"/datasets/{upload(client, content=CSV)['id']}/export").text.splitlines()
    assert lines[:2] == ["name,age,joined,'=sum", "Ann,31,2024-01-31,'=1+1"]


@pytest.mark.parametrize(
    ("id", "shape"),
    [
        ("iris", (150, 5)),
        ("wine", (178, 14)),
        ("breast_cancer", (569, 31)),
        ("digits", (1797, 65)),
        ("diabetes_progression", (442, 11)),
    ],
)
def test_the_samples_are_always_there(client, id, shape):
    assert client.delete(f"/datasets/{id}?cascade=true").status_code == 409
    dataset = client.get(f"/datasets/{id}").json()
    assert (dataset["n_rows"], len(dataset["columns"])) == shape
    assert dataset["columns"][-1]["name"] == "target"


def test_a_dataset_is_listed_until_it_is_deleted(client):
    id = upload(client, content=CSV)["id"]
    assert id in [dataset["id"] for dataset in client.get("/datasets").json()["items"]]
    assert client.delete(f"/datasets/{id}").status_code == 204
    assert {client.get(f"/datasets/{id}{part}").status_code for part in ("", "/rows", "/export")} == {404}


def test_limits_and_a_restart(start_server):
    server = start_server(max_upload_mb=0.01, max_columns=4)
    large = b"a\n" + b"1\n" * 10_000
    for request in ({"content": large}, {"files": {"file": large}}, {"content": gzip.compress(large)}):
        response = server.client.post("/datasets", **request)
        assert response.status_code == 413
        assert "FOLDWISE_MAX_UPLOAD_MB" in response.json()["detail"]
    assert (
        "FOLDWISE_MAX_COLUMNS"
        in server.client.post("/datasets", content=b"a,b,c,d,e\n1,2,3,4,5").json()["detail"]
    )
    dataset = upload(server.client, content=CSV)
    server.stop()
    assert rows_of(start_server().client, dataset) == ROWS
