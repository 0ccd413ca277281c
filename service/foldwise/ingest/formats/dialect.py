"""Infer how a delimited file is written: its separator, leading comments, quotes and row names."""

import csv
import io
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import pyarrow as pa
import pyarrow.compute as pc

from foldwise.domain.core.errors import InvalidInput
from foldwise.domain.core.schema import MAX_COUNT
from foldwise.ingest.columns.date_spellings import is_date_spelling
from foldwise.ingest.formats.header import NUMBER, SAMPLE_ROWS, FileRow, usual_length

# Of equally good separators the earlier wins: commas are common inside cells, and the others are not.
_SEPARATORS = "\t;|,"
_SAMPLE_BYTES = 2**22
_SAMPLE_LINES = 1000
_LINE = re.compile(rb"[^\r\n]*+(?:\r\n?|\n|\Z)")
_TOP_LINES = re.compile(rb"(?:%b){1,%d}" % (_LINE.pattern, _SAMPLE_LINES))
_COMMENT = re.compile(rb"#(?:[ #\r\n])")
_VALUE = re.compile(r"[-+.$]?\d.*|\?|#?N/A|NA|NaN|nan|NULL")
_QUOTED_CELL = re.compile(rb'(?<![^\t;|, \r\n])"(?:[^"]++|"")*+"')
_SURPLUS_SPACES = re.compile(rb'("(?:[^"]++|"")*+")|(?<![^ \r\n]) ++| ++(?![^\r\n])')

csv.field_size_limit(MAX_COUNT)


@dataclass(frozen=True)
class Lines:
    """A file in UTF-8, from its line number `first` to its end."""

    data: memoryview
    first: int

    @classmethod
    def of(cls, data: bytes) -> "Lines":
        """Leave out blank lines at the end, which in a file of one column would be rows."""
        tail = data[-_SAMPLE_LINES:]
        return cls(memoryview(data)[: len(data) - len(tail) + len(tail.rstrip(b"\r\n"))], 1)

    def from_line(self, line: int) -> "Lines":
        offset = sum(len(match[0]) for match in islice(_LINE.finditer(self.data), line - self.first))
        return Lines(self.data[offset:], line)

    def __iter__(self) -> Iterator[str]:
        return io.TextIOWrapper(io.BytesIO(self.data), "utf-8", errors="replace", newline="")

    def rows(self, separator: str, *, strict: bool = False) -> Iterator[FileRow]:
        reader = csv.reader(self, delimiter=separator, skipinitialspace=True, strict=strict)
        line = self.first
        try:
            for cells in reader:
                yield FileRow(line, cells)
                line = self.first + reader.line_num
        except csv.Error as error:
            raise InvalidInput(
                f"A quote in the row at line {line} is not closed at the end of its cell; "
                'a quote inside a quoted cell is written "".'
            ) from error

    def top(self) -> "Lines":
        """Return the first lines, and of a huge line only a part."""
        top = _TOP_LINES.match(self.data, 0, _SAMPLE_BYTES)
        return Lines(self.data[: top.end() if top else 0], self.first)

    def sample(self, separator: str) -> list[FileRow]:
        return list(islice(self.top().rows(separator), SAMPLE_ROWS))

    def with_single_spaces(self) -> "Lines":
        """Remove the spaces that only align columns, since Arrow would take each for a separator."""
        if not _matches(self.data, r"  |(?m:^ | \r?$)"):
            return self
        return Lines(memoryview(_SURPLUS_SPACES.sub(rb"\1", bytes(self.data))), self.first)


def count_lines(data: bytes) -> int:
    """Count the lines up to the last one that is not empty."""
    line_end = b"\n" if b"\n" in data else b"\r"
    return data.count(line_end, 0, len(Lines.of(data).data)) + 1


def below_comments(lines: Lines) -> Lines:
    """Skip the leading lines that start with "# " or "##"."""
    n_comments = next(n for n, line in enumerate(_LINE.finditer(lines.data)) if not _COMMENT.match(line[0]))
    return lines.from_line(lines.first + n_comments) if n_comments else lines


def is_commented_header(lines: Lines, separator: str, known_names: Collection[str]) -> bool:
    """Whether the comment that starts `lines` holds the names, as "# of rooms,price" and NumPy's do."""
    comment, *below = lines.sample(separator)
    if not below or any(cell.startswith("#") and cell.strip() in known_names for cell in comment.cells):
        return True
    first, *others = below
    if len(comment.cells) != len(first.cells):
        return False
    if _has_values(first) or not all(map(str.strip, first.cells[1:])):
        return True
    # Above nothing but words, either line could hold the names. Prose has a space after each comma.
    is_prose = separator == " " or not re.search(re.escape(separator) + r"\S", next(iter(lines.top())))
    return not is_prose and not any(map(_has_values, others))


