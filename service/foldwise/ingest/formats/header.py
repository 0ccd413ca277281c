"""Find where the table starts among a file's first rows, below any title."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress, count

from foldwise.domain.core.errors import InvalidInput
from foldwise.domain.core.schema import Finding
from foldwise.ingest.options import ReadOptions
from foldwise.ingest.raw_table import no_rows

SAMPLE_ROWS = 60
NUMBER = re.compile(r"\s*[-+]?[\d.,]*\d\s*")


@dataclass(frozen=True)
class FileRow:
    line: int
    cells: Sequence[str]

    @cached_property
    def filled(self) -> list[int]:
        """The positions of the cells that are not blank."""
        return list(compress(count(), map(str.strip, self.cells)))


def usual_length(rows: Sequence[FileRow]) -> int:
    """Return the commonest number of cells. The first one seen wins a tie."""
    lengths = Counter(len(row.cells) for row in rows if row.filled)
    return lengths.most_common(1)[0][0] if lengths else 0


def find_start(sample: Sequence[FileRow], options: ReadOptions) -> tuple[FileRow, list[Finding]]:
    """Return the header, or the first row if there is none. `sample` starts at `header_line`, if given."""
    rows = [row for row in sample if row.filled]
    if options.header_line is not None:
        if not rows or rows[0].line != options.header_line:
            raise InvalidInput(f"header_line is {options.header_line}, but no cells start on that line.")
        return rows[0], []
    if not rows:
        raise no_rows()
    start = _below_title(sample, rows) if options.has_header else rows[0]
    # A row with a number in it is more likely data than names, unless a title and an empty line precede it.
    empty_lines = {row.line for row in sample if not row.filled}
    follows_title = len(rows[0].filled) == 1 and start.line - 1 in empty_lines
    if start is rows[0] or (any(map(NUMBER.fullmatch, start.cells)) and not follows_title):
        return rows[0], []
    return start, [title_skipped(start.line)]


def title_skipped(line: int) -> Finding:
    message = (
        f"The table was read from line {line}, and the text above was left out; "
        "pass header_line= if that is wrong."
    )
    return Finding(code="title_skipped", message=message)


def _below_title(sample: Sequence[FileRow], rows: Sequence[FileRow]) -> FileRow:
    """The header is the first row that fills more than half of the table's columns."""
    length = usual_length(rows)
    full = [row for row in rows if len(row.cells) == length]
    width = len({position for row in full for position in row.filled})
    last_empty_line = max(
        (row.line for row in sample if row.line < full[0].line and not row.filled), default=0
    )

    def is_header(row: FileRow) -> bool:
        if row.line < last_empty_line:
            return row is rows[0] and len(row.filled) >= width
        # The second case is the header of one column beside pandas' unnamed index.
        return len(row.filled) > width / 2 or (width == 2 and row.filled == [1])

    return next(filter(is_header, rows[:-1]), rows[0])
