"""Read a column as the group or the time of each row."""

import re
from collections.abc import Sequence

import numpy as np

from foldwise.domain.core.arrays import Codes, Floats, Rows
from foldwise.domain.core.errors import InvalidInput, listed, quoted
from foldwise.domain.core.table import Column, date_seconds

_NUMBER = re.compile(r"[0-9]{1,18}")


def codes_of(values: Floats) -> Codes:
    """Replace each value by its position among the sorted distinct values."""
    return np.unique(values, return_inverse=True)[1].astype(np.int32)


def group_codes(column: Column, rows: Rows) -> Codes:
    """Number the groups of `rows` from 0. A row with a missing value is a group of its own."""
    if not column.n_missing:
        return codes_of(column.values[rows])
    missing = column.missing[rows]
    groups = np.empty(len(rows), np.int32)
    groups[~missing] = codes_of(column.values[rows[~missing]])
    groups[missing] = groups[~missing].max(initial=-1) + 1 + codes_of(rows[missing].astype(np.float64))
    return groups


def row_times(column: Column) -> Floats:
    """Return numbers that sort the whole table in time. A missing time is taken from the row above."""
    known = np.flatnonzero(~column.missing)
    if not len(known):
        return np.zeros(len(column.values))
    times: Floats = column.values[known]
    if column.type == "categorical":
        times = _category_times(column)[times.astype(np.intp)]
    if not column.n_missing:
        return times
    last_known: Rows = np.maximum(np.cumsum(~column.missing, dtype=np.int32) - 1, 0)
    return times[last_known]


def _category_times(column: Column) -> Floats:
    """Place each category in time, and refuse text whose order is in doubt."""
    labels = column.categories
    if column.order:
        position = {label: at for at, label in enumerate(column.order)}
        return np.array([position[label] for label in labels], np.float64)
    texts = [label for label in labels if isinstance(label, str)]
    if len(texts) < 2:
        return np.arange(len(labels), dtype=np.float64)
    if None not in (seconds := [date_seconds(text) for text in texts]):
        return np.array(seconds)
    if (numbers := _comparable_numbers(texts)) is not None:
        rank = {key: at for at, key in enumerate(sorted(numbers))}
        return np.array([rank[key] for key in numbers], np.float64)
    raise InvalidInput(
        f"order_by names {quoted(column.name)}, whose text has no sure order "
        f"({listed(map(quoted, texts), most=3)}): upload it again as dates or numbers, such as 2018-01."
    )


def _comparable_numbers(texts: Sequence[str]) -> list[tuple[int, ...]] | None:
    """Return the numbers in labels such as "week 9" or "2018-Q1", which differ in nothing else."""
    if len({_NUMBER.sub("0", text) for text in texts}) > 1:
        return None
    digits = [_NUMBER.findall(text) for text in texts]
    # Of several numbers the first must be a year, or it might be the least significant, as in "Q1 2018".
    if not all(len(found) == 1 or len(found[0]) == 4 for found in digits):
        return None
    return [tuple(map(int, found)) for found in digits]
