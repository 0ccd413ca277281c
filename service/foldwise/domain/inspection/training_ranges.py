"""Warn of rows to predict that are unlike any that the model learned from."""

from collections.abc import Mapping, Sequence
from typing import TypeAlias

import numpy as np

from foldwise.domain.core.arrays import Rows
from foldwise.domain.core.errors import quoted
from foldwise.domain.core.schema import Finding
from foldwise.domain.core.table import Column, Table

# The least and the greatest training value, by the name of a numeric or date column.
Ranges: TypeAlias = Mapping[str, Sequence[float]]

# A value is far outside the training range if it passes an end by this share of the range's length.
_MARGIN = 0.5
_CELLS_AT_ONCE = 2**17
_MAX_COLUMN_WARNINGS = 10


def training_ranges(columns: Sequence[Column], train: Rows) -> Ranges:
    ranges = {}
    is_whole_table = bool(columns) and np.array_equal(train, np.arange(len(columns[0].values)))
    for column in columns:
        if column.type != "categorical":
            cells = column.values if is_whole_table else column.values.take(train)
            low = float(np.fmin.reduce(cells))
            if not np.isnan(low):
                ranges[column.name] = [low, float(np.fmax.reduce(cells))]
    return ranges


class RowChecker:
    """Build it once for a model. Most calls are small, so it checks all their columns at once."""

    def __init__(self, names: Sequence[str], ranges: Ranges) -> None:
        """`names` are the columns of each table that will be checked, in order."""
        self._ranges = ranges
        ends = np.array([ranges.get(name, (-np.inf, np.inf)) for name in names]).reshape(-1, 2)
        with np.errstate(over="ignore"):
            margins = _MARGIN * np.diff(ends)
            self._lows = ends[:, :1] - margins
            self._highs = ends[:, 1:] + margins

    def findings(self, table: Table) -> list[Finding]:
        if not table.columns or self._is_ordinary(table):
            return []
        findings: list[Finding] = []
        is_empty = np.ones(table.n_rows, np.bool_)
        for column, low, high in zip(table.columns, self._lows, self._highs, strict=True):
            is_empty &= column.missing
            outside = np.flatnonzero((column.values < low) | (column.values > high)).astype(np.int32)
            if len(outside) and len(findings) < _MAX_COLUMN_WARNINGS:
                findings.append(self._out_of_range(column, outside))
        if len(empty := np.flatnonzero(is_empty).astype(np.int32)):
            message = (
                f"The model has no value to go by in {_rows_named(empty)}: every column "
                "that it reads is missing, so the prediction is only a default."
            )
            findings.append(Finding(code="all_missing", message=message))
        return findings

    def _is_ordinary(self, table: Table) -> bool:
        """Say quickly that a small table has nothing to warn of."""
        if table.n_rows * len(table.columns) > _CELLS_AT_ONCE:
            return False
        cells = np.array([column.values for column in table.columns])
        if np.count_nonzero((cells >= self._lows) & (cells <= self._highs)) == cells.size:
            return True
        is_outside = (cells < self._lows) | (cells > self._highs)
        return not is_outside.any() and not np.isnan(cells).all(axis=0).any()

    def _out_of_range(self, column: Column, outside: Rows) -> Finding:
        low, high = (quoted(column.label(end)) for end in self._ranges[column.name])
        message = (
            f"Column {quoted(column.name)} is far outside its training range, {low} to {high}, in "
            f"{_rows_named(outside)}: {quoted(column.label(column.values[outside[0]]))}. "
            "The model has seen no such rows, so its score says nothing of them."
        )
        return Finding(code="out_of_range", message=message)


def _rows_named(rows: Rows) -> str:
    return f"row {rows[0]}" + (f" and {len(rows) - 1:,} more" if len(rows) > 1 else "")
