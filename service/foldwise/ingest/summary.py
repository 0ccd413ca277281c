"""Summary statistics of a column."""

import math
from typing import Any

import numpy as np

from foldwise.domain.core.arrays import Floats
from foldwise.domain.core.schema import Schema
from foldwise.domain.core.table import Column, ColumnType

_TOP = 10


class CategoryCount(Schema):
    value: bool | int | float | str
    count: int


class ColumnSummary(Schema):
    """A column's summary statistics. A field that does not apply to its type is null."""

    name: str
    type: ColumnType
    n_missing: int
    n_distinct: int
    """The number of distinct values. Missing cells do not count as one."""
    min: int | float | str | None = None
    median: int | float | str | None = None
    max: int | float | str | None = None
    mean: float | None = None
    std: float | None = None
    """The sample standard deviation, which divides by n - 1."""
    top: list[CategoryCount] | None = None
    """The ten commonest categories."""
    order: list[bool | int | float | str] | None = None
    """The categories from low to high, if the file declares an order, as Parquet can."""


def summarise(column: Column) -> ColumnSummary:
    known = column.values[~column.missing] if column.n_missing else column.values
    figures = (
        _of_categories(column, known) if column.type == "categorical" else _of_numbers(column, np.sort(known))
    )
    return ColumnSummary(name=column.name, type=column.type, n_missing=column.n_missing, **figures)


def _of_categories(column: Column, codes: Floats) -> dict[str, Any]:
    counts = np.bincount(codes.astype(np.intp))
    commonest = np.argsort(-counts, kind="stable")[:_TOP]
    top = [CategoryCount(value=column.categories[code], count=counts[code]) for code in commonest]
    return {"n_distinct": len(column.categories), "top": top, "order": list(column.order) or None}


def _of_numbers(column: Column, ordered: Floats) -> dict[str, Any]:
    n = len(ordered)
    if not n:
        return {"n_distinct": 0}
    figures: dict[str, Any] = {
        "n_distinct": 1 + np.count_nonzero(ordered[1:] != ordered[:-1]),
        "min": column.label(ordered[0]),
        "median": column.label(ordered[(n - 1) // 2] / 2 + ordered[n // 2] / 2),
        "max": column.label(ordered[-1]),
    }
    if column.type == "numeric":
        # Dividing by a power of two is exact, and keeps the squares of huge and tiny numbers in range.
        scale = 2.0 ** (math.frexp(max(-ordered[0], ordered[-1]))[1] - 1)
        scaled = ordered / scale
        mean = float(scaled.sum()) / n
        scaled -= mean
        std = math.sqrt(np.square(scaled, out=scaled).sum() / (n - 1)) * scale if n > 1 else math.nan
        figures |= {"mean": mean * scale, "std": std if math.isfinite(std) else None}
    return figures
