"""An uploaded file as a typed table, with an account of how it was read."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from foldwise.domain.core.errors import InvalidInput, quoted, unknown
from foldwise.domain.core.limits import Limits
from foldwise.domain.core.schema import Finding
from foldwise.domain.core.table import Column, Table
from foldwise.ingest.columns import file_findings, type_columns
from foldwise.ingest.doubts import refuse_total_row
from foldwise.ingest.formats import read_grid
from foldwise.ingest.grid import Grid, listed, no_rows
from foldwise.ingest.header import NUMBER
from foldwise.ingest.layout import (
    Cells,
    cells_at,
    column_names,
    each_column,
    filled_rows,
    is_unnamed,
    less_empty_rows,
    refuse_repeats,
    rows_with_cells,
)
from foldwise.ingest.options import Reading, UploadOptions
from foldwise.ingest.words import Words, all_match

_PANDAS_INDEX = re.compile(r"Unnamed: 0(\.\d+)?|__index_level_\d+__")


@dataclass(frozen=True, eq=False)
class Upload:
    table: Table
    reading: Reading
    findings: Sequence[Finding]
    title: str | None
    """The name that the file gives itself."""


def read_upload(data: bytes, options: UploadOptions, limits: Limits) -> Upload:
    grid = read_grid(data, options, limits)
    columns, findings = _table_in(grid, options)
    _check_choices([cells.name for cells in columns], options)
    n_rows = len(filled_rows(columns[0]))
    typed = type_columns(columns, n_rows, grid, options)
    table = Table(tuple(each.column for each in typed), n_rows)
    if isinstance(columns[0], Words) and columns[0].name not in options.categorical:
        refuse_total_row(columns[0], table)

    findings += file_findings(typed) + _header_findings(table, grid)
    marks = {each.decimal for each in typed}
    how = {
        "missing": sorted({word for each in typed for word in each.missing}),
        "decimal": None if grid.declares_types else "comma" if "comma" in marks else "point",
    }
    return Upload(table, grid.reading.model_copy(update=how), [*grid.findings, *findings], grid.title)


def _table_in(grid: Grid, options: UploadOptions) -> tuple[list[Cells], list[Finding]]:
    names = column_names(grid)
    every = each_column(lambda at: cells_at(grid, at, names[at]), range(len(names)), len(grid.columns[0]))
    columns: list[Cells] = []
    findings = []
    for position, (written, cells) in enumerate(zip(grid.names, every, strict=True)):
        if is_unnamed(written) and not filled_rows(cells).any():
            continue
        if options.header and len(every) > 1 and _is_index(written, position, cells):
            message = "The unnamed column of row numbers was left out; give it a name to keep it."
            findings = [Finding(code="index_dropped", message=message)]
        else:
            columns.append(cells)
    refuse_repeats([cells.name for cells in columns], grid)
    if not columns or not len(grid.columns[0]):
        raise no_rows()
    if grid.declares_types:
        return columns, findings
    columns, dropped = less_empty_rows(columns, rows_with_cells(every), grid)
    return columns, findings + dropped


def _is_index(name: str, position: int, cells: Cells) -> bool:
    """The numbers may repeat, as they do once pandas has joined two tables."""
    if not (_PANDAS_INDEX.fullmatch(name) or (position == 0 and is_unnamed(name))):
        return False
    return cells.type == "numeric" if isinstance(cells, Column) else all_match(cells.text, r"^(0|[1-9]\d*)$")


def _check_choices(names: Sequence[str], options: UploadOptions) -> None:
    for name in (*options.categorical, *options.numeric):
        if name not in names:
            raise unknown("column", name, names)
        if name in options.categorical and name in options.numeric:
            raise InvalidInput(f"Column {quoted(name)} is named in both categorical and numeric.")


def _header_findings(table: Table, grid: Grid) -> list[Finding]:
    line = grid.reading.header_line
    if line is None:
        return []
    numeric = [column.name for column in table.columns if column.type == "numeric"]
    if numeric and all(map(NUMBER.fullmatch, numeric)):
        message = f"Line {line} looks like data but was taken for the names; see header=false."
        return [Finding(code="numeric_header", message=message)]
    given = (
        name for name, written in zip(column_names(grid), grid.names, strict=True) if not written.strip()
    )
    if unnamed := [name for name in given if name in table.by_name]:
        message = (
            f"Line {line} has no name for {listed(unnamed)}; if it is not the header, pass header_line=."
        )
        return [Finding(code="unnamed_columns", message=message)]
    return []
