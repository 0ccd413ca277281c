"""Read an uploaded file into a typed table, with a report of how it was read."""

from collections.abc import Sequence
from dataclasses import dataclass

from foldwise.domain.core.errors import InvalidInput, quoted, unknown
from foldwise.domain.core.limits import Limits
from foldwise.domain.core.schema import Finding
from foldwise.domain.core.table import Table
from foldwise.ingest.columns.inference import InferredColumn, infer_types, type_findings
from foldwise.ingest.columns.raw import RawColumn, consume, each_column, filled_rows, raw_column
from foldwise.ingest.formats.detection import read_raw_table
from foldwise.ingest.header_check import check_header
from foldwise.ingest.layout import (
    column_names,
    drop_empty_rows,
    is_row_index,
    is_unnamed,
    refuse_repeated_names,
    refuse_total_row,
    rows_with_cells,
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


def read_upload(data: bytes, options: UploadOptions, limits: Limits) -> Upload:
    raw = read_raw_table(data, options, limits, ReadHints())
    columns, findings = _data_columns(raw, options)
    _check_requested_types([column.name for column in columns], options)
    n_rows = len(filled_rows(columns[0]))
    if (first := columns[0].name) not in options.categorical:
        refuse_total_row(columns, n_rows, options, f"remove it, or pass categorical={first} to keep it")
    inferred = infer_types(columns, n_rows, raw, options)
    table = Table(tuple(each.column for each in inferred), n_rows)
    findings += type_findings(inferred, options) + check_header(table, raw, options)

    has_commas = any(each.notation.decimal == "comma" for each in inferred)
    found = {
        "missing": sorted({word for each in inferred for word in each.missing_words}),
        "decimal": None if raw.declares_types else options.decimal or ("comma" if has_commas else "point"),
    }
    reading = raw.reading.model_copy(update=found)
    notation = _notation(inferred, reading, options)
    return Upload(table, reading, notation, [*raw.findings, *findings], raw.title)


def _data_columns(raw: RawTable, options: UploadOptions) -> tuple[list[RawColumn], list[Finding]]:
    """Leave out the row index, unnamed empty columns and empty rows. This empties `raw.columns`."""
    n_rows = len(raw.columns[0])
    named = zip(column_names(raw), consume(raw.columns), strict=True)
    every = each_column(lambda pair: raw_column(pair[0], pair[1], raw), named, n_rows)
    columns: list[RawColumn] = []
    findings = []
    for position, (written, column) in enumerate(zip(raw.names, every, strict=True)):
        if is_unnamed(written) and not filled_rows(column).any():
            continue
        if options.has_header and len(every) > 1 and is_row_index(written, position, column):
            message = "The unnamed column of row numbers was left out; give it a name to keep it."
            findings = [Finding(code="index_dropped", message=message)]
        else:
            columns.append(column)
    refuse_repeated_names([column.name for column in columns], raw)
    if not columns or not n_rows:
        raise no_rows()
    if raw.declares_types:
        return columns, findings
    columns, dropped = drop_empty_rows(columns, rows_with_cells(every), raw)
    return columns, findings + dropped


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
