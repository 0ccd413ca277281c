"""A file's cells before they are typed: what every format is read into."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import pyarrow as pa

from foldwise.domain.core import errors
from foldwise.domain.core.errors import InvalidInput, TooLarge, quoted
from foldwise.domain.core.limits import Limits
from foldwise.domain.core.schema import Finding
from foldwise.ingest.options import Reading

TEXT = pa.large_string()


@dataclass(frozen=True, eq=False)
class Grid:
    names: Sequence[str]
    """As written: perhaps empty, padded or repeated."""
    columns: Sequence[pa.Array | pa.ChunkedArray]
    """Text, or where the type is known also numbers, booleans and timestamps."""
    place: Callable[[int], str]
    """Where a user finds a row: "line 12". It may be slow, so it is for messages only."""
    reading: Reading
    findings: Sequence[Finding] = ()
    title: str | None = None

    @property
    def declares_types(self) -> bool:
        """If so, text is text even where it looks like a number or a word for "missing"."""
        return self.reading.format in ("json", "jsonl", "parquet")


def row_number(row: int) -> str:
    return f"row {row}"


def cell_fault(column: str, cell: object, place: str, cause: str) -> InvalidInput:
    return InvalidInput(f"Column {quoted(column)} has {quoted(cell)} at {place}, {cause}.")


def no_rows() -> InvalidInput:
    return InvalidInput("The table has no rows.")


def check_shape(n_rows: int, n_columns: int, limits: Limits) -> None:
    limits.check("max_columns", n_columns, f"The table has {n_columns:,} columns")
    limits.check("max_encoded_cells", n_rows * n_columns, f"The table has {n_rows * n_columns:,} cells")


def check_unpacked(n_bytes: int, limits: Limits) -> None:
    megabytes = n_bytes / 2**20
    limits.check("max_upload_mb", megabytes, f"The file unpacks to {megabytes:,.2f} MB or more", TooLarge)


def listed(values: Iterable[object]) -> str:
    return errors.listed(map(quoted, values), most=5)
