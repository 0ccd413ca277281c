"""Round a finished tree's long thresholds, such as 0.23089057967001925, to ones that a person can read.

The tree stores the rounded threshold, so what is shown is exactly what is applied. A threshold never moves
past a value of the table, whether or not the tree was trained on that row. Every row of the table thus keeps
its leaf, and a search, which skips this step, scores the same tree.
"""

import numpy as np

from foldwise.domain.core.arrays import Flags
from foldwise.domain.trees.data.addresses import floats_at
from foldwise.domain.trees.data.presort import count_at_most
from foldwise.domain.trees.data.training import TrainingArrays, TrainingSet
from foldwise.domain.trees.jit import inlined, kernel
from foldwise.domain.trees.splitting.midpoints import MAX_EXACT_POWER_OF_TEN, decimal_places, round_to_places
from foldwise.domain.trees.structure import Records

# A threshold of up to this many significant digits stays as it is, so textbook midpoints come out unchanged.
_READABLE_DIGITS = 8
_MAX_DIGITS = 15
# A threshold moves by at most this share of the gap between the values on either side of it.
_MAX_SHIFT = 0.1


def shorten_thresholds(rules: Records, training: TrainingSet) -> None:
    """Round the thresholds of numeric features in place. Dates are not shown as numbers, and stay."""
    is_numeric = np.array([column.type == "numeric" for column in training.task.features])
    _shorten_thresholds(rules, is_numeric, training.arrays)


@kernel
def _shorten_thresholds(rules: Records, is_numeric: Flags, training: TrainingArrays) -> None:
    for rule in rules:
        if is_numeric[rule.feature] and 0 < abs(rule.threshold) < np.inf:
            places = decimal_places(abs(rule.threshold), _READABLE_DIGITS)
            if _rounded(rule.threshold, places) != rule.threshold:
                low, high = _neighbouring_values(training, rule.feature, rule.threshold)
                rule.threshold = _shortest_nearby(rule.threshold, low, high)


@inlined
def _rounded(value: float, places: int) -> float:
    """Round to a number of decimal places, or return NaN if floats cannot do that exactly."""
    return round_to_places(value, places) if abs(places) <= MAX_EXACT_POWER_OF_TEN else np.nan


@inlined
def _neighbouring_values(training: TrainingArrays, feature: int, threshold: float) -> tuple[float, float]:
    """Return the table's nearest values at or below the threshold and above it. A fill value counts too."""
    order = training.order[feature]
    values = floats_at(training.matrix.addresses[feature])
    n_low = count_at_most(values, order, threshold)
    low = values[order[n_low - 1]] if n_low else -np.inf
    high = np.inf
    if n_low < len(order) and not np.isnan(values[order[n_low]]):
        high = values[order[n_low]]
    fill = training.matrix.fills[feature]
    if low < fill <= threshold:
        low = fill
    if threshold < fill < high:
        high = fill
    return low, high


@inlined
def _shortest_nearby(threshold: float, low: float, high: float) -> float:
    max_shift = _MAX_SHIFT * high - _MAX_SHIFT * low
    # A C4.5 threshold equals `low`, so it can only be rounded up.
    aim = max(threshold, low + max_shift / 2)
    whole_places = decimal_places(abs(threshold), 0)
    for digits in range(1, _MAX_DIGITS + 1):
        rounded = _rounded(aim, whole_places + digits)
        if low <= rounded < high and abs(rounded - threshold) <= max_shift:
            return rounded
    return threshold
