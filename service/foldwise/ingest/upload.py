"""Read an uploaded file into a typed table, with a report of how it was read."""

import io
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import BinaryIO

import numpy as np

from foldwise.domain.core.arrays import Flags
from foldwise.domain.core.errors import InvalidInput, quoted, unknown
from foldwise.domain.core.limits import Limits
from foldwise.domain.core.schema import Finding
from foldwise.domain.core.table import Table
from foldwise.ingest.columns.inference import InferredColumn, infer_types, type_findings
from foldwise.ingest.columns.raw import RawColumn, filled_rows, raw_column
from foldwise.ingest.formats.detection import read_raw_table
from foldwise.ingest.header_check import check_header
from foldwise.ingest.layout import (
    column_names,
    is_row_index,
    is_unnamed,
    may_hold_total,
    refuse_repeated_names,
    refuse_total_row,
    without_empty_rows,
)
from foldwise.ingest.notation import ColumnNotation, Notation
from foldwise.ingest.options import DecimalMark, Reading, UploadOptions
from foldwise.ingest.raw_table import RawTable, ReadHints, no_rows


@dataclass(frozen=True, eq=False)
class Upload:
    table: Table
    reading: Reading
    notation: Notation
    findings: Sequence[Finding]
    title: str | None
    """The name that the file gives itself."""


def read_upload(content: bytes | BinaryIO, options: UploadOptions, limits: Limits) -> Upload:
    """A file is closed as soon as it is parsed, which frees its bytes. Pass a large upload that way."""
    with io.BytesIO(content) if isinstance(content, bytes) else content as file:
        raw = read_raw_table(file.read(), options, limits, ReadHints())
    names = column_names(raw)

    def read(position: int) -> RawColumn:
        return raw_column(names[position], raw.columns[position], raw)

    positions, is_filled, findings = _data_columns(raw, read, options)
    refuse_repeated_names([names[position] for position in positions], raw)
    _check_requested_types([names[position] for position in positions], options)
    if (first := names[positions[0]]) not in options.categorical and may_hold_total(raw, positions[0]):
        advice = f"remove it, or pass categorical={first} to keep it"
        refuse_total_row(read(positions[0]), map(read, positions[1:]), options, advice)

    def read_once(position: int) -> RawColumn:
        column = raw_column(names[position], raw.pop_column(position), raw)
        # Unlike `|=`, this only ever writes true, so threads cannot undo each other's work.
        np.copyto(is_filled, True, where=filled_rows(column))
        return column

    inferred = infer_types(read_once, positions, raw, options)
    table = Table(tuple(each.column for each in inferred), raw.n_rows)
    if not raw.declares_types:
        table, dropped = without_empty_rows(table, is_filled, raw)
        findings += dropped
    findings += type_findings(inferred, options) + check_header(table, raw, options)

    has_commas = any(each.notation.decimal == "comma" for each in inferred)
    found = {
        "missing": sorted({word for each in inferred for word in each.missing_words}),
        "decimal": None if raw.declares_types else options.decimal or ("comma" if has_commas else "point"),
    }
    reading = raw.reading.model_copy(update=found)
    notation = _notation(inferred, reading, options)
    return Upload(table, reading, notation, [*raw.findings, *findings], raw.title)


def _data_columns(
    raw: RawTable, read: Callable[[int], RawColumn], options: UploadOptions
) -> tuple[list[int], Flags, list[Finding]]:
    """Leave out the row index and unnamed empty columns. Also return the rows that the index numbers."""
    positions = []
    is_numbered = np.zeros(raw.n_rows, np.bool_)
    findings = []
    for position, name in enumerate(raw.names):
        if is_unnamed(name):
            column = read(position)
            if not filled_rows(column).any():
                continue
            if options.has_header and len(raw.names) > 1 and is_row_index(name, position, column):
                is_numbered |= filled_rows(column)
                message = "The unnamed column of row numbers was left out; give it a name to keep it."
                findings = [Finding(code="index_dropped", message=message)]
                continue
        positions.append(position)
    if not positions or not raw.n_rows:
        raise no_rows()
    return positions, is_numbered, findings


def _check_requested_types(names: Sequence[str], options: UploadOptions) -> None:
    for name in (*options.categorical, *options.numeric):
        if name not in names:
            raise unknown("column", name, names)
        if name in options.categorical and name in options.numeric:
            raise InvalidInput(f"Column {quoted(name)} is named in both categorical and numeric.")


def _notation(inferred: Sequence[InferredColumn], reading: Reading, options: UploadOptions) -> Notation:
    marks = {each.notation.decimal for each in inferred} - {None}
    file_mark = options.decimal or (marks.pop() if len(marks) == 1 else None)
    return Notation(
        missing=[word for word in options.missing or () if word],
        default_missing=options.uses_default_missing,
        encoding=reading.encoding,
        separator=reading.separator,
        is_decimal_given=options.decimal is not None,
        columns={each.column.name: _column_notation(each, file_mark, options) for each in inferred},
    )


def _column_notation(
    inferred: InferredColumn, file_mark: DecimalMark | None, options: UploadOptions
) -> ColumnNotation:
    found: dict[str, object] = {"decimal": inferred.notation.decimal or file_mark}
    if inferred.column.type == "date":
        found["century_start"] = options.century_start
        found["date_order"] = options.date_order or inferred.notation.date_order
    return inferred.notation.model_copy(update=found)
