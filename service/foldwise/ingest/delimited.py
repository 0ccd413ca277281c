"""CSV and its relatives. Arrow parses the cells; the slow `csv` module samples the top and places faults."""

import csv
import io
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import islice

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv

from foldwise.domain.core.errors import InvalidInput
from foldwise.domain.core.limits import Limits
from foldwise.domain.core.schema import MAX_COUNT
from foldwise.ingest.grid import TEXT, Grid, check_shape
from foldwise.ingest.header import SAMPLE_ROWS, Record, find_start, usual_length
from foldwise.ingest.options import Reading, ReadOptions, Separator

# Of equally good separators the earlier wins: commas are common inside cells, and the others are not.
_SEPARATORS: dict[Separator, str] = {"tab": "\t", "semicolon": ";", "pipe": "|", "comma": ","}
_SAMPLE_BYTES = 2**22
_SAMPLE_LINES = 1000
_BLOCK_BYTES = 2**22
_LINE = re.compile(rb"[^\r\n]*+(?:\r\n?|\n|\Z)")
_QUOTED_CELL = re.compile(rb'(?<![^\t;|,\r\n]) *+"(?:[^"]++|"")*+"')

csv.field_size_limit(MAX_COUNT)


def read_delimited(data: bytes, options: ReadOptions, limits: Limits, numeric: Collection[str]) -> Grid:
    """`data` is UTF-8."""
    if b"\0" in data:
        line = len(data[: data.index(b"\0") + 1].splitlines())
        raise InvalidInput(
            f"The file has a NUL character at line {line}; if it is UTF-16, pass encoding=utf-16-le."
        )
    lines = _Lines.of(data).from_line(options.header_line or 1)
    separator = _SEPARATORS[options.separator] if options.separator else _find_separator(lines)
    sample = lines.sample(separator)
    start, findings = find_start(sample, options)
    names = start.cells if options.header else []
    rows = [record for record in sample if record.line > start.line or (record is start and not names)]
    width = max(usual_length(rows) or len(names), max(start.filled) + 1)
    if any(len(record.cells) == len(start.cells) for record in rows if record.filled):
        width = len(start.cells)
    # A cell takes a byte at least, so a shorter file need not be counted.
    n_lines = max(data.count(b"\n"), data.count(b"\r")) if len(data) > limits.max_encoded_cells else 1
    check_shape(n_lines, width, limits)
    if not rows:
        hint = "" if b"\n" in data else "; curl -d drops line ends, so send a file with --data-binary"
        raise InvalidInput(f"The table has no rows below its header{hint}.")

    lines, has_quotes = lines.from_line(rows[0].line), b'"' in data
    lines = _with_sound_quotes(lines, separator) if has_quotes else lines
    body = _Body(lines, separator, width, start, has_quotes)
    # Only beside commas is 1.234 a fraction whatever the rest of the file holds.
    has_points = separator == "," and options.decimal != "comma"
    columns = body.parse([at for at, name in enumerate(names[:width]) if has_points and name in numeric])
    if names:
        body.refuse_cells_in(columns[len(names) :])
    reading = Reading(
        format="tsv" if separator == "\t" else "csv",
        separator=separator,
        header_line=start.line if names else None,
    )
    place = partial(body.place, n_rows=len(columns[0]))
    return Grid([*names, *[""] * width][:width], columns, place, reading, findings)


@dataclass(frozen=True)
class _Lines:
    """The rest of a file, in UTF-8."""

    data: memoryview
    first: int

    @classmethod
    def of(cls, data: bytes) -> "_Lines":
        """Less blank lines at the end, which in a file of one column would be rows."""
        tail = data[-_SAMPLE_LINES:]
        return cls(memoryview(data)[: len(data) - len(tail) + len(tail.rstrip(b"\r\n"))], 1)

    def from_line(self, line: int) -> "_Lines":
        offset = sum(len(match[0]) for match in islice(_LINE.finditer(self.data), line - self.first))
        return _Lines(self.data[offset:], line)

    def __iter__(self) -> Iterator[str]:
        return io.TextIOWrapper(io.BytesIO(self.data), "utf-8", errors="replace", newline="")

    def records(self, separator: str, *, strict: bool = False) -> Iterator[Record]:
        reader = csv.reader(self, delimiter=separator, skipinitialspace=True, strict=strict)
        line = self.first
        try:
            for cells in reader:
                yield Record(line, cells)
                line = self.first + reader.line_num
        except csv.Error as error:
            raise InvalidInput(
                f"A quote in the row at line {line} is not closed at the end of its cell; "
                'a quote inside a quoted cell is written "".'
            ) from error

    def top(self) -> "_Lines":
        """The first lines, and of a huge line only a part."""
        lines = islice(_LINE.finditer(self.data, 0, _SAMPLE_BYTES), _SAMPLE_LINES)
        return _Lines(self.data[: max(line.end() for line in lines)], self.first)

    def sample(self, separator: str) -> list[Record]:
        return list(islice(self.top().records(separator), SAMPLE_ROWS))


