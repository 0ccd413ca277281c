"""Find the table within a file's cells: its column names, and the rows and columns that are not data."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from foldwise.domain.core.arrays import Flags
from foldwise.domain.core.errors import InvalidInput, quoted
from foldwise.domain.core.schema import Finding
from foldwise.domain.core.table import Column
from foldwise.ingest.columns.inference import parse_text
from foldwise.ingest.columns.numbers import without_missing
from foldwise.ingest.columns.raw import RawColumn, filled_rows
from foldwise.ingest.columns.text import FORMULA_GUARD, NOT_TEXT, TextColumn, all_match, normalise
from foldwise.ingest.options import ReadOptions
from foldwise.ingest.raw_table import RawTable, no_rows

_UNNAMED = re.compile(r"|Unnamed: [\d.]+|__index_level_\d+__")
_PANDAS_INDEX = re.compile(r"Unnamed: 0(\.\d+)?|__index_level_\d+__")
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


def rows_with_cells(columns: Sequence[RawColumn]) -> Flags:
    filled = filled_rows(columns[0]).copy()
    for column in columns[1:]:
        if filled.all():
            break
        filled |= filled_rows(column)
    return filled


def drop_empty_rows(
    columns: list[RawColumn], kept: Flags, raw: RawTable
) -> tuple[list[RawColumn], list[Finding]]:
    """Empty rows at the end are dropped without a warning."""
    if not kept.any():
        raise no_rows()
    if kept.all():
        return columns, []
    findings = []
    if n_gaps := np.count_nonzero(~np.trim_zeros(kept, "b")):
        message = (
            f"Rows with no cells were left out: {n_gaps:,}, the first at {raw.locate(int(kept.argmin()))}."
        )
        findings.append(Finding(code="empty_rows", message=message))
    return [_select_rows(column, kept) for column in columns], findings


def _select_rows(column: RawColumn, kept: Flags) -> RawColumn:
    if isinstance(column, Column):
        return replace(column, values=column.values[kept])
    locate_in_file = column.locate

    def locate(row: int) -> str:
        return locate_in_file(int(np.flatnonzero(kept)[row]))

    if column.index is None:
        return replace(column, values=column.values.filter(kept), locate=locate)
    return replace(column, index=column.index[kept], locate=locate)


@np.errstate(over="ignore", invalid="ignore")
def refuse_total_row(columns: Sequence[RawColumn], n_rows: int, options: ReadOptions, advice: str) -> None:
    """Refuse a last row that the first column calls a total, if it is the sum of some column."""
    first = columns[0]
    if n_rows < 3 or not isinstance(first, TextColumn):
        return
    label = first.at(-1)
    if label is None or not _TOTAL.fullmatch(label) or first.count_rows(first.is_in([label])) > 1:
        return
    for column in columns[1:]:
        if isinstance(column, TextColumn):
            numbers = parse_text(column, options).numbers
            readings = [column.by_row(numbers.point), column.by_row(numbers.comma)]
        else:
            readings = [column.values] if column.type == "numeric" else []
        for values in (without_missing(reading, options.missing) for reading in readings):
            if values[-1] != 0 and np.isclose(np.nansum(values[:-1]), values[-1], atol=0):
                location = first.locate(n_rows - 1)
                raise InvalidInput(
                    f"The row {quoted(label)} at {location} is the sum of the others; {advice}."
                )