def _has_values(row: FileRow) -> bool:
    """Whether the row has a cell that is no likely name: a number, a date or a missing word."""
    return any(_VALUE.fullmatch(cell.strip()) for cell in row.cells)


def find_separator(lines: Lines, known_names: Collection[str]) -> str:
    """Choose the separator that, outside quotes, gives the most rows the same number of cells."""
    top = bytes(lines.top().data)
    first_line = top.splitlines()[0] if top else b""
    if b"," in first_line and not any(mark.encode() in top for mark in _SEPARATORS if mark != ","):
        return ","
    unquoted = _QUOTED_CELL.sub(b"x", top) if b'"' in top else top

    def regularity(separator: str) -> float:
        rows = [row for row in Lines(memoryview(unquoted), 1).sample(separator) if row.filled]
        length = usual_length(rows)
        if length > 1:
            return sum(len(row.cells) == length for row in rows) / len(rows)
        # Most rows lack it. If the header has it they are ragged, which is then what the user is told.
        return 0.5 / SAMPLE_ROWS if rows and len(rows[0].cells) > 1 else 0

    scores = {mark: regularity(mark) for mark in _SEPARATORS if mark.encode() in unquoted}
    if any(scores.values()):
        return max(scores, key=scores.__getitem__)
    is_one_column = first_line.decode(errors="replace").strip() in known_names
    return " " if not is_one_column and _is_space_separated(lines.top()) else ","


def below_spaced_title(lines: Lines) -> Lines:
    """Between spaces a title's words look like cells, so only the empty line after it marks it as a title."""
    top = lines.sample(" ")[:3]
    has_title = len(top) == 3 and not top[1].filled and not any(map(NUMBER.fullmatch, top[2].cells))
    return lines.from_line(top[2].line) if has_title else lines


def _is_space_separated(top: Lines) -> bool:
    """Tell columns that spaces separate from one column of names, dates or sentences."""
    rows = [row for row in below_spaced_title(top).with_single_spaces().sample(" ") if row.filled]
    if len(rows) < 2:
        return False
    header, *body = rows
    length = usual_length(body)
    regular = [row.cells for row in body if len(row.cells) == length]
    if len(header.cells) < 2 or length - len(header.cells) not in (0, 1):
        return False
    if all(is_date_spelling(" ".join(cells)) for cells in regular):
        return False
    has_numbers = any(any(map(NUMBER.fullmatch, cells)) for cells in regular)
    if has_numbers and length > 2:
        return len(regular) > 0.8 * len(body)
    return len(regular) == len(body) and (has_numbers or length > 2)


def has_row_names(lines: Lines, header: FileRow, body: Sequence[FileRow], separator: str) -> bool:
    """Recognise R's `write.table`, whose header has no cell above the row names."""
    rows = [row.cells for row in body if row.filled]
    if {len(cells) for cells in rows} != {len(header.cells) + 1} or not any(cells[-1] for cells in rows):
        return False
    names = [cells[0] for cells in rows]
    # Between commas, one cell too many is more often a decimal comma, so more evidence is needed.
    are_quoted = all(bytes(lines.from_line(row.line).data[:1]) == b'"' for row in (header, body[0]))
    are_counted = min(len(names), len(header.cells)) > 1 and names == [str(n + 1) for n in range(len(names))]
    return len(set(names)) == len(names) and (are_quoted or are_counted or separator in "\t ")


def with_valid_quotes(lines: Lines, separator: str) -> Lines:
    """Refuse an unclosed quote, after which Arrow loses rows. Remove spaces round quotes, which it keeps."""
    mark = f"\\x{ord(separator):02x}"
    cell = rf'(?:"(?:[^"]|"")*"| *(?:[^" {mark}\r\n][^{mark}\r\n]*)?)'
    valid = rf"\A{cell}(?:[{mark}\r\n]{cell})*\z"
    if _matches(lines.data, valid):
        return lines
    padded = rf'(?<![^{mark}\r\n]) *+("(?:[^"]++|"")*+") *+(?![^{mark}\r\n])'
    lines = Lines(memoryview(re.sub(padded.encode(), rb"\1", bytes(lines.data))), lines.first)
    if not _matches(lines.data, valid):
        for _ in lines.rows(separator, strict=True):
            pass
    return lines


def _matches(data: memoryview, pattern: str) -> bool:
    """Search a whole file with Arrow's RE2, which is much faster than Python's `re` and needs no copy."""
    offsets = pa.array([0, len(data)]).buffers()[1]
    whole = pa.Array.from_buffers(pa.large_binary(), 1, [None, offsets, pa.py_buffer(data)])
    return bool(pc.match_substring_regex(whole, pattern).true_count)
