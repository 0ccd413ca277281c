"""Read Parquet. Its columns keep the types that they declare."""

import json
from typing import Any
from uuid import UUID

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from foldwise.domain.core.errors import InvalidInput, quoted
from foldwise.domain.core.limits import Limits
from foldwise.domain.core.schema import MAX_EXACT_INTEGER
from foldwise.ingest.columns.dates import seconds_of
from foldwise.ingest.options import Reading
from foldwise.ingest.raw_table import TEXT, RawTable, check_shape, check_unpacked, row_number


def read_parquet(data: bytes, limits: Limits) -> RawTable:
    try:
        metadata = pq.read_metadata(pa.BufferReader(data))
        check_shape(metadata.num_rows, metadata.num_columns, limits)
        packed = sum(metadata.row_group(group).total_byte_size for group in range(metadata.num_row_groups))
        # A run of equal values takes a few bytes in the file, and at least one a cell in any other form.
        check_unpacked(max(packed, metadata.num_rows * metadata.num_columns), limits)
        table = pq.ParquetFile(
            pa.BufferReader(data),
            metadata=metadata,
            # As a dictionary, a text that repeats is held once.
            read_dictionary=range(metadata.num_columns),
            # Spark's timestamps overflow the default of nanoseconds outside the years 1677 to 2262.
            coerce_int96_timestamp_unit="us",
            page_checksum_verification=True,
        ).read()
        table.validate(full=True)
        table = _with_pandas_index(table)
        ordinal = _ordinal_columns(metadata)
        fields = zip(table.schema, table.columns, strict=True)
        columns = [_simplified(field, cells, field.name in ordinal) for field, cells in fields]
    except (pa.ArrowException, OSError, ValueError, LookupError, TypeError) as error:
        raise InvalidInput("The Parquet file is damaged or cut short.") from error
    return RawTable(table.column_names, columns, row_number, Reading(format="parquet"))


def _with_pandas_index(table: pa.Table) -> pa.Table:
    """Put pandas' index first, as in its CSV. It stores an evenly spaced one, such as years, as a range."""
    indexes: list[Any] = (table.schema.pandas_metadata or {}).get("index_columns", [])
    for index in reversed(indexes):
        if isinstance(index, str) and (at := table.schema.get_field_index(index)) >= 0:
            table = table.remove_column(at).add_column(0, table.field(at), table.column(at))
        elif (
            isinstance(index, dict) and index["name"] is not None and index["name"] not in table.column_names
        ):
            values = range(index["start"], index["stop"], index["step"])
            # A program that filters the rows may leave pandas' metadata as it was.
            if len(values[: table.num_rows + 1]) == table.num_rows:
                table = table.add_column(0, str(index["name"]), pa.array(values, pa.int64()))
    return table


def _ordinal_columns(metadata: pq.FileMetaData) -> set[str]:
    """The order of categories is stored only as the order of a column's dictionary page."""
    if not metadata.num_row_groups:
        return set()
    chunks = map(metadata.row_group(0).column, range(metadata.num_columns))
    fields = metadata.schema.to_arrow_schema()
    ordered = {field.name for field in fields if getattr(field.type, "ordered", False)}
    return ordered & {chunk.path_in_schema for chunk in chunks if chunk.has_dictionary_page}


def _simplified(field: pa.Field, cells: pa.ChunkedArray, is_ordinal: bool) -> pa.Array | pa.ChunkedArray:
    """Convert any logical type to text, numbers, booleans or timestamps, as its CSV would be read."""
    kind = cells.type
    if (frequency := _period_frequency(field)) is not None:
        # Imported here because it takes a quarter of a second, and only its own periods need it.
        import pandas as pd

        ordinals = cells.cast(pa.int64()).fill_null(pd.NaT.value).to_numpy()
        return pa.array(pd.PeriodIndex.from_ordinals(ordinals, freq=frequency).to_timestamp())
    if kind == pa.uuid():
        return pa.array(
            [value and str(UUID(bytes=value)) for value in cells.cast(pa.binary(16)).to_pylist()], TEXT
        )
    if kind == pa.bool8():
        return cells.cast(pa.int8()).cast(pa.bool_())
    if pa.types.is_date(kind):
        return cells.cast(pa.timestamp("ms"))
    if pa.types.is_time(kind):
        return pc.replace_substring_regex(cells.cast(TEXT), r"\.0+$", "")
    if pa.types.is_duration(kind):
        return pa.array(seconds_of(cells.combine_chunks()))
    if pa.types.is_float16(kind):
        return pa.array(cells.to_numpy().astype(str).astype(np.float64))
    if pa.types.is_decimal(kind) or pa.types.is_float32(kind):
        # By way of its digits, a float32 0.1 stays 0.1.
        digits = cells.cast(TEXT)
        numbers = digits.cast(pa.float64())
        are_integers = pa.types.is_decimal(kind) and kind.scale == 0
        are_long_ids = are_integers and (pc.max(pc.abs(numbers)).as_py() or 0) >= MAX_EXACT_INTEGER
        return digits if are_long_ids else numbers
    if pa.types.is_integer(kind) or kind in (pa.float64(), pa.bool_()) or pa.types.is_timestamp(kind):
        return cells
    try:
        return (
            _used_text(cells.combine_chunks(), is_ordinal)
            if pa.types.is_dictionary(kind)
            else cells.cast(TEXT)
        )
    except pa.ArrowException as error:
        held = kind.value_type if pa.types.is_dictionary(kind) else kind
        raise InvalidInput(
            f"Column {quoted(field.name)} holds {held}, not numbers, text or dates."
        ) from error


def _period_frequency(field: pa.Field) -> str | None:
    """Arrow knows pandas' period type only once pandas has registered it, and else leaves it as metadata."""
    metadata = field.metadata or {}
    if metadata.get(b"ARROW:extension:name") == b"pandas.period":
        return str(json.loads(metadata[b"ARROW:extension:metadata"])["freq"])
    return getattr(field.type, "freq", None)


def _used_text(cells: pa.DictionaryArray, is_ordinal: bool) -> pa.DictionaryArray:
    """A dictionary may list values that no row has."""
    used = cells.indices.unique().drop_null().sort()
    dictionary = cells.dictionary.take(used).cast(TEXT)
    return pa.DictionaryArray.from_arrays(pc.index_in(cells.indices, used), dictionary, ordered=is_ordinal)
