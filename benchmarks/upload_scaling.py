"""How an upload's time and memory grow with its rows, how soon a file that unpacks too far is refused, and
what files of awkward shapes take beside pandas. Given shapes, only those are run.

python -m benchmarks.upload_scaling [shape ...]
"""

import csv
import gzip
import io
import statistics
import sys
import tempfile
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.race import Timed, race, timed
from benchmarks.session import warm_session
from tests.servers import Server, new_database

MB = 2**20
REPEATS = 3


def mixed_table(n_rows):
    random = np.random.default_rng(0)
    columns = {
        "id": np.arange(n_rows),
        "day": np.datetime64("2020-01-01") + random.integers(0, 1500, n_rows),
        **{f"x{i}": random.normal(size=n_rows).round(4) for i in range(6)},
        "gaps": np.where(random.random(n_rows) < 0.2, np.nan, random.integers(0, 100, n_rows)),
        "shop": np.char.add("shop ", random.integers(0, 10_000, n_rows).astype(str)),
        "label": random.choice(["stay", "churn"], n_rows),
    }
    return pd.DataFrame(columns)


def csv_of(table, **options):
    return table.to_csv(index=False, **options).encode()


def mixed_csv(n_rows):
    return csv_of(mixed_table(n_rows))


def normal_table(n_rows, n_columns):
    return pd.DataFrame(np.random.default_rng(0).normal(size=(n_rows, n_columns)).round(4)).add_prefix("x")


def drawn(n_rows, n_values):
    """Five columns of whole numbers below `n_values`."""
    return pd.DataFrame(np.random.default_rng(0).integers(n_values, size=(n_rows, 5))).add_prefix("x")


def distinct_texts():
    keys = np.random.default_rng(0).integers(2**62, size=1_000_000)
    return csv_of(normal_table(len(keys), 3).assign(key=[f"user-{key:x}" for key in keys]))


def quoted_texts():
    notes = drawn(500_000, 1000).map('Flat {}, "The Elms"'.format).add_prefix("note_")
    return csv_of(normal_table(len(notes), 5).join(notes), quoting=csv.QUOTE_ALL)


def dates(n_values, unit, written):
    return csv_of(drawn(200_000, n_values).apply(pd.to_datetime, unit=unit), date_format=written)


def half_missing():
    table = normal_table(500_000, 20)
    return csv_of(table.mask(np.random.default_rng(1).random(table.shape) < 0.5))


# What pandas is asked for is the least: it leaves dates as text, and neither sorts nor counts anything.
SHAPES = {
    "distinct-texts": distinct_texts,
    "500x5000": lambda: csv_of(normal_table(500, 5_000)),
    "2500x5000": lambda: csv_of(normal_table(2_500, 5_000)),
    "quoted": quoted_texts,
    "iso-times": lambda: dates(2**30, "s", "%Y-%m-%d %H:%M:%S"),
    "day-first-dates": lambda: dates(3_650, "D", "%d/%m/%Y"),
    "day-first-times": lambda: dates(2**24, "m", "%d/%m/%Y %H:%M"),
    "half-missing": half_missing,
    "10000-categories": lambda: csv_of(drawn(1_000_000, 10_000).map("shop {}".format)),
}


def gzip_of_a_gigabyte():
    return gzip.compress(b"1,2\n" * (MB // 4)) * 1024


def xlsx_of_a_gigabyte():
    file = io.BytesIO()
    with (
        zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("xl/worksheets/sheet1.xml", "w") as sheet,
    ):
        for _ in range(1024):
            sheet.write(b" " * MB)
    return file.getvalue()


def upload_to_a_new_server(content, status):
    """Seconds, and the peak MB above idle. A server that has been used would reuse its memory."""
    with tempfile.TemporaryDirectory() as folder, new_database(Path(folder)) as database_url:
        server = Server(Path(folder), database_url, workers=1)
        try:
            server.client.post("/datasets", content=mixed_csv(100)).raise_for_status()
            idle = peak = server.process.memory_info().rss
            with ThreadPoolExecutor(1) as thread:
                # From a file httpx sends in pieces; given bytes, it spends longer copying than sending.
                upload = thread.submit(server.client.post, "/datasets", content=io.BytesIO(content))
                while not upload.done():
                    peak = max(peak, server.process.memory_info().rss)
                    time.sleep(0.002)
            assert upload.result().status_code == status, upload.result().text
            return upload.result().elapsed.total_seconds(), (peak - idle) / MB
        finally:
            server.stop()


def measure(title, content, status):
    runs = [upload_to_a_new_server(content, status) for _ in range(REPEATS)]
    seconds, megabytes = map(statistics.median, zip(*runs, strict=True))
    print(f"{title:<28}{len(content) / MB:7.1f} MB sent {seconds:7.2f} s {megabytes:7.0f} MB above idle")
    return seconds, megabytes


def race_pandas(session, work, content):
    def ours(seed):
        # Empty lines at the end make each round's file a new one.
        file = content + b"\n" * seed
        seconds, dataset = timed(
            lambda: session.client.post("/datasets", content=io.BytesIO(file)).raise_for_status().json()
        )
        session.delete(dataset["id"])
        return Timed(seconds, dataset["n_rows"])

    def peer(_):
        seconds, table = timed(lambda: pd.read_csv(io.BytesIO(content)))
        return Timed(seconds, len(table.dropna(how="all")))

    peers = {"`pandas.read_csv` alone, default reader": (peer, "0.25x")}
    race(work, ours, peers, lambda ours, _, theirs: ours == theirs, rounds=3)


def growth():
    small, large = (measure(f"{n:,} rows", mixed_csv(n), 201) for n in (100_000, 1_000_000))
    print(f"ten times the rows: {large[0] / small[0]:.1f}x the time, {large[1] / small[1]:.1f}x the memory")
    measure("refusing 1 GB in a gzip", gzip_of_a_gigabyte(), 413)
    measure("refusing 1 GB in an xlsx", xlsx_of_a_gigabyte(), 413)


def main(shapes):
    if not shapes:
        growth()
    with warm_session() as session:
        for shape in shapes or SHAPES:
            content = SHAPES[shape]()
            race_pandas(session, f"{shape}, {len(content) / 1e6:.0f} MB", content)


if __name__ == "__main__":
    main(sys.argv[1:])
