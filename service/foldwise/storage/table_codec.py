"""The stored form of a table: Arrow streams of float64 columns, one after another, cut into chunks."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import orjson
import pyarrow as pa

from foldwise.domain.core.arrays import Floats
from foldwise.domain.core.schema import Label
from foldwise.domain.core.table import Column, ColumnType, Table

# A database value holds 1 GB at most, and drivers copy each one several times.
CHUNK_BYTES = 4 * 2**20
_STREAM_BYTES = 16 * 2**20
_COLUMNS_KEY = b"foldwise.columns"


def encode_table(table: Table) -> Iterator[bytes]:
    """Arrow holds two more copies of what it compresses, so each stream takes only a few columns."""
    n_columns = max(1, _STREAM_BYTES // (8 * max(table.n_rows, 1)))
    for first in range(0, len(table.columns), n_columns):
        stream = memoryview(_encode_columns(table.columns[first : first + n_columns]))
        for start in range(0, len(stream), CHUNK_BYTES):
            yield bytes(stream[start : start + CHUNK_BYTES])


def _encode_columns(columns: Sequence[Column]) -> pa.Buffer:
    """Arrow's own format is as small as Parquet here, and compresses its columns in parallel."""
    described = [(column.name, column.type, column.categories, column.order) for column in columns]
    batch = pa.record_batch([column.values for column in columns], [str(at) for at in range(len(columns))])
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, batch.schema, options=pa.ipc.IpcWriteOptions(compression="lz4")) as writer:
        writer.write_batch(batch, {_COLUMNS_KEY: orjson.dumps(described)})
    return sink.getvalue()


def decode_table(chunks: Iterable[bytes]) -> Table:
    source = pa.BufferReader(b"".join(chunks))
    columns = []
    while source.tell() < source.size():
        for batch, metadata in pa.ipc.open_stream(source).iter_batches_with_custom_metadata():
            for array, described in zip(batch.columns, orjson.loads(metadata[_COLUMNS_KEY]), strict=True):
                values = np.frombuffer(array.buffers()[1], np.float64, len(array))
                # Numba would compile each kernel a second time for a read-only array.
                columns.append(_column(np.require(values, requirements="W"), *described))
    return Table(tuple(columns), len(columns[0].values))


def _column(
    values: Floats, name: str, kind: ColumnType, categories: Sequence[Label], order: Sequence[Label] = ()
) -> Column:
    """Tables stored by the first release have no `order`."""
    return Column(name, kind, values, tuple(categories), tuple(order))
