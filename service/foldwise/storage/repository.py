"""What any process needs to read stored things: the API, a local worker or a Dask worker."""

import threading
from collections.abc import Sequence
from typing import Any

from cachetools import LRUCache

from foldwise.domain.core.schema import Label
from foldwise.domain.core.table import Table
from foldwise.settings import MB, Settings
from foldwise.storage import resources
from foldwise.storage.database import Database
from foldwise.storage.resources import Kind, Record
from foldwise.storage.table_codec import decode_table

# Beside each 8-byte value, training keeps the column's sorted order and a mask of missing cells.
_BYTES_A_CELL = 20


class Cache:
    """Decoded blobs, by (owner's id, name). They never change, so an entry is good while its owner exists."""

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
        """A value larger than the whole cache stays until the next comes, since it is the dearest to load."""
        with self._lock:
            self._entries[id, name] = value, min(size, self._capacity)

    def forget(self, ids: set[str]) -> None:
        with self._lock:
            for key in [key for key in self._entries if key[0] in ids]:
                del self._entries[key]


def _bytes_of(labels: Sequence[Label]) -> int:
    """Roughly, by a thousand or two of them."""
    step = max(1, len(labels) // 1_000)
    return step * sum(100 + len(str(label)) for label in labels[::step])


class Repository:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.db = Database(settings.database_url)
        self.cache = Cache(settings.cache_mb)

    def exists(self, kind: Kind, id: str) -> bool:
        with self.db.read() as connection:
            return resources.exists(connection, kind, id)

    def table(self, dataset_id: str) -> Table:
        table: Table | None = self.cache.get(dataset_id, resources.CHUNKS)
        # Another replica may have deleted it.
        if table is None or not self.exists("dataset", dataset_id):
            with self.db.read() as connection:
                chunks = resources.blob_parts(connection, "dataset", dataset_id, resources.CHUNKS)
            table = decode_table(chunks)
            self.keep_table(dataset_id, table)
        return table

    def keep_table(self, dataset_id: str, table: Table) -> None:
        labels = sum(_bytes_of(column.categories) for column in table.columns)
        size = labels + len(table.columns) * (1_000 + table.n_rows * _BYTES_A_CELL)
        self.cache.put(dataset_id, resources.CHUNKS, table, size)

    def split(self, split_id: str) -> tuple[Record, bytes]:
        with self.db.read() as connection:
            record = resources.get(connection, "split", split_id)["record"]
            return record, b"".join(resources.blob_parts(connection, "split", split_id, resources.FOLDS))

    def blob(self, job_id: str, name: str, kind: Kind = "cv_job") -> bytes:
        with self.db.read() as connection:
            return b"".join(resources.blob_parts(connection, kind, job_id, name))
