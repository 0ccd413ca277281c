"""Find where the table starts among a file's first rows, below any title."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress, count

from foldwise.domain.core.errors import InvalidInput
from foldwise.domain.core.schema import Finding
from foldwise.ingest.grid import no_rows
from foldwise.ingest.options import ReadOptions

SAMPLE_ROWS = 60
NUMBER = re.compile(r"\s*[-+]?[\d.,]*\d\s*")


@dataclass(frozen=True)
class Record:
    line: int
    cells: Sequence[str]

    @cached_property
    def filled(self) -> list[int]:
        return list(compress(count(), map(str.strip, self.cells)))


def usual_length(records: Sequence[Record]) -> int:
    """The commonest number of cells; of equals, the first seen."""
    lengths = Counter(len(record.cells) for record in records if record.filled)
    return lengths.most_common(1)[0][0] if lengths else 0


def find_start(sample: Sequence[Record], options: ReadOptions) -> tuple[Record, list[Finding]]:
    """The header, or with `header=false` the first row. `sample` starts at any `header_line`."""
    records = [record for record in sample if record.filled]
    if options.header_line is not None:
        if not records or records[0].line != options.header_line:
            raise InvalidInput(f"header_line is {options.header_line}, but no cells start on that line.")
        return records[0], []
    if not records:
        raise no_rows()
    start = _below_title(sample, records) if options.header else records[0]
    # A row with a number in it is more likely data than names, unless a title and an empty line precede it.
    empty_lines = {record.line for record in sample if not record.filled}
    is_set_off = len(records[0].filled) == 1 and start.line - 1 in empty_lines
    if start is records[0] or (any(map(NUMBER.fullmatch, start.cells)) and not is_set_off):
        return records[0], []
    message = (
        f"The column names were taken from line {start.line}, and the text above was left out; "
        "pass header_line= if that is wrong."
    )
    return start, [Finding(code="title_skipped", message=message)]


def _below_title(sample: Sequence[Record], records: Sequence[Record]) -> Record:
    length = usual_length(records)
    full = [record for record in records if len(record.cells) == length]
    width = len({position for record in full for position in record.filled})
    gap = max(
        (record.line for record in sample if record.line < full[0].line and not record.filled), default=0
    )

    def is_header(record: Record) -> bool:
        if record.line < gap:
            return record is records[0] and len(record.filled) >= width
        # The second case is the header of one column beside pandas' unnamed index.
        return len(record.filled) > width / 2 or (width == 2 and record.filled == [1])

    return next(filter(is_header, records[:-1]), records[0])
