"""Connections and transactions, alike on SQLite and PostgreSQL."""

import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

from sqlalchemy import URL, Connection, Double, Engine, create_engine, event, exc, make_url, text
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement

from foldwise.domain.core.errors import FoldwiseError, InvalidInput
from foldwise.domain.core.workload import forbid_restart
from foldwise.storage.sqlite_space import SqliteSpace

Result = TypeVar("Result")

_POSTGRES_DISK_FULL = "53100"
_POSTGRES_LOCK_TIMEOUT = "55P03"
_POSTGRES_UNTRANSLATABLE = "22P05"
# RETURNING came with this version.
_MIN_SQLITE = (3, 35)
# A healthy process on a busy machine may pause for a second or two.
_MIN_STALL_SECONDS = 5
_DISK_FULL = "The database's disk is full, so nothing was stored; delete what you no longer need."

# They hold for the transaction alone, and so work through a connection pooler too.
_SET_TIMEOUTS = text(
    "SELECT set_config('idle_in_transaction_session_timeout', :idle, true), "
    "set_config('lock_timeout', :lock, true)"
)
_END_STALLED_SESSIONS = text(
    "SELECT pg_terminate_backend(pid) FROM pg_stat_activity "
    "WHERE application_name = 'foldwise' AND datname = current_database() AND usename = current_user "
    "AND backend_xid IS NOT NULL AND wait_event = 'ClientRead' "
    "AND state_change < clock_timestamp() - make_interval(secs => :seconds)"
)


class Unavailable(FoldwiseError):
    """The database cannot be used now."""


class DiskFull(Unavailable):
    pass


class _RowLocked(Unavailable):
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
    def __init__(self, url: str, lease_seconds: float = 15) -> None:
        """On PostgreSQL, a process that stalls inside a transaction loses its locks after `lease_seconds`."""
        address = _address(url)
        self.file = _sqlite_file(address)
        self._engine = _open_sqlite(address) if self.file else _open_postgres(address)
        self._stall_seconds = max(lease_seconds, _MIN_STALL_SECONDS)
        # SQLite's own wait for its one writer sleeps and tries again; a lock hands over at once.
        self._sqlite_writer = threading.Lock()
        self._space = SqliteSpace(self.file, self._sqlite_writer) if self.file else None

    @property
    def is_disk_nearly_full(self) -> bool:
        """Known only of SQLite's disk."""
        return self._space is not None and self._space.is_nearly_full

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """Each statement sees what was committed before it began."""
        with _outages_named(), self._engine.connect() as connection:
            yield connection

    def write(self, *, is_idempotent: bool = False) -> AbstractContextManager[Connection]:
        """A transaction: all or nothing, and on disk when the block ends.

        Only after an idempotent one can the current request still start again in a worker.
        """
        if not is_idempotent:
            forbid_restart()
        return self._write_sqlite(self._space) if self._space else self._write_postgres()

    def write_to_free(self, change: Callable[[Connection], Result]) -> Result:
        """The transaction of a cancel or a delete, which must work when others cannot.

        `change` may be called more than once. On SQLite, it may use the room that is reserved for it. On
        PostgreSQL, it holds no connection while it waits for a row that a stalled process has locked.
        """
        forbid_restart()
        if self._space is None:
            return self._write_when_unlocked(change)
        try:
            with self._write_sqlite(self._space) as connection:
                return change(connection)
        except DiskFull:
            self._space.release_reserve()
        with self._write_sqlite(self._space) as connection:
            return change(connection)

    def reclaim_space(self) -> None:
        """Give the room of deleted rows back to the disk. PostgreSQL's autovacuum does so by itself."""
        if self._space:
            self._space.reclaim()

    def end_stalled_sessions(self) -> None:
        """PostgreSQL's own timeout misses a client that stalls halfway through sending a statement."""
        if not self.file:
            with self.read() as connection:
                connection.execute(_END_STALLED_SESSIONS, {"seconds": self._stall_seconds})

    @contextmanager
    def _write_sqlite(self, space: SqliteSpace) -> Iterator[Connection]:
        has_grown = False
        try:
            with (
                _outages_named(),
                self._engine.connect() as connection,
                self._sqlite_writer,
                connection.begin(),
            ):
                # A transaction that starts as a reader cannot wait for the right to write.
                connection.exec_driver_sql("BEGIN IMMEDIATE")
                size_before = _sqlite_size(connection)
                yield connection
                size = _sqlite_size(connection)
                has_grown = size > size_before
                if has_grown and not space.can_grow_to(size):
                    raise DiskFull(_DISK_FULL)
        except DiskFull:
            space.truncate_log()
            raise
        if has_grown:
            space.truncate_log()

    @contextmanager
    def _write_postgres(self, lock_milliseconds: int = 0) -> Iterator[Connection]:
        """With a `lock_milliseconds` of 0, a statement waits for a lock as long as it takes."""
        timeouts = {"idle": str(round(self._stall_seconds * 1000)), "lock": str(lock_milliseconds)}
        with _outages_named(), self._engine.connect() as connection, connection.begin():
            connection.execute(_SET_TIMEOUTS, timeouts)
            yield connection

    def _write_when_unlocked(self, change: Callable[[Connection], Result]) -> Result:
        deadline = time.monotonic() + 4 * self._stall_seconds
        while True:
            try:
                with self._write_postgres(lock_milliseconds=20) as connection:
                    return change(connection)
            except _RowLocked:
                if time.monotonic() > deadline:
                    raise
            self.end_stalled_sessions()
            time.sleep(0.25)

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


def without_password(url: str) -> str:
    address = _address(url).difference_update_query(["password", "sslpassword"])
    return address._replace(password=None).render_as_string()


def _sqlite_size(connection: Connection) -> int:
    """In bytes, with the pages that the current transaction has added."""
    driver: Any = connection.connection.driver_connection
    (n_pages,) = driver.execute("PRAGMA page_count").fetchone()
    (page_bytes,) = driver.execute("PRAGMA page_size").fetchone()
    return int(n_pages * page_bytes)


def _open_sqlite(url: URL) -> Engine:
    if sqlite3.sqlite_version_info < _MIN_SQLITE:
        raise Unavailable(
            f"This Python has SQLite {sqlite3.sqlite_version}, and Foldwise needs 3.35 or later; "
            "use a newer Python build, or PostgreSQL."
        )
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
            "secure_delete=FAST",  # some builds overwrite every freed page, which a full disk has no room for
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
            connect_args={
                "application_name": "foldwise",
                # Otherwise a database in SQL_ASCII gives its text as bytes.
                "client_encoding": "utf8",
                "connect_timeout": 5,
                "tcp_user_timeout": 15_000,
            },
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
            raise DiskFull(_DISK_FULL) from error
        if getattr(cause, "sqlstate", None) == _POSTGRES_LOCK_TIMEOUT:
            raise _RowLocked("Another process is writing to that resource; try again shortly.") from error
        raise Unavailable("The database is not available; try again shortly.") from error
    except exc.DatabaseError as error:
        if error.connection_invalidated:
            raise Unavailable("The database ended the connection; try again shortly.") from error
        if getattr(error.orig, "sqlstate", None) == _POSTGRES_UNTRANSLATABLE:
            raise InvalidInput("The database's encoding cannot hold this text; it should be UTF8.") from error
        if getattr(error.orig, "sqlite_errorcode", None) in (sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_CORRUPT):
            raise Unavailable("The database's file is damaged, or is not a SQLite file.") from error
        raise
