"""A table as it is stored: one Parquet file of float64 columns, cut into chunks."""

from collections.abc import Iterable, Iterator

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.parquet as pq

from foldwise.domain.arrays import Floats
from foldwise.domain.model import MAX_COUNT
from foldwise.domain.table import Column, Table

# A database value holds 1 GB at most, and drivers copy each one several times.
CHUNK_BYTES = 16 * 2**20
_COLUMNS_KEY = b"foldwise.columns"


def encode_table(table: Table) -> Iterator[bytes]:
    schema = pa.schema(pa.field(str(i), pa.float64(), nullable=False) for i in range(len(table.columns)))
    values = pa.table([column.values for column in table.columns], schema=schema)
    described = [(column.name, column.type, column.categories) for column in table.columns]
    sink = pa.BufferOutputStream()
    with pq.ParquetWriter(
        sink, schema, compression="lz4", use_dictionary=False, write_statistics=False, store_schema=False
    ) as writer:
        writer.write_table(values, row_group_size=table.n_rows)
        writer.add_key_value_metadata({_COLUMNS_KEY: orjson.dumps(described)})
    file = memoryview(sink.getvalue())
    for start in range(0, len(file), CHUNK_BYTES):
        yield bytes(file[start : start + CHUNK_BYTES])


def decode_table(chunks: Iterable[bytes]) -> Table:
    file = pq.ParquetFile(pa.BufferReader(b"".join(chunks)), thrift_string_size_limit=MAX_COUNT)
    described = orjson.loads(file.metadata.metadata[_COLUMNS_KEY])
    columns = tuple(
        Column(name, kind, _writable(values), tuple(categories))
        for (name, kind, categories), values in zip(described, file.read().columns, strict=True)
    )
    return Table(columns, file.metadata.num_rows)


def _writable(values: pa.ChunkedArray) -> Floats:
    """Numba would compile each kernel a second time for a read-only array."""
    array = values.chunk(0) if values.num_chunks == 1 else values.combine_chunks()
    return np.require(np.frombuffer(array.buffers()[1], np.float64, len(array)), requirements="W")
