"""A file's cells before type inference. The reader of every format returns this."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field

import pyarrow as pa

from foldwise.domain.core import errors
from foldwise.domain.core.errors import InvalidInput, TooLarge, quoted
from foldwise.domain.core.limits import Limits
from foldwise.domain.core.schema import Finding
from foldwise.ingest.options import Reading

TEXT = pa.large_string()


@dataclass(frozen=True, eq=False)
class RawTable:
    names: Sequence[str]
    """The names as written, so they may be empty, padded or repeated."""
    columns: list[pa.Array | pa.ChunkedArray]
    """Text, or numbers, booleans and timestamps where the reader knows the type."""
    locate: Callable[[int], str]
    """Says where a user finds a row, such as "line 12". It may be slow, so it is only for messages."""
    reading: Reading
    findings: Sequence[Finding] = ()
    title: str | None = None
    n_rows: int = field(init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "n_rows", len(self.columns[0]) if self.columns else 0)

    def pop_column(self, position: int) -> pa.Array | pa.ChunkedArray:
        """Hand a column over, so that it is freed once the caller is done with it."""
        cells = self.columns[position]
        self.columns[position] = None
        return cells

    @property
    def declares_types(self) -> bool:
        """Whether text stays text even where it looks like a number or a missing value."""
        return self.reading.format in ("json", "jsonl", "parquet")


@dataclass(frozen=True)
class ReadHints:
    """What a model knows in advance about a file to predict. An upload has no hints."""

    names: Collection[str] = ()
    numeric: Collection[str] = ()
    """Columns with decimal points, which a reader may parse straight to numbers."""
    as_text: Collection[str] = ()
    """Columns whose text is wanted as it was written."""
    encoding: str | None = None


def row_number(row: int) -> str:
    return f"row {row}"


def cell_error(column: str, cell: object, location: str, cause: str) -> InvalidInput:
    return InvalidInput(f"Column {quoted(column)} has {quoted(cell)} at {location}, {cause}.")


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
