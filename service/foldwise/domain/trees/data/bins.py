"""Number the values of the columns that have few. A node counts those, and need not keep them sorted."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from foldwise.domain.core.arrays import Codes, Flags, Rows
from foldwise.domain.trees.jit import kernel

_MAX_LEVELS = 1 << 16


class Levels(NamedTuple):
    """A level is one value of one column, "missing" included. They are numbered through all the columns."""

    features: Codes
    firsts: Codes
    """Each of those features' first level, and then the number of levels."""
    starts: Codes
    """Where each level's rows start in its column's order."""
    of_cells: NDArray[np.uint16]
    """(rows, features)."""


NO_LEVELS = Levels(
    np.zeros(0, np.int32), np.zeros(1, np.int32), np.zeros(0, np.int32), np.zeros((0, 0), np.uint16)
)


def find_levels(order: Rows, rises: Flags, n_values: Codes) -> Levels:
    n_rows = order.shape[1]
    # With more values, most nodes would have about a row for each, and counting would save nothing.
    few = np.flatnonzero(n_values <= np.sqrt(n_rows))
    few = few[n_values[few].argsort(kind="stable")]
    features = np.sort(few[n_values[few].cumsum() <= _MAX_LEVELS]).astype(np.int32)
    firsts = np.append(0, n_values[features].cumsum()).astype(np.int32)
    levels = Levels(
        features, firsts, np.empty(firsts[-1], np.int32), np.empty((n_rows, len(features)), np.uint16)
    )
    _number(order, rises, levels)
    return levels


@kernel
def _number(order: Rows, rises: Flags, levels: Levels) -> None:
    level = -1
    for place, feature in enumerate(levels.features):
        rows, rising = order[feature], rises[feature]
        for i in range(len(rows)):
            if rising[i]:
                level += 1
                levels.starts[level] = i
            levels.of_cells[np.uint32(rows[i]), place] = level
