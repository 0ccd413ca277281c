"""One column of a raw table, as text that awaits type inference or in the type that the file declares."""

from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor
from typing import TypeAlias, TypeVar, cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldwise.domain.core.arrays import Flags
from foldwise.domain.core.errors import InvalidInput, quoted
from foldwise.domain.core.schema import MAX_EXACT_INTEGER, Label
from foldwise.domain.core.table import Column
from foldwise.ingest.columns.dates import seconds_of, within_calendar
from foldwise.ingest.columns.text import TextColumn, floats, text_column, trimmed, without_formula_guards
from foldwise.ingest.memory import release_freed_memory
from foldwise.ingest.raw_table import TEXT, RawTable, cell_error

RawColumn: TypeAlias = TextColumn | Column
Item = TypeVar("Item")
Result = TypeVar("Result")

_ROWS_WORTH_THREADS = 10_000


def each_column(work: Callable[[Item], Result], items: Collection[Item], n_rows: int) -> list[Result]:
    if n_rows < _ROWS_WORTH_THREADS:
        return list(map(work, items))

    def release_and_work(item: Item) -> Result:
        release_freed_memory(n_rows * len(items))
        return work(item)

    with ThreadPoolExecutor(min(pa.cpu_count(), 8)) as threads:
        results = list(threads.map(release_and_work, items))
    release_freed_memory(n_rows * len(items))
    return results


def raw_column(name: str, cells: pa.Array | pa.ChunkedArray, raw: RawTable) -> RawColumn:
    if cells.type not in (TEXT, pa.string()) and not pa.types.is_dictionary(cells.type):
        return _declared(name, cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells, raw)
    text = trimmed(text_column(name, cells, raw.locate))
    if not raw.declares_types:
        return without_formula_guards(text).without([""])[0]
    if (has_nul := text.matches(r"\x00")).any():
        raise text.error(has_nul, "which holds a NUL")
    return text


def _declared(name: str, cells: pa.Array, raw: RawTable) -> RawColumn:
    if pa.types.is_integer(cells.type):
        extremes = pc.min_max(cells).as_py().values()
        if any(abs(extreme or 0) > MAX_EXACT_INTEGER for extreme in extremes):
            return text_column(name, cells.cast(TEXT), raw.locate)
    if pa.types.is_timestamp(cells.type):
        seconds = seconds_of(cells)
        column = Column(name, "date", within_calendar(seconds))
        if (is_outside := column.missing & ~np.isnan(seconds)).any():
            location = raw.locate(int(is_outside.argmax()))
            raise InvalidInput(f"Column {quoted(name)} has a date outside the years 1 to 9999 at {location}.")
        return column
    column = Column(name, "numeric", floats(cells))
    if (is_infinite := np.isinf(column.values)).any():
        row = int(is_infinite.argmax())
        raise cell_error(name, column.values[row], raw.locate(row), "which is infinite")
    return as_categories(column, bool) if pa.types.is_boolean(cells.type) else column


def as_categories(column: Column, label: Callable[[float], Label | None]) -> Column:
    distinct = np.unique(column.values[~column.missing])
    codes = np.where(column.missing, np.nan, np.searchsorted(distinct, column.values))
    return Column(column.name, "categorical", codes, tuple(cast(list[Label], map(label, distinct))))


def filled_rows(column: RawColumn) -> Flags:
    return column.by_row(column.filled) if isinstance(column, TextColumn) else ~column.missing
