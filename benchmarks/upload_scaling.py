"""How an upload's time and memory grow with its rows, and how soon a file that unpacks too far is refused.

python -m benchmarks.upload_scaling
"""

import gzip
import io
import statistics
import tempfile
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd

from tests.servers import Server, new_database

MB = 2**20
REPEATS = 3


def mixed_csv(n_rows):
    random = np.random.default_rng(0)
    columns = {
        "id": np.arange(n_rows),
        "day": np.datetime64("2020-01-01") + random.integers(0, 1500, n_rows),
        **{f"x{i}": random.normal(size=n_rows).round(4) for i in range(6)},
        "gaps": np.where(random.random(n_rows) < 0.2, np.nan, random.integers(0, 100, n_rows)),
        "shop": np.char.add("shop ", random.integers(0, 10_000, n_rows).astype(str)),
        "label": random.choice(["stay", "churn"], n_rows),
    }
    return pd.DataFrame(columns).to_csv(index=False).encode()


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


def main():
    small, large = (measure(f"{n:,} rows", mixed_csv(n), 201) for n in (100_000, 1_000_000))
    print(f"ten times the rows: {large[0] / small[0]:.1f}x the time, {large[1] / small[1]:.1f}x the memory")
    measure("refusing 1 GB in a gzip", gzip_of_a_gigabyte(), 413)
    measure("refusing 1 GB in an xlsx", xlsx_of_a_gigabyte(), 413)


if __name__ == "__main__":
    main()
