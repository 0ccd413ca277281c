"""One sheet of an xlsx workbook, spelled out as text so that it is typed just as its CSV would be."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from datetime import date, timedelta
from functools import partial
from typing import IO

import pyarrow as pa
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from foldwise.domain.core.errors import InvalidInput, quoted, unknown
from foldwise.domain.core.limits import Limits
from foldwise.domain.core.schema import Finding
from foldwise.domain.core.table import plain_number
from foldwise.ingest.grid import TEXT, Grid, check_shape, check_unpacked, listed, no_rows
from foldwise.ingest.header import SAMPLE_ROWS, Record, find_start
from foldwise.ingest.options import Reading, ReadOptions

_FILLED_CELL = re.compile(rb"""[<:]c\s[^<>]*?\br=["']([A-Z]{1,7})(\d{1,10})["'][^<>/]*>""")
# Calamine holds the whole rectangle round a sheet's cells, however few are filled.
_BYTES_A_CELL = 32


def read_workbook(data: bytes, options: ReadOptions, limits: Limits) -> Grid:
    try:
        archive = zipfile.ZipFile(io.BytesIO(data))
        _check_size(archive, limits)
        # Calamine opens other kinds of workbook too, whose size is not checked here.
        archive.getinfo("xl/workbook.xml")
        sheet, findings = _choose_sheet(CalamineWorkbook.from_filelike(io.BytesIO(data)), options.sheet)
    except (
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        RuntimeError,
        ValueError,
        KeyError,
        CalamineError,
    ) as error:
        raise InvalidInput(
            "The file is a zip archive but not a whole xlsx workbook; unzip it or save it again."
        ) from error
    if sheet.start is None:
        raise no_rows()
    check_shape(sheet.height, sheet.width, limits)
    top = sheet.start[0] + 1
    rows = sheet.to_python()
    mark = "," if options.decimal == "comma" else "."

    skipped = max((options.header_line or top) - top, 0)
    sample = [
        Record(line, [_spelled(cell, mark) for cell in row])
        for line, row in enumerate(rows[skipped : skipped + SAMPLE_ROWS], top + skipped)
    ]
    start, skipped_title = find_start(sample, options)
    first = start.line + options.header
    columns = [
        pa.array([_spelled(cell, mark) for cell in cells], TEXT)
        for cells in zip(*rows[first - top :], strict=True)
    ]
    if not columns:
        raise no_rows()
    names = start.cells if options.header else [""] * len(columns)
    reading = Reading(format="xlsx", sheet=sheet.name, header_line=start.line if options.header else None)
    return Grid(names, columns, lambda row: f"line {first + row}", reading, findings + skipped_title)


def _check_size(archive: zipfile.ZipFile, limits: Limits) -> None:
    """Reading a part through proves its declared size: `zipfile` stops there and checks the CRC."""
    check_unpacked(sum(part.file_size for part in archive.infolist()), limits)
    for part in archive.infolist():
        with archive.open(part) as file:
            for n_cells in _extents(file):
                check_unpacked(n_cells * _BYTES_A_CELL, limits)


def _extents(xml: IO[bytes]) -> Iterator[int]:
    """The size of the rectangle from A1 that holds every cell so far."""
    height = width = 0
    overlap = b""
    while chunk := xml.read(2**22):
        if cells := _FILLED_CELL.findall(overlap + chunk):
            letters, digits = zip(*cells, strict=True)
            height = max(height, *map(int, set(digits)))
            width = max(width, *map(_column_number, set(letters)))
            yield height * width
        overlap = chunk[-256:]


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters)))


def _choose_sheet(workbook: CalamineWorkbook, name: str | None) -> tuple[CalamineSheet, list[Finding]]:
    load = partial(workbook.get_sheet_by_name, load_merged_cells=False)
    if name is not None:
        if name not in workbook.sheet_names:
            raise unknown("sheet", name, workbook.sheet_names)
        return load(name), []
    visible = [
        sheet.name
        for sheet in workbook.sheets_metadata
        if sheet.visible == SheetVisibleEnum.Visible and sheet.typ == SheetTypeEnum.WorkSheet
    ]
    chosen = None
    for sheet in map(load, visible):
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


def _spelled(cell: object, decimal_mark: str) -> str:
    if isinstance(cell, timedelta):
        cell = cell.total_seconds()
    if isinstance(cell, float):
        return str(plain_number(cell)).replace(".", decimal_mark)
    return cell.isoformat() if isinstance(cell, date) else str(cell)
