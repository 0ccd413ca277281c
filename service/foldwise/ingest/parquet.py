"""Parquet, whose columns keep the types that they declare."""

from datetime import timedelta

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from foldwise.domain.core.errors import InvalidInput, quoted
from foldwise.domain.core.limits import Limits
from foldwise.ingest.grid import TEXT, Grid, check_shape, check_unpacked, row_number
from foldwise.ingest.options import Reading


def read_parquet(data: bytes, limits: Limits) -> Grid:
    try:
        metadata = pq.read_metadata(pa.BufferReader(data))
        check_shape(metadata.num_rows, metadata.num_columns, limits)
        packed = sum(metadata.row_group(group).total_byte_size for group in range(metadata.num_row_groups))
        # A run of equal values takes a few bytes in the file, and at least one a cell in any other form.
        check_unpacked(max(packed, metadata.num_rows * metadata.num_columns), limits)
        # As a dictionary, a text that repeats is held once.
        file = pq.ParquetFile(
            pa.BufferReader(data), metadata=metadata, read_dictionary=range(metadata.num_columns)
        )
        table = file.read()
        table.validate(full=True)
        ordinal = _ordinal_columns(metadata)
        columns = [
            _plain(name, cells, name in ordinal)
            for name, cells in zip(table.column_names, table.columns, strict=True)
        ]
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise InvalidInput("The Parquet file is damaged or cut short.") from error
    return Grid(table.column_names, columns, row_number, Reading(format="parquet"))


def _ordinal_columns(metadata: pq.FileMetaData) -> set[str]:
    """The order of categories is stored only as the order of a column's dictionary page."""
    if not metadata.num_row_groups:
        return set()
    chunks = map(metadata.row_group(0).column, range(metadata.num_columns))
    ordered = {
        field.name for field in metadata.schema.to_arrow_schema() if getattr(field.type, "ordered", False)
    }
    return ordered & {chunk.path_in_schema for chunk in chunks if chunk.has_dictionary_page}


def _plain(name: str, cells: pa.ChunkedArray, is_ordinal: bool) -> pa.ChunkedArray:
    kind = cells.type
    if pa.types.is_date(kind) or pa.types.is_timestamp(kind):
        return cells.cast(pa.timestamp("us"), safe=False)
    if pa.types.is_duration(kind):
        return pc.divide(cells, pa.scalar(timedelta(seconds=1), kind))
    if pa.types.is_decimal(kind) or pa.types.is_float32(kind):
        # By way of its digits, a float32 0.1 stays 0.1.
        return cells.cast(TEXT).cast(pa.float64())
    if pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_boolean(kind):
        return cells
    try:
        return (
            _text_in_use(cells.combine_chunks(), is_ordinal)
            if pa.types.is_dictionary(kind)
            else cells.cast(TEXT)
        )
    except pa.ArrowException as error:
        raise InvalidInput(f"Column {quoted(name)} holds {kind}, not numbers, text or dates.") from error


def _text_in_use(cells: pa.DictionaryArray, is_ordinal: bool) -> pa.DictionaryArray:
    """A dictionary may list words that no row has."""
    used = cells.indices.unique().drop_null().sort()
    dictionary = cells.dictionary.take(used).cast(TEXT)
    return pa.DictionaryArray.from_arrays(pc.index_in(cells.indices, used), dictionary, ordered=is_ordinal)
