"""Columns that are computed from a user's column: the rank of a category, or a part of a date."""

from typing import Literal, TypeAlias

import numpy as np

from foldwise.domain.core.arrays import Floats
from foldwise.domain.core.schema import Label, Schema, Text
from foldwise.domain.core.table import Column

DatePart: TypeAlias = Literal["weekday", "month", "hour"]

_WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_WEEKDAY_OF_EPOCH = _WEEKDAYS.index("Thursday")
_SECONDS_PER_HOUR = 3_600
_SECONDS_PER_DAY = 86_400
_CATEGORIES: dict[str, tuple[Label, ...]] = {
    "weekday": tuple(sorted(_WEEKDAYS)),
    "month": tuple(range(1, 13)),
    "hour": tuple(range(24)),
}


class DerivedColumn(Schema):
    """How to compute one column. It is stored with a model, so its field names must not change."""

    name: Text
    """A rank replaces its source and keeps the name."""
    source: Text
    kind: Literal["rank", DatePart]
    order: tuple[Label, ...] = ()
    """For a rank: the categories from low to high, which count from 0. Any other counts as missing."""
    is_categorical: bool = False
    """For a part of a date. A weekday is always a category, and a month or an hour may be a number."""

    def derive(self, source: Column) -> Column:
        known = ~source.missing
        values = np.full(len(known), np.nan)
        if self.kind == "rank":
            ranks = {label: rank for rank, label in enumerate(self.order)}
            rank_of_code = np.array([ranks.get(label, np.nan) for label in source.categories], np.float64)
            values[known] = rank_of_code[source.values[known].astype(np.intp)]
            return Column(self.name, "numeric", values)
        values[known] = _date_part(self.kind, source.values[known])
        if not self.is_categorical:
            return Column(self.name, "numeric", values)
        return Column(self.name, "categorical", values - (self.kind == "month"), _CATEGORIES[self.kind])


def _date_part(part: DatePart, seconds: Floats) -> Floats:
    """Give the hour from 0, the month from 1, or the code of the weekday's name. All are in UTC."""
    if part == "hour":
        return seconds % _SECONDS_PER_DAY // _SECONDS_PER_HOUR
    days = (seconds // _SECONDS_PER_DAY).astype(np.int64)
    if part == "month":
        months = days.astype("datetime64[D]").astype("datetime64[M]").astype(np.int64)
        return (months % 12 + 1).astype(np.float64)
    codes = np.array([_CATEGORIES["weekday"].index(name) for name in _WEEKDAYS], np.float64)
    return codes[(days + _WEEKDAY_OF_EPOCH) % 7]
