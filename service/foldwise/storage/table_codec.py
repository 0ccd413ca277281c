"""A table as it is stored: one Arrow stream of float64 columns, cut into chunks."""

from collections.abc import Iterable, Iterator

import numpy as np
import orjson
import pyarrow as pa

from foldwise.domain.core.table import Column, Table

# A database value holds 1 GB at most, and drivers copy each one several times.
CHUNK_BYTES = 16 * 2**20
_COLUMNS_KEY = b"foldwise.columns"


def encode_table(table: Table) -> Iterator[bytes]:
    """Arrow's own format is as small as Parquet here, and compresses its columns on all cores."""
    described = [(column.name, column.type, column.categories) for column in table.columns]
    batch = pa.record_batch(
        [column.values for column in table.columns],
        [str(position) for position in range(len(described))],
    )
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, batch.schema, options=pa.ipc.IpcWriteOptions(compression="lz4")) as writer:
        writer.write_batch(batch, {_COLUMNS_KEY: orjson.dumps(described)})
    file = memoryview(sink.getvalue())
    for start in range(0, len(file), CHUNK_BYTES):
        yield bytes(file[start : start + CHUNK_BYTES])


def decode_table(chunks: Iterable[bytes]) -> Table:
    batch, metadata = pa.ipc.open_stream(b"".join(chunks)).read_next_batch_with_custom_metadata()
    # Numba would compile each kernel a second time for a read-only array.
    arrays = (
        np.require(np.frombuffer(array.buffers()[1], np.float64, len(array)), requirements="W")
        for array in batch.columns
    )
    columns = tuple(
        Column(name, kind, values, tuple(categories))
        for (name, kind, categories), values in zip(orjson.loads(metadata[_COLUMNS_KEY]), arrays, strict=True)
    )
    return Table(columns, batch.num_rows)
