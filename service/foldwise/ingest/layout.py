"""Find the table within a file's cells: its column names, and the rows and columns that are not data."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from foldwise.domain.core.arrays import Flags
from foldwise.domain.core.errors import InvalidInput, quoted
from foldwise.domain.core.schema import Finding
from foldwise.domain.core.table import Table
from foldwise.ingest.columns.inference import parse_text
from foldwise.ingest.columns.numbers import without_missing
from foldwise.ingest.columns.raw import RawColumn, filled_rows
from foldwise.ingest.columns.text import FORMULA_GUARD, NOT_TEXT, TextColumn, all_match, normalise
from foldwise.ingest.options import ReadOptions
from foldwise.ingest.raw_table import RawTable, no_rows

_UNNAMED = re.compile(r"|Unnamed: [\d.]+|__index_level_\d+__")
_PANDAS_INDEX = re.compile(r"Unnamed: 0(\.\d+)?|__index_level_\d+__")
_LAST_ROWS = 5
_TOTAL = re.compile(r"((grand )?totals?|sum|summe|gesamt|合计|总计|合計|總計)[:：]?", re.IGNORECASE)


def column_names(raw: RawTable) -> list[str]:
    """Normalise the names. A third column that has none is called `column_3`."""
    written = raw.names if raw.declares_types else (re.sub(FORMULA_GUARD, r"\1", name) for name in raw.names)
    names = [normalise(name) or f"column_{position}" for position, name in enumerate(written, 1)]
    for name in filter(NOT_TEXT.search, names):
        raise InvalidInput(f"The column name {quoted(name)} holds a NUL or a lone surrogate.")
    return names


def refuse_repeated_names(names: Sequence[str], raw: RawTable) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            line = raw.reading.header_line
            advice = f" at line {line}; rename one, or pass header=false or header_line=" if line else ""
            raise InvalidInput(f"The column name {quoted(name)} is repeated{advice}.")


def is_unnamed(name: str) -> bool:
    return bool(_UNNAMED.fullmatch(name.strip()))


def is_row_index(name: str, position: int, column: RawColumn) -> bool:
    """Recognise the row numbers of pandas and R. They may repeat, as they do once two tables are joined."""
    if not (_PANDAS_INDEX.fullmatch(name) or (position == 0 and is_unnamed(name))):
        return False
    if isinstance(column, TextColumn):
        return all_match(column.values, r"^(0|[1-9]\d*)$")
    return column.type == "numeric" and not (column.values % 1 > 0).any()


def rows_with_cells(columns: Iterable[RawColumn], n_rows: int) -> Flags:
    is_filled = np.zeros(n_rows, np.bool_)
    for column in columns:
        is_filled |= filled_rows(column)
        if is_filled.all():
            break
    return is_filled


def without_empty_rows(table: Table, is_filled: Flags, raw: RawTable) -> tuple[Table, list[Finding]]:
    """Empty rows at the end are dropped without a warning."""
    if not is_filled.any():
        raise no_rows()
    if is_filled.all():
        return table, []
    findings = []
    if n_gaps := np.count_nonzero(~np.trim_zeros(is_filled, "b")):
        first = raw.locate(int(is_filled.argmin()))
        message = f"Rows with no cells were left out: {n_gaps:,}, the first at {first}."
        findings.append(Finding(code="empty_rows", message=message))
    columns = tuple(replace(column, values=column.values[is_filled]) for column in table.columns)
    return Table(columns, int(is_filled.sum())), findings


def may_hold_total(raw: RawTable, position: int) -> bool:
    """Look only at the end of the column, which spares most files a second reading of it."""
    if pa.types.is_temporal(raw.columns[position].type):
        return False
    cells = raw.columns[position][-_LAST_ROWS:].to_pylist()
    last = next((cell for cell in reversed(cells) if cell is not None and str(cell).strip()), None)
    return last is None or bool(_TOTAL.fullmatch(str(last).strip()))


@np.errstate(over="ignore", invalid="ignore")
def refuse_total_row(
    first: RawColumn, others: Iterable[RawColumn], options: ReadOptions, advice: str
) -> None:
    """Refuse a last row that the first column calls a total, if it is the sum of one of the `others`."""
    if not isinstance(first, TextColumn):
        return
    last = len(np.trim_zeros(filled_rows(first), "b")) - 1
    label = first.at(last) if last >= 2 else None
    if label is None or not _TOTAL.fullmatch(label) or first.count_rows(first.is_in([label])) > 1:
        return
    for column in others:
        if isinstance(column, TextColumn):
            numbers = parse_text(column, options).numbers
            readings = [column.by_row(numbers.point), column.by_row(numbers.comma)]
        else:
            readings = [column.values] if column.type == "numeric" else []
        for values in (without_missing(reading, options.missing) for reading in readings):
            if values[last] != 0 and np.isclose(np.nansum(values[:last]), values[last], atol=0):
                raise InvalidInput(
                    f"The row {quoted(label)} at {first.locate(last)} is the sum of the others; {advice}."
                )
