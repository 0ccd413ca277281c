"""The check of sample weights, for training and for scoring alike."""

import numpy as np

from foldwise.domain.core.arrays import Floats, Rows
from foldwise.domain.core.errors import InvalidInput, quoted, refuse_rows
from foldwise.domain.core.table import Column

# Sums of weighted squares stay finite for numbers up to this, and above zero down to its inverse.
LARGEST_TO_FIT = 1e90


def checked_weights(
    column: Column, rows: Rows, subject: str | None = None, largest: float = LARGEST_TO_FIT
) -> Floats:
    """Return the whole column, if its cells at `rows` can be weights. Messages call it `subject`."""
    subject = subject or f"The weight column {quoted(column.name)}"
    if column.type != "numeric":
        raise InvalidInput(f"{subject} is {column.type}; weights are numbers.")
    weights = column.values[rows]
    refuse_rows(rows[np.isnan(weights)], f"{subject} is missing")
    refuse_rows(rows[weights < 0], f"{subject} is negative")
    if not weights.any():
        raise InvalidInput(f"{subject} is zero in every row.")
    check_magnitude(weights, subject, largest)
    return column.values


def check_magnitude(values: Floats, subject: str, largest: float = LARGEST_TO_FIT) -> None:
    """Refuse numbers whose squares would overflow, or would all round to zero."""
    magnitude = np.abs(values).max()
    if magnitude > largest:
        raise InvalidInput(f"{subject} holds a number past {largest:g}; use a larger unit.")
    if 0 < magnitude < 1 / largest:
        raise InvalidInput(f"{subject} holds only numbers below {1 / largest:g}; use a smaller unit.")
