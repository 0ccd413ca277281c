"""A table as it is stored: one Arrow stream of float64 columns, cut into chunks."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import orjson
import pyarrow as pa

from foldwise.domain.core.arrays import Floats
from foldwise.domain.core.schema import Label
from foldwise.domain.core.table import Column, ColumnType, Table

# A database value holds 1 GB at most, and drivers copy each one several times.
CHUNK_BYTES = 16 * 2**20
_COLUMNS_KEY = b"foldwise.columns"


def encode_table(table: Table) -> Iterator[bytes]:
    """Arrow's own format is as small as Parquet here, and compresses its columns on all cores."""
    described = [(column.name, column.type, column.categories, column.order) for column in table.columns]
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
    described = orjson.loads(metadata[_COLUMNS_KEY])
    columns = (_column(values, *entry) for values, entry in zip(arrays, described, strict=True))
    return Table(tuple(columns), batch.num_rows)


def _column(
    values: Floats, name: str, kind: ColumnType, categories: Sequence[Label], order: Sequence[Label] = ()
) -> Column:
    """Tables stored by the first release have no `order`."""
    return Column(name, kind, values, tuple(categories), tuple(order))
