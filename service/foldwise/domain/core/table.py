"""A typed table in memory. It never changes, so what is derived from a column can be cached on it."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from functools import cached_property
from typing import Literal, TypeAlias

import numpy as np

from foldwise.domain.core.arrays import Flags, Floats, Rows
from foldwise.domain.core.errors import unknown
from foldwise.domain.core.schema import MAX_EXACT_INTEGER, Label

ColumnType: TypeAlias = Literal["numeric", "categorical", "date"]
EPOCH = datetime(1970, 1, 1)


@dataclass(frozen=True, eq=False)
class Column:
    name: str
    type: ColumnType
    values: Floats
    """Numbers, seconds since 1970 (UTC), or positions in `categories`. NaN marks a missing cell."""
    categories: tuple[Label, ...] = ()
    """The sorted categories, all of one kind: text (by code point), numbers or booleans."""
    order: tuple[Label, ...] = ()
    """The same categories from low to high, if the column is ordinal. It is empty otherwise."""

    @cached_property
    def missing(self) -> Flags:
        return np.isnan(self.values)

    @cached_property
    def n_missing(self) -> int:
        return int(np.count_nonzero(self.missing))

    def label(self, value: float) -> Label | None:
        """Decode one of `values` into the number, date or category that the user wrote."""
        if value != value:
            return None
        if self.type == "categorical":
            return self.categories[int(value)]
        return date_text(value) if self.type == "date" else plain_number(value)


@dataclass(frozen=True, eq=False)
class Table:
    columns: tuple[Column, ...]
    n_rows: int

    @cached_property
    def by_name(self) -> dict[str, Column]:
        return {column.name: column for column in self.columns}

    def column(self, name: str) -> Column:
        if name not in self.by_name:
            raise unknown("column", name, self.by_name)
        return self.by_name[name]


def columns_at(columns: Iterable[Column], rows: Rows) -> tuple[Column, ...]:
    """Copy the columns with only the cells of `rows`."""
    return tuple(replace(column, values=column.values[rows]) for column in columns)


def plain_number(value: float) -> int | float:
    value = float(value)
    return int(value) if value.is_integer() and abs(value) <= MAX_EXACT_INTEGER else value


def date_seconds(text: str) -> float | None:
    """Parse an ISO 8601 date, in UTC unless it names a zone. Any other text gives None."""
    try:
        moment = datetime.fromisoformat(text)
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    except ValueError:
        return None


def date_text(seconds: float) -> str:
    return (EPOCH + timedelta(seconds=float(seconds))).isoformat().removesuffix("T00:00:00")
