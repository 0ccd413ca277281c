"""Store a small database, and what the server said of it: `python -m tests.storage.store_release 0001`.

Run it once for each released schema. The files never change afterwards.
"""

import gzip
import json
import sqlite3
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from tests.servers import Server

RELEASES = Path(__file__).parent / "releases"
TABLE = "size,colour,day,code,label,price\n" + "".join(
    f"{'' if i % 7 == 0 else i % 13},{['red', '绿', ''][i % 3]},2024-01-{i % 28 + 1:02},00{i % 4},"
    f"{'yes' if i % 13 > 5 or i % 3 == 1 else 'no'},{i % 13 * 2.5 + i % 3}\n"
    for i in range(40)
)


def fill(client):
    """Returns the requests, as (method, path, body), that read everything back."""

    def create(path, **request):
        answer = client.post(path, **request)
        assert answer.status_code == 201, answer.text
        return answer.json()

    dataset = create("/datasets?name=shop", content=TABLE)["id"]
    learning = {"dataset_id": dataset, "target": "label"}
    split = create("/splits", json=learning | {"k": 3})["id"]
    trees = [
        create("/trees?wait=600", json=learning | request)["id"]
        for request in (
            {"algorithm": "id3"},
            {"algorithm": "c45", "split_id": split, "fold": 0},
            {"target": "price", "params": {"missing": "surrogate", "max_depth": 3}},
        )
    ]
    trees.append(
        create("/trees/import", json=client.get(f"/trees/{trees[0]}/export?format=json").json())["id"]
    )
    search = create("/cv-jobs?wait=600", json=learning | {"split_id": split, "grid": {"max_depth": [1, 2]}})
    ridge = create(
        "/cv-jobs?wait=600", json=learning | {"target": "price", "algorithm": "ridge", "split": {"k": 2}}
    )
    trees.append(search["result"]["tree_id"])

    paths = [
        f"/datasets/{dataset}",
        f"/datasets/{dataset}/rows",
        f"/splits/{split}",
        f"/splits/{split}/folds/2",
    ]
    paths += [f"/trees/{tree}{part}" for tree in trees for part in ("", "/nodes")]
    paths += [
        f"/cv-jobs/{job['id']}{part}"
        for job in (search, ridge)
        for part in ("", "/candidates", "/predictions")
    ]
    predictions = [("POST", f"/trees/{tree}/predict", {"dataset_id": dataset}) for tree in trees]
    return [("GET", path, None) for path in paths] + predictions


def main(schema):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        server = Server(folder, f"sqlite:///{folder}/stored.db")
        try:
            client = server.client
            answers = [
                [method, path, body, client.request(method, path, json=body).raise_for_status().json()]
                for method, path, body in fill(client)
            ]
        finally:
            server.stop()
        with closing(sqlite3.connect(folder / "stored.db")) as db:
            db.execute("VACUUM INTO ?", [str(folder / "whole.db")])
        (RELEASES / f"{schema}.db.gz").write_bytes(gzip.compress((folder / "whole.db").read_bytes()))
        (RELEASES / f"{schema}.json.gz").write_bytes(gzip.compress(json.dumps(answers).encode()))


if __name__ == "__main__":
    main(sys.argv[1])
