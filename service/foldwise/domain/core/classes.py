"""Encode a target column as classes."""

import numpy as np

from foldwise.domain.core.arrays import Codes, Rows
from foldwise.domain.core.errors import InvalidInput, quoted
from foldwise.domain.core.limits import Limits
from foldwise.domain.core.schema import MAX_EXACT_INTEGER, Label
from foldwise.domain.core.table import Column


def read_classes(column: Column, rows: Rows, limits: Limits) -> tuple[tuple[Label, ...], Codes]:
    """Give the sorted labels at `rows`, and each row's position among them. No cell may be missing."""
    cells, name = column.values[rows], quoted(column.name)
    values = np.unique(cells)
    limits.check("max_classes", len(values), f"The target {name} has {len(values):,} classes")
    if np.abs(values).max(initial=0) > MAX_EXACT_INTEGER:
        raise InvalidInput(f"The target {name} holds numbers past 2^53, which cannot name classes exactly.")
    classes = tuple(label for value in values if (label := column.label(value)) is not None)
    return classes, np.searchsorted(values, cells).astype(np.int32)
