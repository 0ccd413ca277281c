"""From a grid to the table in it: named columns, less empty rows, empty columns and pandas' index."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import TypeAlias, TypeVar, cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldwise.domain.core.arrays import Flags
from foldwise.domain.core.errors import InvalidInput, quoted
from foldwise.domain.core.schema import MAX_EXACT_INTEGER, Finding, Label
from foldwise.domain.core.table import Column
from foldwise.ingest.dates import EARLIEST, LATEST, seconds_of
from foldwise.ingest.grid import TEXT, Grid, cell_fault, no_rows
from foldwise.ingest.words import (
    FORMULA_GUARD,
    NOT_TEXT,
    Words,
    floats,
    tidy_word,
    trimmed,
    unguarded,
    words_of,
)

# Text that is still to be typed, or a column whose type the file declares.
Cells: TypeAlias = Words | Column
Item = TypeVar("Item")
Result = TypeVar("Result")

_UNNAMED = re.compile(r"|Unnamed: [\d.]+|__index_level_\d+__")
_ROWS_WORTH_THREADS = 10_000


def each_column(work: Callable[[Item], Result], items: Sequence[Item], n_rows: int) -> list[Result]:
    if n_rows < _ROWS_WORTH_THREADS:
        return list(map(work, items))
    with ThreadPoolExecutor(min(pa.cpu_count(), 8)) as threads:
        return list(threads.map(work, items))


def column_names(grid: Grid) -> list[str]:
    """Tidied, with `column_3` for a third column that has none."""
    written = (
        grid.names if grid.declares_types else (re.sub(FORMULA_GUARD, r"\1", name) for name in grid.names)
    )
    names = [tidy_word(name) or f"column_{position}" for position, name in enumerate(written, 1)]
    for name in filter(NOT_TEXT.search, names):
        raise InvalidInput(f"The column name {quoted(name)} holds a NUL or a lone surrogate.")
    return names


def refuse_repeats(names: Sequence[str], grid: Grid) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            line = grid.reading.header_line
            mend = f" at line {line}; rename one, or pass header=false or header_line=" if line else ""
            raise InvalidInput(f"The column name {quoted(name)} is repeated{mend}.")


def is_unnamed(name: str) -> bool:
    return bool(_UNNAMED.fullmatch(name.strip()))


def cells_at(grid: Grid, position: int, name: str) -> Cells:
    cells = grid.columns[position]
    if cells.type != TEXT and not pa.types.is_dictionary(cells.type):
        return _declared(
            name, pa.chunked_array(cells if isinstance(cells, pa.ChunkedArray) else [cells]), grid
        )
    words = trimmed(words_of(name, cells, grid.place))
    if not grid.declares_types:
        return unguarded(words).without([""])[0]
    if (has_nul := words.matching(r"\x00")).any():
        raise words.fault(has_nul, "which holds a NUL")
    return words


def _declared(name: str, cells: pa.ChunkedArray, grid: Grid) -> Cells:
    array = cells.combine_chunks()
    if pa.types.is_integer(array.type):
        extremes = pc.min_max(array).as_py().values()
        if any(abs(extreme or 0) > MAX_EXACT_INTEGER for extreme in extremes):
            return words_of(name, array.cast(TEXT), grid.place)
    if pa.types.is_timestamp(array.type):
        column = Column(name, "date", seconds_of(array))
        wrong, cause = (column.values < EARLIEST) | (column.values > LATEST), "outside the years 1 to 9999"
    else:
        column = Column(name, "numeric", floats(array))
        wrong, cause = np.isinf(column.values), "which is infinite"
    if wrong.any():
        row = int(wrong.argmax())
        raise cell_fault(name, column.values[row], grid.place(row), cause)
    return as_categories(column, bool) if pa.types.is_boolean(array.type) else column


def as_categories(column: Column, label: Callable[[float], Label | None]) -> Column:
    distinct = np.unique(column.values[~column.missing])
    codes = np.where(column.missing, np.nan, np.searchsorted(distinct, column.values))
    return Column(column.name, "categorical", codes, tuple(cast(list[Label], map(label, distinct))))


def filled_rows(cells: Cells) -> Flags:
    return cells.by_row(cells.filled) if isinstance(cells, Words) else ~cells.missing


def less_empty_rows(columns: list[Cells], kept: Flags, grid: Grid) -> tuple[list[Cells], list[Finding]]:
    if not kept.any():
        raise no_rows()
    if kept.all():
        return columns, []
    findings = []
    if n_gaps := np.count_nonzero(~np.trim_zeros(kept, "b")):
        first = grid.place(int(kept.argmin()))
        message = f"Rows with no cells were left out: {n_gaps:,}, the first at {first}."
        findings.append(Finding(code="empty_rows", message=message))
    return [_at_rows(cells, kept) for cells in columns], findings


def _at_rows(cells: Cells, kept: Flags) -> Cells:
    if isinstance(cells, Column):
        return replace(cells, values=cells.values[kept])

    def place(row: int) -> str:
        return cells.place(int(np.flatnonzero(kept)[row]))

    if cells.index is None:
        return replace(cells, text=cells.text.filter(kept), place=place)
    return replace(cells, index=cells.index[kept], place=place)


def rows_with_cells(columns: Sequence[Cells]) -> Flags:
    filled = filled_rows(columns[0]).copy()
    for cells in columns[1:]:
        if filled.all():
            break
        filled |= filled_rows(cells)
    return filled
