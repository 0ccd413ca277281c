"""A server of its own for the benchmarks, and the data that they run on."""

import io
import os
import tempfile
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.race import timed
from tests.servers import Server, eventually, new_database
from tests.shared_files import SHARED

DATA = Path(os.environ.get("BENCH_DATA", SHARED / "data"))


class Session:
    def __init__(self, server, folder):
        self.server, self.client, self.folder = server, server.client, folder

    def post(self, path, **body):
        answer = self.client.post(path, json=body)
        assert answer.status_code in (200, 201), answer.text
        return answer.json()

    def upload(self, table):
        """A DataFrame goes as Parquet, so that both sides have the very same numbers."""
        if isinstance(table, pd.DataFrame):
            table.to_parquet(file := io.BytesIO())
            table = file.getvalue()
        return self.client.post("/datasets", content=table).raise_for_status().json()["id"]

    def delete(self, dataset_id):
        self.client.delete(f"/datasets/{dataset_id}?cascade=true").raise_for_status()

    def search(self, **request):
        job = self.post("/cv-jobs?wait=600", **request)
        assert job["status"] == "succeeded", job["error"]
        return job["result"]

    def train(self, **request):
        tree = self.post("/trees?wait=600", **request)
        assert tree["status"] == "succeeded", tree["error"]
        return tree

    def search_afresh(self, name, **request):
        """The timed search of a public file, uploaded anew so that no worker has its columns sorted yet."""
        dataset_id = self.upload((DATA / f"{name}.csv").read_bytes())
        return timed(lambda: self.search(dataset_id=dataset_id, **request))


def public_frame(name, missing):
    return pd.read_csv(DATA / f"{name}.csv", keep_default_na=False, na_values=[missing])


@contextmanager
def warm_session(**settings):
    with tempfile.TemporaryDirectory() as folder, new_database(Path(folder)) as database_url:
        server = Server(Path(folder), database_url, **settings)
        try:
            eventually(lambda: server.client.get("/ready").is_success)
            yield Session(server, Path(folder))
        finally:
            server.stop()


def noisy_table(n_rows, seed, n_features=20):
    """Normal columns and two classes that depend on five of them, with noise. float32 holds it exactly."""
    random = np.random.default_rng(seed)
    x = random.standard_normal((n_rows, n_features), dtype=np.float32).astype(np.float64)
    signal = x[:, 0] + x[:, 1] * x[:, 2] + np.sin(2 * x[:, 3]) + 0.5 * x[:, 4]
    frame = pd.DataFrame(x, columns=[f"x{i}" for i in range(n_features)])
    return frame.assign(y=(signal + random.standard_normal(n_rows) > 0).astype(int))
