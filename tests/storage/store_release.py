"""Store a small database, and what the server said of it: `python -m tests.storage.store_release NAME`.

Run it once for each released schema. The files never change afterwards. A second argument names the `service`
folder of another checkout, whose server is then used.
"""

import gzip
import json
import sqlite3
import sys
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path

from tests import servers

RELEASES = Path(__file__).parent / "releases"
TABLE = "size,colour,day,code,label,price\n" + "".join(
    f"{'' if i % 7 == 0 else i % 13},{['red', '绿', ''][i % 3]},2024-01-{i % 28 + 1:02},00{i % 4},"
    f"{'yes' if i % 13 > 3 or i % 3 == 1 else 'no'},{i % 13 * 2.5 + i % 3}\n"
    for i in range(40)
)
# Parameters that keep each algorithm's model small.
SMALL = {
    "random_forest": {"n_estimators": 3},
    "gradient_boosting": {"n_estimators": 3},
    "lightgbm": {"n_estimators": 3, "min_child_samples": 3},
}


def create(client, path, **request):
    answer = client.post(path, **request)
    assert answer.status_code in (201, 202), answer.text
    return answer.json()


def fill(client):
    """Returns the dataset's id, and the requests, as (method, path, body), that read everything back."""
    dataset = create(client, "/datasets?name=shop", content=TABLE)["id"]
    task = {"dataset_id": dataset, "target": "label"}
    split = create(client, "/splits", json=task | {"k": 3})["id"]
    trees = [
        create(client, "/trees?wait=600", json=task | request)["id"]
        for request in (
            {"algorithm": "id3"},
            {"algorithm": "c45", "split_id": split, "fold": 0},
            {"target": "price", "params": {"missing": "surrogate", "max_depth": 3}},
        )
    ]
    document = client.get(f"/trees/{trees[0]}/export?format=json").json()
    trees.append(create(client, "/trees/import", json=document)["id"])

    schemas = client.get("/openapi.json").json()["components"]["schemas"]
    algorithms = set(schemas["SearchRequest"]["properties"]["algorithm"]["enum"]) - {"external", "auto"}
    requests = [
        {"split_id": split, "grid": {"max_depth": [1, 2]}},
        {"split": {"k": 2}, "test": {"test_size": 0.5}},
        {"split": {"k": 2}, "grid": {"algorithm": ["ridge", "dummy"], "threshold": [0.4, 0.9]}},
        *(
            {"split": {"k": 2}, "algorithm": algorithm, "params": SMALL.get(algorithm, {})}
            | ({"target": "price"} if algorithm == "linear_regression" else {})
            for algorithm in sorted(algorithms)
        ),
    ]
    jobs = [create(client, "/cv-jobs?wait=600", json=task | request) for request in requests]
    trees += [job["result"]["tree_id"] for job in jobs[:2]]

    paths = [
        f"/datasets/{dataset}",
        f"/datasets/{dataset}/rows",
        f"/splits/{split}",
        f"/splits/{split}/folds/2",
    ]
    paths += [f"/trees/{tree}{part}" for tree in trees for part in ("", "/nodes")]
    paths += [f"/cv-jobs/{job['id']}{part}" for job in jobs for part in ("", "/candidates", "/predictions")]
    predicting = [f"/trees/{tree}" for tree in trees] + [f"/cv-jobs/{job['id']}" for job in jobs]
    reads = [("GET", path, None) for path in paths]
    return dataset, reads + [("POST", f"{path}/predict", {"dataset_id": dataset}) for path in predicting]


def queue(client, dataset):
    """Returns the requests that wait for work which is left unfinished, and for a tree that is cancelled."""
    task = {"dataset_id": dataset, "target": "label"}
    cancelled, tree = (create(client, "/trees?wait=0", json=task)["id"] for _ in range(2))
    client.post(f"/trees/{cancelled}/cancel").raise_for_status()
    job = create(client, "/cv-jobs", json=task | {"grid": {"max_depth": [1, 2]}})["id"]
    return [f"/trees/{cancelled}", f"/trees/{tree}", f"/cv-jobs/{job}"]


@contextmanager
def serving(folder, **settings):
    server = servers.Server(folder, f"sqlite:///{folder}/stored.db", **settings)
    try:
        yield server.client
    finally:
        server.stop()


def main(name, source=servers.SOURCE):
    servers.SOURCE = source
    with tempfile.TemporaryDirectory() as folder_name:
        folder = Path(folder_name)
        with serving(folder) as client:
            dataset, requests = fill(client)
            answers = [
                [method, path, body, client.request(method, path, json=body).raise_for_status().json()]
                for method, path, body in requests
            ]
        with serving(folder, workers=0) as client:
            unfinished = queue(client, dataset)
        with closing(sqlite3.connect(folder / "stored.db")) as db:
            db.execute("VACUUM INTO ?", [str(folder / "whole.db")])
        with serving(folder) as client:
            for path in unfinished:
                ended = client.get(f"{path}?wait=600").json()
                # Times, new ids and the method of the interval are those of the release that does the work.
                kept = {
                    field: ended[field] for field in ("id", "status", "metrics", "n_leaves") if field in ended
                }
                if "result" in ended:
                    kept["result"] = {"best": ended["result"]["best"]}
                answers.append(["GET", f"{path}?wait=120", None, kept])
        (RELEASES / f"{name}.db.gz").write_bytes(gzip.compress((folder / "whole.db").read_bytes()))
        (RELEASES / f"{name}.json.gz").write_bytes(gzip.compress(json.dumps(answers).encode()))


if __name__ == "__main__":
    main(*sys.argv[1:])
