"""Connections and transactions, alike on SQLite and PostgreSQL."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Double, Engine, create_engine, event, exc, make_url
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement

from foldwise.domain.core.errors import FoldwiseError
from foldwise.domain.core.workload import forbid_restart

_POSTGRES_DISK_FULL = "53100"


class Unavailable(FoldwiseError):
    """The database cannot be used now."""


class DiskFull(Unavailable):
    pass


class Now(FunctionElement[float]):
    """Seconds since 1970 by the database's clock, the only one that all replicas share."""

    type = Double()
    inherit_cache = True


@compiles(Now)
def _now(element: Now, compiler: SQLCompiler, **options: Any) -> str:
    if compiler.dialect.name == "sqlite":
        return "((julianday('now') - 2440587.5) * 86400.0)"
    return "CAST(extract(epoch FROM clock_timestamp()) AS double precision)"


class Database:
    def __init__(self, url: str) -> None:
        address = _address(url)
        self.file = _sqlite_file(address)
        self._engine = _open_sqlite(address) if self.file else _open_postgres(address)
        # SQLite's own wait for its one writer sleeps and tries again; a lock hands over at once.
        self._sqlite_writer = threading.Lock()

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """Each statement sees what was committed before it began."""
        with _outages_named(), self._engine.connect() as connection:
            yield connection

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """All or nothing, and on disk when the block ends."""
        forbid_restart()
        with _outages_named(), self._engine.connect() as connection:
            if self.file:
                with self._sqlite_writer, connection.begin():
                    # A transaction that starts as a reader cannot wait for the right to write.
                    connection.exec_driver_sql("BEGIN IMMEDIATE")
                    yield connection
            else:
                with connection.begin():
                    yield connection

    @contextmanager
    def change_schema(self) -> Iterator[Connection]:
        """A transaction in which tables may be rebuilt.

        SQLite drops a column by copying its table. With foreign keys on, that would delete all that refers to
        the table, so they are off meanwhile.
        """
        if not self.file:
            with self.write() as connection:
                yield connection
            return
        with _outages_named(), self._engine.connect() as connection, self._sqlite_writer:
            try:
                connection.exec_driver_sql("PRAGMA foreign_keys=OFF")
                connection.exec_driver_sql("BEGIN IMMEDIATE")
                yield connection
                connection.commit()
            finally:
                # The pool must not hand out a connection that ignores foreign keys.
                connection.invalidate()

    def close(self) -> None:
        self._engine.dispose()


def _address(url: str) -> URL:
    # The parser's own complaint may quote a part of the password.
    with suppress(exc.ArgumentError, ValueError):
        address = make_url(url)
        if address.get_backend_name() in ("sqlite", "postgresql", "postgres"):
            return address
    raise Unavailable(
        "FOLDWISE_DATABASE_URL must look like sqlite:////path/file.db or postgresql://user:password@host/name."
    )


def _sqlite_file(url: URL) -> Path | None:
    if url.get_backend_name() != "sqlite":
        return None
    if url.database in (None, "", ":memory:"):
        raise Unavailable(
            "FOLDWISE_DATABASE_URL must name a file, since worker processes share the database."
        )
    return Path(str(url.database))


def _open_sqlite(url: URL) -> Engine:
    engine = create_engine(
        url, pool_size=16, max_overflow=-1, hide_parameters=True, connect_args={"timeout": 60}
    )

    @event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, record: object) -> None:
        connection.isolation_level = None
        for pragma in (
            "page_size=32768",  # large pages write an upload twice as fast; it must precede WAL
            "journal_mode=WAL",
            "synchronous=FULL",
            "foreign_keys=ON",
            "journal_size_limit=67108864",
        ):
            connection.execute(f"PRAGMA {pragma}")

    return engine


def _open_postgres(url: URL) -> Engine:
    try:
        return create_engine(
            url.set(drivername="postgresql+psycopg"),
            pool_pre_ping=True,
            hide_parameters=True,
            connect_args={"connect_timeout": 5, "tcp_user_timeout": 15_000},
        )
    except ModuleNotFoundError as error:
        raise Unavailable('PostgreSQL needs the extra "postgres": pip install ".[postgres]".') from error


@contextmanager
def _outages_named() -> Iterator[None]:
    try:
        yield
    except (exc.OperationalError, exc.InterfaceError, exc.TimeoutError) as error:
        cause = getattr(error, "orig", None)
        if (
            getattr(cause, "sqlite_errorcode", None) == sqlite3.SQLITE_FULL
            or getattr(cause, "sqlstate", None) == _POSTGRES_DISK_FULL
        ):
            raise DiskFull("The database's disk is full, so nothing was stored.") from error
        raise Unavailable("The database is not available; try again shortly.") from error
    except exc.DatabaseError as error:
        if getattr(error.orig, "sqlite_errorcode", None) in (sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_CORRUPT):
            raise Unavailable("The database's file is damaged, or is not a SQLite file.") from error
        raise
