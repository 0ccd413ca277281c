"""Check that the row which was taken for the column names is not the first row of data."""

import re
from collections.abc import Sequence
from string import ascii_lowercase
from typing import Literal

import numpy as np

from foldwise.domain.core.errors import InvalidInput, quoted
from foldwise.domain.core.schema import Finding
from foldwise.domain.core.table import Column, Table
from foldwise.ingest.columns.text import MISSING_WORDS, NA_WORDS
from foldwise.ingest.layout import column_names
from foldwise.ingest.options import ReadOptions
from foldwise.ingest.raw_table import RawTable, listed

_NUMBER = re.compile(r"[-+]?[$€£]?[\d.,]*\d([eE][-+]?\d+)?")
_DATE = re.compile(r"\d+[-/.]\w+[-/.]\d+.*")
# With this many rows for each category, a first row of data would almost surely repeat one of them.
_ROWS_A_CATEGORY = 20


def check_header(table: Table, raw: RawTable, options: ReadOptions) -> list[Finding]:
    line = raw.reading.header_line
    if line is None:
        return []
    names = zip(column_names(raw), raw.names, strict=True)
    unnamed = [name for name, written in names if not written.strip() and name in table.by_name]
    named = [column for column in table.columns if column.name not in unnamed]
    like_data = [] if options.header or options.header_line else _named_like_data(named)
    if like_data and _is_data_row(named, like_data):
        raise InvalidInput(
            f"Line {line} looks like data, since {quoted(like_data[0].name)} is like the cells below it; "
            "pass header=false if the file has no column names, or header=true if these are the names."
        )
    numeric = [column.name for column in table.columns if column.type == "numeric"]
    has_numeric_names = numeric and not options.header and all(map(_NUMBER.fullmatch, numeric))
    if has_numeric_names or len(like_data) == len(table.columns):
        message = f"Line {line} was taken for the column names; if it is data, pass header=false."
        return [Finding(code="numeric_header", message=message)]
    if unnamed:
        message = (
            f"Line {line} has no name for {listed(unnamed)}; if it is not the header, pass header_line=."
        )
        return [Finding(code="unnamed_columns", message=message)]
    return []


def _named_like_data(columns: Sequence[Column]) -> list[Column]:
    """Return the columns whose name could be one of their cells, or none if any name clearly could not."""
    like_data = []
    for column in columns:
        resemblance = _name_resembles(column)
        if resemblance == "name":
            return []
        if resemblance == "data":
            like_data.append(column)
    return like_data


def _is_data_row(columns: Sequence[Column], like_data: Sequence[Column]) -> bool:
    positions = _position_names([column.name for column in columns])
    if all(column.name in positions for column in like_data):
        return False
    if _are_numbered([column for column in like_data if column.type == "numeric"]):
        like_data = [column for column in like_data if column.type != "numeric"]
    if any(column.type != "categorical" for column in like_data):
        return True
    # One name among its own categories is common, as with "smoker" above smoker and non-smoker.
    return len(like_data) > max(1, len(columns) / 2)


def _position_names(names: Sequence[str]) -> Sequence[str]:
    """Return the names that count the columns: 0, 1, 2 as pandas does, or A, B, C as a spreadsheet does."""
    if [name.lower() for name in names] == list(ascii_lowercase[: len(names)]):
        return names
    numbers = [name for name in names if name.isdecimal()]
    counts_from_zero = numbers == [str(position) for position in range(len(numbers))]
    # A lone 0 beside other cells is more likely the first row's number.
    return numbers if counts_from_zero and len(numbers) >= min(2, len(names)) else []


def _name_resembles(column: Column) -> Literal["name", "data"] | None:
    name = column.name
    if name in MISSING_WORDS or name in NA_WORDS or column.missing.all():
        return None
    if column.type != "categorical":
        return "data" if (_NUMBER if column.type == "numeric" else _DATE).fullmatch(name) else "name"
    if isinstance(column.categories[0], bool):
        return "data" if name.lower() in ("true", "false") else "name"
    labels = column.categories if isinstance(column.categories[0], str) else map(str, column.categories)
    if name in labels:
        # A survey's tick-box column holds either its own name or nothing.
        return None if len(column.categories) == 1 and column.n_missing else "data"
    return "name" if len(column.values) >= _ROWS_A_CATEGORY * len(column.categories) else None


def _are_numbered(columns: Sequence[Column]) -> bool:
    """Whether the names are numbers that label columns, as years or the wavelengths of a spectrum do."""
    names = [column.name for column in columns]
    try:
        numbers = np.array([name.replace(",", ".") for name in names], np.float64)
    except ValueError:
        return False
    steps = np.diff(numbers)
    holds_years = any(
        np.nanmin(column.values) >= 1800 and np.nanmax(column.values) < 2100 for column in columns
    )
    are_years = all(re.fullmatch(r"(1[89]|20)\d\d(\.0)?", name) for name in names) and not holds_years
    are_evenly_spaced = len(names) >= 3 and steps[0] != 0 and np.allclose(steps, steps[0])
    are_sorted = len(names) >= 6 and ((steps > 0).all() or (steps < 0).all())
    return bool(are_years or are_evenly_spaced or are_sorted)
