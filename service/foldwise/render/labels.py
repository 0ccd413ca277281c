"""A column's cells as the values of a JSON answer."""

import numpy as np

from foldwise.domain.core.schema import Label
from foldwise.domain.core.table import Column


def labels_of(column: Column, rows: slice = slice(None)) -> list[Label | None]:
    values = column.values[rows]
    cells: list[Label | None] = values.tolist()
    # A number that is not whole needs no conversion.
    others = np.flatnonzero(~(values > np.floor(values)) | (column.type != "numeric"))
    for row, value in zip(others.tolist(), values[others].tolist(), strict=True):
        cells[row] = column.label(value)
    return cells
