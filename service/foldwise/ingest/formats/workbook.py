"""Read one sheet of an xlsx workbook, so that it gives the dataset that its CSV would give."""

import io
import zipfile
import zlib
from collections.abc import Sequence
from datetime import date, timedelta
from typing import Any
from xml.etree.ElementTree import ParseError

import pyarrow as pa
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from foldwise.domain.core.errors import InvalidInput, quoted, unknown
from foldwise.domain.core.limits import Limits
from foldwise.domain.core.schema import Finding
from foldwise.domain.core.table import plain_number
from foldwise.ingest.formats.header import SAMPLE_ROWS, FileRow, find_start
from foldwise.ingest.formats.workbook_xml import WorkbookXml, check_size
from foldwise.ingest.options import Reading, ReadOptions
from foldwise.ingest.raw_table import TEXT, RawTable, ReadHints, check_shape, listed, no_rows

_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    ParseError,
    CalamineError,
    EOFError,
    LookupError,
    RuntimeError,
    StopIteration,
    ValueError,
)


def read_workbook(data: bytes, options: ReadOptions, limits: Limits, hints: ReadHints) -> RawTable:
    try:
        archive = zipfile.ZipFile(io.BytesIO(data))
        check_size(archive, limits)
        xml = WorkbookXml(archive)
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(data))
        sheet, findings = _choose_sheet(workbook, options.sheet)
        check_shape(sheet.height, sheet.width, limits)
        rows, merged = _read_cells(workbook, sheet, xml)
    except OverflowError as error:
        raise InvalidInput(
            "A cell is formatted as a date or a duration, but its number is too large for one; "
            "format it as a number."
        ) from error
    except _DAMAGE as error:
        raise InvalidInput(
            "The file is a zip archive but not a whole xlsx workbook; unzip it or save it again."
        ) from error
    top = (sheet.start or (0, 0))[0] + 1
    mark = "," if options.decimal == "comma" else "."
    skipped = max((options.header_line or top) - top, 0)
    sample = [
        FileRow(line, [_as_text(cell, mark) for cell in row])
        for line, row in enumerate(rows[skipped : skipped + SAMPLE_ROWS], top + skipped)
    ]
    start, title_findings = find_start(sample, options)
    first = start.line + options.has_header
    if not rows[first - top :]:
        raise no_rows()
    names = start.cells if options.has_header else [""] * sheet.width
    _fill_merged(rows, [area for area in merged if area[0].start >= first - top], start.filled)
    columns = [
        _column(cells, mark, is_text=name.strip() in hints.as_text)
        for name, cells in zip(names, zip(*rows[first - top :], strict=True), strict=True)
    ]
    reading = Reading(format="xlsx", sheet=sheet.name, header_line=start.line if options.has_header else None)
    return RawTable(names, columns, lambda row: f"line {first + row}", reading, findings + title_findings)


def _choose_sheet(workbook: CalamineWorkbook, name: str | None) -> tuple[CalamineSheet, list[Finding]]:
    if name is not None:
        if name not in workbook.sheet_names:
            raise unknown("sheet", name, workbook.sheet_names)
        return workbook.get_sheet_by_name(name, load_merged_cells=False), []
    visible = [
        sheet.name
        for sheet in workbook.sheets_metadata
        if sheet.visible == SheetVisibleEnum.Visible and sheet.typ == SheetTypeEnum.WorkSheet
    ]
    chosen = None
    for sheet in (workbook.get_sheet_by_name(each, load_merged_cells=False) for each in visible):
        # A sheet with one row or column is more likely a cover note than the table.
        if sheet.height > 1 and sheet.width > 1:
            chosen = sheet
            break
        if chosen is None and sheet.start is not None:
            chosen = sheet
    if chosen is None:
        raise no_rows()
    others = [other for other in visible if other != chosen.name]
    message = f"Sheet {quoted(chosen.name)} was read; pass sheet= for {listed(others)}."
    return chosen, [Finding(code="other_sheets", message=message)] if others else []


def _read_cells(
    workbook: CalamineWorkbook, sheet: CalamineSheet, xml: WorkbookXml
) -> tuple[list[list[Any]], list[tuple[range, range]]]:
    """Return the rows of cells, and the rows and columns among them of each merged area."""
    sheet_xml = xml.sheet(sheet.name)
    xml.refuse_uncomputed_formulas(sheet_xml)
    if sheet.start is None:
        raise no_rows()
    top, left = sheet.start
    rows: list[list[Any]] = sheet.to_python()
    for row, column, value in xml.corrected_cells(sheet_xml):
        rows[row - top][column - left] = value
    # Calamine parses the sheet a second time for its merged cells, so it is asked only if there are any.
    if b"mergeCell" not in sheet_xml:
        return rows, []
    corners = workbook.get_sheet_by_name(sheet.name, load_merged_cells=True).merged_cell_ranges
    merged = [
        (
            range(row - top, min(last_row - top + 1, sheet.height)),
            range(column - left, min(last_column - left + 1, sheet.width)),
        )
        for (row, column), (last_row, last_column) in corners
        if row >= top and column >= left
    ]
    if sum(len(down) * len(across) for down, across in merged) > sheet.height * sheet.width:
        raise InvalidInput("The sheet's merged cells overlap; save the workbook again.")
    return rows, merged


def _fill_merged(rows: list[list[Any]], merged: Sequence[tuple[range, range]], named: Sequence[int]) -> None:
    """A merged area stores its value in its first cell only, but shows it in every row and named column."""
    for down, across in merged:
        columns = [column for column in across if column == across.start or column in named]
        # Text across the whole table is a note or a heading, not a value of each column.
        if len(columns) == len(named) > 2:
            columns = columns[:1]
        for row in down:
            for column in columns:
                rows[row][column] = rows[down.start][across.start]


def _column(cells: Sequence[Any], decimal_mark: str, *, is_text: bool) -> pa.Array:
    """Number cells stay numbers if the column holds nothing else, so that no decimal mark can change them."""
    if not is_text and {type(cell) for cell in cells if cell != ""} == {float}:
        return pa.array([None if cell == "" else cell for cell in cells], pa.float64())
    return pa.array([cell if type(cell) is str else _as_text(cell, decimal_mark) for cell in cells], TEXT)


def _as_text(cell: object, decimal_mark: str) -> str:
    if isinstance(cell, timedelta):
        cell = cell.total_seconds()
    if isinstance(cell, float):
        return str(plain_number(cell)).replace(".", decimal_mark)
    return cell.isoformat() if isinstance(cell, date) else str(cell)
