"""Memory while a large tree grows, and the wait for the first answer. Each starts servers of its own."""

import time
from concurrent.futures import ThreadPoolExecutor

from benchmarks.race import duration, report
from benchmarks.searches import HOUSE_PRICES
from benchmarks.session import DATA, Session, noisy_table, warm_session
from tests.servers import Server, new_database


def memory(_session):
    table = noisy_table(1_000_000, seed=0)
    with warm_session() as session, ThreadPoolExecutor(1) as thread:
        workers = session.server.workers()
        assert workers
        idle = peak = sum(worker.memory_info().rss for worker in workers)
        training = thread.submit(session.train, dataset_id=session.upload(table), target="y")
        while not training.done():
            peak = max(peak, sum(worker.memory_info().rss for worker in workers))
            time.sleep(0.005)
        training.result()
    used, size = (peak - idle) / 1e6, 1_000_000 * 20 * 8 / 1e6
    work = "workers' memory above idle, 1,000,000 x 20"
    report(work, f"{used:.0f} MB", "the table as float64", f"{size:.0f} MB", used / size, "at most 5x")


def waited(work, started, limit):
    print(f"| {work} | {duration(time.perf_counter() - started)} | | | | at most {limit} s |", flush=True)


def first_search(session):
    content = (DATA / "house_prices.csv").read_bytes()
    with new_database(session.folder) as database_url:
        for occasion, limit in (("with no compiled kernels", 60), ("after a restart", 5)):
            started = time.perf_counter()
            server = Server(session.folder, database_url, cache_dir=session.folder / "kernels")
            try:
                server.client.get("/health").raise_for_status()
                waited(f"first answer {occasion}", started, 5)
                fresh = Session(server, session.folder)
                fresh.search(dataset_id=fresh.upload(content), **HOUSE_PRICES)
                waited(f"first search {occasion}", started, limit)
                while not server.client.get("/ready").is_success:
                    time.sleep(0.2)
            finally:
                server.stop()


BENCHMARKS = [memory, first_search]
