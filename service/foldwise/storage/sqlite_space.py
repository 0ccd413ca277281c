"""A SQLite file's room on its disk: keep some free, and give back what deleted resources took.

SQLite needs room even to delete, because every change is first appended to its write-ahead log.
"""

import logging
import os
import shutil
import sqlite3
import threading
from contextlib import closing, suppress
from pathlib import Path

log = logging.getLogger(__name__)

_MB = 2**20
# The database stops growing while this much is still free, so that jobs can end and resources be deleted.
_MARGIN_BYTES = 4 * _MB
# Another program may fill the disk all the same. Removing a file of this size then makes room to delete.
_RESERVE_BYTES = 2 * _MB
# Less free space than this within the file is left for new rows to use.
_MIN_RECLAIMED_BYTES = _MB
_MAX_STEP_BYTES = 32 * _MB
_PLENTY_BYTES = 1024 * _MB
_INCREMENTAL = 2


class SqliteSpace:
    def __init__(self, file: Path, writer: threading.Lock) -> None:
        """`writer` is the lock that this process's write transactions hold."""
        self._file = file
        self._reserve = Path(f"{file}-reserve")
        self._writer = writer

    @property
    def is_nearly_full(self) -> bool:
        return self._free_bytes() < 2 * _MARGIN_BYTES

    def can_grow_to(self, n_bytes: int) -> bool:
        """Pages that are committed to the log must later fit into the file too, or the log is stuck."""
        return n_bytes - self._file.stat().st_size + _MARGIN_BYTES <= self._free_bytes()

    def release_reserve(self) -> None:
        self._reserve.unlink(missing_ok=True)

    def truncate_log(self) -> None:
        """The log keeps its size after a transaction, which is quicker, unless the room is needed."""
        if self._free_bytes() > _PLENTY_BYTES:
            return
        with suppress(sqlite3.OperationalError), closing(self._connect()) as connection:
            _checkpoint(connection)

    def reclaim(self) -> None:
        """Shrink the file. If that fails, new rows use the free pages, and the next delete tries again."""
        try:
            with closing(self._connect()) as connection:
                if _pragma(connection, "auto_vacuum") == _INCREMENTAL:
                    self._vacuum_in_steps(connection)
                else:
                    self._enable_incremental_vacuum(connection)
            if not self._reserve.exists() and not self.is_nearly_full:
                # Random bytes take room on a compressing file system too.
                self._reserve.write_bytes(os.urandom(_RESERVE_BYTES))
        except (sqlite3.OperationalError, OSError) as error:
            log.warning("The database's file could not be shrunk: %s", error)

    def _vacuum_in_steps(self, connection: sqlite3.Connection) -> None:
        """A step moves pages from the end of the file into free ones. They must fit into the log."""
        page_bytes = _pragma(connection, "page_size")
        while _pragma(connection, "freelist_count") * page_bytes >= _MIN_RECLAIMED_BYTES:
            n_pages = max(1, min(_MAX_STEP_BYTES, self._free_bytes() // 4) // page_bytes)
            with self._writer:
                # `execute` would stop after the first page.
                connection.executescript(f"PRAGMA incremental_vacuum({n_pages})")
                _checkpoint(connection)

    def _enable_incremental_vacuum(self, connection: sqlite3.Connection) -> None:
        """This rewrites the file once. SQLite copies what it holds to a temporary file, then to the log."""
        used_pages = _pragma(connection, "page_count") - _pragma(connection, "freelist_count")
        used_bytes = used_pages * _pragma(connection, "page_size")
        with self._writer:
            _checkpoint(connection)
            # An attempt that cannot succeed would fill the disk and block all writers, at every delete.
            for folder, needed_bytes in self._room_to_rewrite(used_bytes).items():
                if needed_bytes > shutil.disk_usage(folder).free:
                    message = "The database's file cannot shrink until the disk of %s has %d MB free"
                    log.warning(message, folder, needed_bytes // _MB + 1)
                    return
            if used_bytes > 100 * _MB:
                log.info("Rewriting the database's file once, so that it can shrink after deletes")
            try:
                connection.executescript("PRAGMA auto_vacuum=INCREMENTAL; VACUUM")
            finally:
                _checkpoint(connection)

    def _room_to_rewrite(self, used_bytes: int) -> dict[Path, float]:
        """The free bytes that a VACUUM needs, by folder."""
        copy_bytes = 1.05 * used_bytes
        folder = self._file.parent
        temporary = _temporary_folder()
        if temporary.stat().st_dev == folder.stat().st_dev:
            return {folder: 2 * copy_bytes}
        return {folder: copy_bytes, temporary: copy_bytes}

    def _connect(self) -> sqlite3.Connection:
        """It does not wait long for other connections, since writers wait for it meanwhile."""
        return sqlite3.connect(self._file, timeout=2, isolation_level=None)

    def _free_bytes(self) -> int:
        return shutil.disk_usage(self._file.parent).free


def _temporary_folder() -> Path:
    """The folder of SQLite's temporary files. Its order of search is not that of `tempfile`."""
    names = os.environ.get("SQLITE_TMPDIR"), os.environ.get("TMPDIR"), "/var/tmp", "/usr/tmp", "/tmp"
    return Path(next((name for name in names if name and os.access(name, os.W_OK | os.X_OK)), "."))


def _pragma(connection: sqlite3.Connection, name: str) -> int:
    return int(connection.execute(f"PRAGMA {name}").fetchone()[0])


def _checkpoint(connection: sqlite3.Connection) -> None:
    # This fails while the file must grow to take the log, which further steps of a vacuum can change.
    with suppress(sqlite3.OperationalError):
        connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()
