"""Cached reading of stored resources, for the server, a local worker or a Dask worker."""

import threading
from collections.abc import Sequence
from typing import Any

from cachetools import LRUCache

from foldwise.domain.core.schema import Label
from foldwise.domain.core.table import Table
from foldwise.domain.core.workload import SMALL_CELLS, SMALL_ROWS, is_in_server_process, require_worker
from foldwise.settings import MB, Settings
from foldwise.storage import resources
from foldwise.storage.database import Database
from foldwise.storage.resources import Kind, Record
from foldwise.storage.table_codec import decode_table

# Beside each 8-byte value, training keeps the column's sorted order and a mask of missing cells.
_BYTES_PER_CELL = 20
_SMALL_BLOB_BYTES = 2 * MB


class Cache:
    """Decoded blobs, by (owner's id, name). Blobs never change, so an entry lasts as long as its owner."""

    def __init__(self, megabytes: float) -> None:
        self._capacity = megabytes * MB
        self._entries: LRUCache[tuple[str, str], tuple[Any, float]] = LRUCache(
            self._capacity, lambda entry: entry[1]
        )
        self._lock = threading.Lock()

    def get(self, id: str, name: str) -> Any:
        with self._lock:
            return self._entries.get((id, name), (None, 0))[0]

    def put(self, id: str, name: str, value: object, size: int) -> None:
        """A value larger than the whole cache stays until the next comes, as it is the slowest to load."""
        with self._lock:
            self._entries[id, name] = value, min(size, self._capacity)

    def forget(self, ids: set[str]) -> None:
        with self._lock:
            for key in [key for key in self._entries if key[0] in ids]:
                del self._entries[key]


def _bytes_of(labels: Sequence[Label]) -> int:
    """Estimate the memory of the labels from a sample of one or two thousand."""
    step = max(1, len(labels) // 1_000)
    return step * sum(100 + len(str(label)) for label in labels[::step])


class Repository:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.db = Database(settings.database_url, settings.lease_seconds)
        self.cache = Cache(settings.cache_mb)

    def note_use(self, kind: Kind, id: str) -> None:
        """Called for each resource that is read. A worker replaces it, to learn what a request depends on."""

    def exists(self, kind: Kind, id: str) -> bool:
        with self.db.read() as connection:
            found = resources.exists(connection, kind, id)
        if found:
            self.note_use(kind, id)
        return found

    def table(self, dataset_id: str) -> Table:
        table: Table | None = self.cache.get(dataset_id, resources.CHUNKS)
        # Another replica may have deleted it.
        if table is not None and self.exists("dataset", dataset_id):
            _require_worker_if_large(table.n_rows, len(table.columns))
            return table
        if is_in_server_process():
            with self.db.read() as connection:
                record = resources.get(connection, "dataset", dataset_id)["record"]
            _require_worker_if_large(record["n_rows"], len(record["columns"]))
        table = decode_table(self._blob_parts("dataset", dataset_id, resources.CHUNKS))
        self.keep_table(dataset_id, table)
        return table

    def keep_table(self, dataset_id: str, table: Table) -> None:
        labels = sum(_bytes_of(column.categories) for column in table.columns)
        size = labels + len(table.columns) * (1_000 + table.n_rows * _BYTES_PER_CELL)
        self.cache.put(dataset_id, resources.CHUNKS, table, size)

    def split(self, split_id: str) -> tuple[Record, bytes]:
        with self.db.read() as connection:
            record = resources.get(connection, "split", split_id)["record"]
        return record, self.blob(split_id, resources.FOLDS, "split")

    def blob(self, id: str, name: str, kind: Kind = "cv_job") -> bytes:
        return b"".join(self._blob_parts(kind, id, name))

    def require_worker_if_larger(self, kind: Kind, id: str, name: str, n_bytes: int) -> None:
        if is_in_server_process():
            with self.db.read() as connection:
                if resources.blob_size(connection, kind, id, name) > n_bytes:
                    require_worker()

    def _blob_parts(self, kind: Kind, id: str, name: str) -> list[bytes]:
        # The server holds models of any size, because single predictions must not wait for a worker.
        if kind not in ("model", "tree"):
            self.require_worker_if_larger(kind, id, name, _SMALL_BLOB_BYTES)
        with self.db.read() as connection:
            parts = resources.blob_parts(connection, kind, id, name)
        self.note_use(kind, id)
        return parts


def _require_worker_if_large(n_rows: int, n_columns: int) -> None:
    if n_rows > SMALL_ROWS or n_rows * n_columns > SMALL_CELLS:
        require_worker()
