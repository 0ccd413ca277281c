"""Read CSV and its relatives. Arrow parses the cells; the slower `csv` module samples and locates errors."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import islice

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv

from foldwise.domain.core.errors import InvalidInput
from foldwise.domain.core.limits import Limits
from foldwise.domain.core.schema import Finding
from foldwise.ingest.formats import dialect
from foldwise.ingest.formats.dialect import Lines
from foldwise.ingest.formats.header import FileRow, find_start, title_skipped, usual_length
from foldwise.ingest.options import Reading, ReadOptions, Separator
from foldwise.ingest.raw_table import RawTable, ReadHints, check_shape

_SEPARATORS: dict[Separator, str] = {"tab": "\t", "semicolon": ";", "pipe": "|", "comma": ",", "space": " "}
_BLOCK_BYTES = 2**22


def read_delimited(data: bytes, options: ReadOptions, limits: Limits, hints: ReadHints) -> RawTable:
    """`data` is UTF-8."""
    if b"\0" in data:
        line = len(data[: data.index(b"\0") + 1].splitlines())
        raise InvalidInput(
            f"The file has a NUL character at line {line}; if it is UTF-16, pass encoding=utf-16-le."
        )
    lines, separator = _table_lines(Lines.of(data), options, hints)
    sample = lines.sample(separator)
    start, findings = find_start(sample, options)
    if lines.first > 1 and not options.header_line:
        findings = [title_skipped(start.line)]
    names = start.cells if options.has_header else []
    rows = [row for row in sample if row.line > start.line or (row is start and not names)]
    if names and dialect.has_row_names(lines, start, rows, separator):
        names = ["", *names]
    width = max(usual_length(rows) or len(names), max(start.filled) + 1)
    if any(len(row.cells) == len(start.cells) for row in rows if row.filled):
        width = len(start.cells)
    n_lines = dialect.count_lines(data)
    check_shape(n_lines, width, limits)
    if not rows:
        hint = "" if b"\n" in data else "; curl -d drops line ends, so send a file with --data-binary"
        raise InvalidInput(f"The table has no rows below its header{hint}.")

    lines = lines.from_line(rows[0].line)
    has_quotes = b'"' in data
    lines = dialect.with_valid_quotes(lines, separator) if has_quotes else lines
    body = _DataRows(lines, separator, width, start, has_quotes)
    # Only between commas is 1.234 a fraction whatever the rest of the file holds.
    has_points = separator == "," and options.decimal != "comma"
    columns = body.parse(
        [at for at, name in enumerate(names[:width]) if has_points and name in hints.numeric]
    )
    if names:
        body.refuse_cells_in(columns[len(names) :])
    # One column of "12 EUR" or "iPhone 12" cannot be told from two columns.
    if separator == " " and width == 2 and not options.separator:
        message = "Spaces were taken for separators; if the file has one column, pass separator=comma."
        findings.append(Finding(code="separator_assumed", message=message))
    reading = Reading(
        format="tsv" if separator == "\t" else "csv",
        separator=separator,
        header_line=start.line if names else None,
    )
    # Where each line is a row, a row is located without the file's bytes, which can then be freed.
    is_row_a_line = n_lines - (lines.first - 1) == len(columns[0])
    locate = partial(_line_of_row, lines.first) if is_row_a_line else body.locate
    return RawTable([*names, *[""] * width][:width], columns, locate, reading, findings)


def _line_of_row(first_line: int, row: int) -> str:
    return f"line {first_line + row}"


def _table_lines(lines: Lines, options: ReadOptions, hints: ReadHints) -> tuple[Lines, str]:
    """Return the lines from `header_line` on, or else those below any comments, and their separator."""
    below = lines.from_line(options.header_line) if options.header_line else dialect.below_comments(lines)
    separator = (
        _SEPARATORS[options.separator] if options.separator else dialect.find_separator(below, hints.names)
    )
    if below.first > 1 and options.has_header and not options.header_line:
        from_comment = lines.from_line(below.first - 1)
        if separator == " ":
            # Between spaces, the "#" would be a cell of its own.
            from_comment = Lines(from_comment.data[1:], from_comment.first)
        if dialect.is_commented_header(from_comment, separator, hints.names):
            below = from_comment
    elif separator == " " and options.has_header and not options.header_line:
        below = dialect.below_spaced_title(below)
    return below.with_single_spaces() if separator == " " else below, separator


@dataclass(frozen=True)
class _DataRows:
    lines: Lines
    separator: str
    width: int
    start: FileRow
    has_quotes: bool

    def parse(self, numeric: Sequence[int]) -> list[pa.ChunkedArray]:
        """Return text, but the `numeric` columns as numbers if all are plain ones, which is faster."""
        if numeric:
            with suppress(pa.ArrowInvalid):
                columns = self._columns(numeric)
                if all(pc.all(pc.is_finite(columns[at])).as_py() for at in numeric):
                    return columns
        try:
            return self._columns(())
        except pa.ArrowInvalid as error:
            ragged = next((row for row in self._rows() if len(row.cells) not in (0, self.width)), None)
            if ragged is None:
                raise InvalidInput(f"A row is longer than {_BLOCK_BYTES // 2**20} MB.") from error
            raise self._ragged(ragged) from error

    def _columns(self, numeric: Sequence[int]) -> list[pa.ChunkedArray]:
        types = {str(at): pa.string() for at in range(self.width)} | {str(at): pa.float64() for at in numeric}
        table = arrow_csv.read_csv(
            pa.BufferReader(self.lines.data),
            arrow_csv.ReadOptions(column_names=[*types], block_size=max(_BLOCK_BYTES, self.width * 2**14)),
            arrow_csv.ParseOptions(
                delimiter=self.separator,
                newlines_in_values=self.has_quotes,
                ignore_empty_lines=self.width > 1,
                invalid_row_handler=lambda row: (
                    "error" if row.text.strip(f' \t"{self.separator}') else "skip"
                ),
            ),
            arrow_csv.ConvertOptions(column_types=types, null_values=[""], check_utf8=False),
        )
        return list(table.columns)

    def refuse_cells_in(self, surplus: Sequence[pa.ChunkedArray]) -> None:
        """Past the header's end there may be trailing separators, but no values."""
        for column in surplus:
            row = pc.index(pc.not_equal(pc.utf8_trim_whitespace(column), ""), True).as_py()
            if row >= 0:
                raise self._ragged(self._row(row))

    def locate(self, row: int) -> str:
        return f"line {self._row(row).line}"

    def _row(self, row: int) -> FileRow:
        return next(islice(self._rows(), row, None))

    def _rows(self) -> Iterator[FileRow]:
        """Yield the rows that Arrow keeps."""
        for row in self.lines.rows(self.separator):
            if len(row.cells) == self.width or self.width == 1 or row.filled:
                yield row

    def _ragged(self, row: FileRow) -> InvalidInput:
        return InvalidInput(
            f"The row at line {row.line} has {len(row.cells):,} cells where line {self.start.line} has "
            f"{len(self.start.cells):,}; correct the row, or pass separator= or header_line=."
        )
