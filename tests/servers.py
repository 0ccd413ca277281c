"""Real Foldwise processes on loopback, and databases for them."""

import os
import re
import secrets
import subprocess
import sys
import time
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

import httpx
import psutil
from sqlalchemy import create_engine, make_url

SOURCE = Path(__file__).resolve().parents[1] / "service"
# With this set to a PostgreSQL server's URL, each test database is made there instead of in SQLite.
POSTGRES = os.environ.get("TEST_POSTGRES_URL")


def eventually(condition, seconds=120):
    """The condition's first true value. The deadline is only there to end a hang."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.02)
    return value


@contextmanager
def new_database(folder):
    name = f"foldwise_{secrets.token_hex(6)}"
    if not POSTGRES:
        yield f"sqlite:///{folder / name}.db"
        return
    administer(f"CREATE DATABASE {name}")
    yield make_url(POSTGRES).set(database=name).render_as_string(hide_password=False)
    administer(f"DROP DATABASE {name} WITH (FORCE)")


def administer(statement):
    engine = create_engine(
        make_url(POSTGRES).set(drivername="postgresql+psycopg"), isolation_level="AUTOCOMMIT"
    )
    with engine.connect() as connection:
        connection.exec_driver_sql(statement)
    engine.dispose()


def environment(**settings):
    kept = {k: v for k, v in os.environ.items() if not k.startswith("FOLDWISE_") or k == "FOLDWISE_CACHE_DIR"}
    return kept | {"PYTHONPATH": str(SOURCE)} | {f"FOLDWISE_{k.upper()}": str(v) for k, v in settings.items()}


class Process:
    """`python -m ...`, with its output in a file."""

    def __init__(self, folder, *arguments, **settings):
        self._log = folder / f"{secrets.token_hex(4)}.log"
        with self._log.open("wb") as log:
            command = [sys.executable, "-m", *arguments]
            self.process = psutil.Popen(command, env=environment(**settings), stdout=log, stderr=log)

    @property
    def log(self):
        return self._log.read_text()

    def logged(self, pattern):
        def found():
            ended = self.process.poll() is not None
            match = re.search(pattern, self.log)
            assert match or not ended, self.log
            return match

        return eventually(found)

    def stop(self):
        if self.process.poll() is None:
            self.process.terminate()
            try:
                self.process.wait(30)
            except (psutil.TimeoutExpired, subprocess.TimeoutExpired):
                self.process.kill()
                raise


class Server(Process):
    """It starts in the background; `url` and `client` wait for it."""

    def __init__(self, folder, database_url, port=0, **settings):
        self.database_url = database_url
        super().__init__(folder, "foldwise", "serve", f"--port={port}", database_url=database_url, **settings)

    @cached_property
    def url(self):
        return self.logged(r"Serving on (http://\S+)")[1]

    @cached_property
    def client(self):
        return httpx.Client(base_url=self.url, timeout=180, trust_env=False)

    def workers(self):
        """They are the children of multiprocessing's fork server."""
        return [worker for child in self.process.children() for worker in child.children()]

    def stop(self):
        if "client" in vars(self):
            self.client.close()
        super().stop()
