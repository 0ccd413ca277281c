"""Files in, predictions out.

A file is handed to httpx as a stream: given bytes, it spends longer copying than sending.
"""

import io
import json
import re
import statistics
import subprocess
from functools import lru_cache, partial

import httpx
import pandas as pd
from sklearn.tree import DecisionTreeClassifier

from benchmarks.race import race, report, timed
from benchmarks.session import DATA, noisy_table
from benchmarks.upload_scaling import mixed_csv, race_pandas
from foldwise.render.csv import write_csv
from tests.servers import Process

PASSENGER = {"Pclass": 1, "Sex": "female", "Age": 38, "SibSp": 1, "Parch": 0, "Fare": 71.3, "Embarked": "C"}


def single_rows(session):
    dataset_id = session.upload((DATA / "titanic.csv").read_bytes())
    tree = session.train(dataset_id=dataset_id, target="Survived", params={"max_depth": 5})
    body, script = json.dumps({"rows": [PASSENGER]}), session.folder / "post.lua"
    script.write_text(
        f'wrk.method = "POST"\nwrk.body = [[{body}]]\nwrk.headers["Content-Type"] = "application/json"\n'
    )

    def per_second(url):
        assert httpx.post(url, json={"rows": [PASSENGER]}, trust_env=False).json()["predictions"] == [1]
        printed = subprocess.run(
            ["wrk", "-t1", "-c16", "-d3s", "-s", script, url], capture_output=True, text=True
        ).stdout
        assert "Non-2xx" not in printed and "Socket errors" not in printed, printed
        return float(re.search(r"Requests/sec:\s+(\S+)", printed)[1])

    plain = Process(session.folder, "benchmarks.peers.plain_app", DATA / "titanic.csv")
    try:
        urls = (
            f"{session.server.url}/trees/{tree['id']}/predict",
            plain.logged(r"running on (\S+)")[1] + "/predict",
        )
        ours, theirs = map(statistics.median, zip(*(map(per_second, urls) for _ in range(3)), strict=True))
    finally:
        plain.stop()
    work = "single-row predictions, 16 connections"
    report(work, f"{ours:,.0f}/s", "FastAPI round a pipeline", f"{theirs:,.0f}/s", ours / theirs, "3x")


def bulk_prediction(session):
    training = noisy_table(20_000, seed=0)
    tree = session.train(dataset_id=session.upload(training), target="y", params={"min_samples_leaf": 20})
    model = DecisionTreeClassifier(min_samples_leaf=20).fit(training.drop(columns="y"), training["y"])

    @lru_cache(1)
    def content(seed):
        rows = noisy_table(1_000_000, 1 + seed).drop(columns="y").round(4)
        return write_csv({name: cells.to_numpy() for name, cells in rows.items()})

    def ours(seed):
        file = content(seed)
        path, headers = f"/trees/{tree['id']}/predict", {"Content-Type": "text/csv"}
        return timed(
            lambda: (
                session.client.post(path, content=io.BytesIO(file), headers=headers)
                .raise_for_status()
                .content
            )
        )

    def peer(engine, seed):
        rows = pd.read_csv(io.BytesIO(content(seed)), engine=engine)
        return pd.DataFrame({"y": model.predict(rows)}).to_csv(index=False).encode()

    def agree(ours, _, theirs):
        return (pd.read_csv(io.BytesIO(ours))["y"] == pd.read_csv(io.BytesIO(theirs))["y"]).mean() > 0.98

    race(
        "predicting 1,000,000 x 20, CSV in and out",
        ours,
        {
            f"pandas ({engine} reader) and scikit-learn": (partial(peer, engine), "level")
            for engine in ("c", "pyarrow")
        },
        agree,
        rounds=3,
    )


def upload(session):
    content = mixed_csv(1_150_000)
    race_pandas(session, f"uploading a {len(content) / 1e6:.0f} MB CSV", content)


BENCHMARKS = [single_rows, bulk_prediction, upload]
