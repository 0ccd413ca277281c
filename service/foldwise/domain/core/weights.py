"""The check of sample weights, and the unit in which learners read them."""

import numpy as np

from foldwise.domain.core.arrays import Floats, Rows
from foldwise.domain.core.errors import InvalidInput, quoted, refuse_rows
from foldwise.domain.core.table import Column

# Sums of weighted squares stay finite for numbers up to this, and above zero down to its inverse.
LARGEST_TO_FIT = 1e90
# A column of counts has some small ones. Whole numbers that all reach this are taken for survey weights.
_MIN_SURVEY_WEIGHT = 100
# No count is larger than this. LightGBM holds weights times gradients as float32, which could overflow.
_MAX_COUNT = 1e12
# Weights that are not counts are on the scale of rows if their mean is from 1 to this.
_MAX_ORDINARY_MEAN = 10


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


def in_rows(weights: Floats, column: Floats) -> Floats:
    """Return a training part's weights as numbers of rows, which is how penalties and C4.5 read them.

    Counts, and weights of ordinary size, stand as they are. All others are scaled to a mean of 1: tiny ones
    would let no model learn, and huge ones would switch penalties and pruning off. `column` holds the
    weights of all the task's rows, so that every fold reads them in the same way.
    """
    positive = column[column > 0]
    lightest, heaviest = positive.min(), positive.max()
    are_counts = (
        lightest < _MIN_SURVEY_WEIGHT and heaviest <= _MAX_COUNT and (positive == np.floor(positive)).all()
    )
    if lightest < heaviest and (are_counts or 1 <= positive.mean() <= _MAX_ORDINARY_MEAN):
        return weights
    return with_mean_of_one(weights)


def with_mean_of_one(weights: Floats) -> Floats:
    """Scale the weights so that those above 0 have a mean of 1."""
    if not weights.any():
        return weights
    # Dividing by the largest first makes equal weights exactly 1.
    relative: Floats = weights / weights.max()
    relative /= relative[weights > 0].mean()
    return relative
