"""Columns as Arrow arrays, and a table as a Parquet file that other programs read."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from foldwise.domain.core.arrays import Floats
from foldwise.domain.core.schema import MAX_EXACT_INTEGER
from foldwise.domain.core.table import Column, Table


def write_parquet(table: Table) -> bytes:
    sink = pa.BufferOutputStream()
    pq.write_table(pa.table({column.name: column_array(column) for column in table.columns}), sink)
    return bytes(sink.getvalue())


def column_array(column: Column) -> pa.Array:
    if column.type == "numeric":
        return number_array(column.values)
    known = np.where(column.missing, 0, column.values)
    if column.type == "date":
        return pa.array(np.rint(known * 1e6).astype(np.int64), pa.timestamp("us"), mask=column.missing)
    if column.order:
        ranks = pc.index_in(pa.array(column.categories), pa.array(column.order))
        positions = ranks.take(pa.array(known.astype(np.int32), mask=column.missing))
        return pa.DictionaryArray.from_arrays(positions, pa.array(column.order), ordered=True)
    codes = pa.array(known.astype(np.int32), mask=column.missing)
    return pa.DictionaryArray.from_arrays(codes, pa.array(column.categories or [""]))


def number_array(values: Floats) -> pa.Array:
    """NaN becomes null, and whole numbers become integers."""
    missing = np.isnan(values)
    if np.all(missing | ((values == np.rint(values)) & (np.abs(values) <= MAX_EXACT_INTEGER))):
        return pa.array(np.where(missing, 0, values).astype(np.int64), mask=missing)
    return pa.array(values, mask=missing)