def _find_separator(lines: _Lines) -> str:
    """The one that, outside quotes, gives the most rows the same number of cells."""
    top = bytes(lines.top().data)
    if not any(mark.encode() in top for mark in _SEPARATORS.values() if mark != ","):
        return ","
    top = _QUOTED_CELL.sub(b"x", top) if b'"' in top else top

    def regularity(separator: str) -> float:
        records = [record for record in _Lines(memoryview(top), 1).sample(separator) if record.filled]
        length = usual_length(records)
        if length > 1:
            return sum(len(record.cells) == length for record in records) / len(records)
        # Most rows lack it. If the header has it they are ragged, which is then what the user is told.
        return 0.5 / SAMPLE_ROWS if records and len(records[0].cells) > 1 else 0

    scores = {mark: regularity(mark) for mark in _SEPARATORS.values() if mark.encode() in top}
    return max(scores, key=scores.__getitem__) if any(scores.values()) else ","


def _with_sound_quotes(lines: _Lines, separator: str) -> _Lines:
    """Arrow swallows the rows after an unclosed quote, and misses a quote that follows a space."""
    mark = f"\\x{ord(separator):02x}"
    cell = rf'(?:"(?:[^"]|"")*"| *(?:[^" {mark}\r\n][^{mark}\r\n]*)?)'
    sound = rf"\A{cell}(?:[{mark}\r\n]{cell})*\z"

    def is_sound(data: memoryview) -> bool:
        offsets = pa.array([0, len(data)]).buffers()[1]
        whole = pa.Array.from_buffers(pa.large_binary(), 1, [None, offsets, pa.py_buffer(data)])
        return bool(pc.match_substring_regex(whole, sound).true_count)

    if is_sound(lines.data):
        return lines
    padded = rf'(?<![^{mark}\r\n]) *+("(?:[^"]++|"")*+") *+(?![^{mark}\r\n])'
    lines = _Lines(memoryview(re.sub(padded.encode(), rb"\1", bytes(lines.data))), lines.first)
    if not is_sound(lines.data):
        for _ in lines.records(separator, strict=True):
            pass
    return lines


@dataclass(frozen=True)
class _Body:
    lines: _Lines
    separator: str
    width: int
    start: Record
    has_quotes: bool

    def parse(self, numeric: Sequence[int]) -> list[pa.ChunkedArray]:
        """Text, but the `numeric` columns as numbers if all are plain ones, which is faster and smaller."""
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
        types = {str(at): TEXT for at in range(self.width)} | {str(at): pa.float64() for at in numeric}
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

    def place(self, row: int, n_rows: int) -> str:
        """Where each line is a row, nothing need be parsed to find one."""
        return f"line {self.lines.first + row if self._n_lines == n_rows else self._row(row).line}"

    @cached_property
    def _n_lines(self) -> int:
        return sum(1 for _ in self.lines)

    def _row(self, row: int) -> Record:
        return next(islice(self._rows(), row, None))

    def _rows(self) -> Iterator[Record]:
        """The records that Arrow takes for rows."""
        for record in self.lines.records(self.separator):
            if len(record.cells) == self.width or self.width == 1 or record.filled:
                yield record

    def _ragged(self, record: Record) -> InvalidInput:
        return InvalidInput(
            f"The row at line {record.line} has {len(record.cells):,} cells where line {self.start.line} has "
            f"{len(self.start.cells):,}; mend the row, or pass separator= or header_line=."
        )
