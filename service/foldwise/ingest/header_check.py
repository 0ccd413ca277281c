"""Check that the row which was taken for the column names is not the first row of data."""

import re
from collections.abc import Sequence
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
    is_confirmed = options.header or options.header_line
    if not is_confirmed:
        _refuse_data_as_names([column for column in table.columns if column.name not in unnamed], line)
    numeric = [column.name for column in table.columns if column.type == "numeric"]
    if numeric and not options.header and all(map(_NUMBER.fullmatch, numeric)):
        message = f"Line {line} was taken for the column names; if it is data, pass header=false."
        return [Finding(code="numeric_header", message=message)]
    if unnamed:
        message = (
            f"Line {line} has no name for {listed(unnamed)}; if it is not the header, pass header_line=."
        )
        return [Finding(code="unnamed_columns", message=message)]
    return []


def _refuse_data_as_names(columns: Sequence[Column], line: int) -> None:
    like_data = []
    for column in columns:
        resemblance = _name_resembles(column)
        if resemblance == "name":
            return
        if resemblance == "data":
            like_data.append(column)
    if _are_numbered([column for column in like_data if column.type == "numeric"]):
        like_data = [column for column in like_data if column.type != "numeric"]
    # One name among its own categories is common, as with "smoker" above smoker and non-smoker.
    if any(column.type != "categorical" for column in like_data) or len(like_data) > len(columns) / 2:
        raise InvalidInput(
            f"Line {line} looks like data, since {quoted(like_data[0].name)} is like the cells below it; "
            "pass header=false if the file has no column names, or header=true if these are the names."
        )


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
    are_years = all(re.fullmatch(r"(1[89]|20)\d\d", name) for name in names) and not holds_years
    are_positions = names == ["0", "1"]
    are_evenly_spaced = len(names) >= 3 and steps[0] != 0 and np.allclose(steps, steps[0])
    are_sorted = len(names) >= 6 and ((steps > 0).all() or (steps < 0).all())
    return bool(are_years or are_positions or are_evenly_spaced or are_sorted)
