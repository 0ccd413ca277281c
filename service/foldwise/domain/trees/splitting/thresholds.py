"""The best threshold in one numeric column of a node."""

import math
from typing import NamedTuple

from foldwise.domain.core.arrays import Floats
from foldwise.domain.trees.data.sorted_columns import POSITION, Words
from foldwise.domain.trees.jit import kernel_step
from foldwise.domain.trees.splitting.impurity import (
    SIZE,
    SUMS,
    WEIGHT,
    Focus,
    clear,
    purity,
    sum_purity,
    tally_purity,
    term,
)

# Most stretches of a large node cannot hold the best cut, and a quick pass is enough to show it.
STRETCH = 32


class Cut(NamedTuple):
    gain: float
    margin: float
    """Over the best before it."""
    last_left: int
    """-1 if no cut passed the bar."""
    left_size: float
    left_weight: float
    n_admissible: int
    """Complete only if it was asked for."""


@kernel_step
def scan_sum(
    column: Words, start: Floats, total: Floats, least: float, bar: float, count_cuts: bool, focus: Focus
) -> Cut:
    """For regression and two classes. `start` is on the left throughout; each side needs size `least`."""
    size, weight, amount = start[SIZE], start[WEIGHT], start[SUMS]
    all_weight, all_amount, most = total[WEIGHT], total[SUMS], total[SIZE] - least
    mean, unsplit = all_amount / all_weight, sum_purity(all_amount, all_weight, focus)
    # The between-sides sum of squares needs no division or logarithm. It is the gain in squared error, half
    # the gain in Gini, and (as chi-square bounds mutual information) a bound on the gain in entropy.
    scale = mean * (1.0 - mean) * math.log(2.0) if focus.entropy else 0.5 if focus.n_classes else 1.0
    scale /= all_weight
    margin, last_left, left_size, left_weight, n_admissible = 0.0, -1, 0.0, 0.0, 0
    for first in range(0, len(column) - 1, STRETCH):
        stretch, hurdle = column[first : first + STRETCH + 1], bar * scale
        if 0 < first < len(column) - STRETCH:
            end_size, end_weight, end_amount, peak = _skim(stretch, size, weight, amount, mean, focus)
            narrowest = min(weight * (all_weight - weight), end_weight * (all_weight - end_weight))
            if stretch[0] ^ stretch[-1] <= POSITION or (not count_cuts and peak * peak <= hurdle * narrowest):
                size, weight, amount = end_size, end_weight, end_amount
                continue
        for i in range(len(stretch) - 1):
            size, weight, amount = _add(stretch[i] & POSITION, size, weight, amount, focus)
            admissible = (stretch[i] ^ stretch[i + 1] > POSITION) & (size >= least) & (size <= most)
            n_admissible += admissible
            excess, rest = amount - mean * weight, all_weight - weight
            if admissible & (excess * excess > hurdle * weight * rest):
                gain = sum_purity(amount, weight, focus) + sum_purity(all_amount - amount, rest, focus)
                gain -= unsplit
                if gain > bar + focus.tolerance:
                    margin, last_left, left_size, left_weight = gain - bar, first + i, size, weight
                    bar, hurdle = gain, gain * scale
    return Cut(bar, margin, last_left, left_size, left_weight, n_admissible)


@kernel_step
def _add(
    position: int, size: float, weight: float, amount: float, focus: Focus
) -> tuple[float, float, float]:
    if focus.unit:
        return weight + 1.0, weight + 1.0, amount + focus.amounts[position]
    return size + focus.sizes[position], weight + focus.weights[position], amount + focus.amounts[position]


@kernel_step
def _skim(
    stretch: Words, size: float, weight: float, amount: float, mean: float, focus: Focus
) -> tuple[float, float, float, float]:
    """The sums at the end of a full stretch, and how far the left side strays from the mean in it."""
    peak = 0.0
    for i in range(STRETCH):
        size, weight, amount = _add(stretch[i] & POSITION, size, weight, amount, focus)
        stray = abs(amount - mean * weight)
        peak = stray if stray > peak else peak
    return size, weight, amount, peak


@kernel_step
def _move(tally: Floats, position: int, focus: Focus) -> float:
    """Add a sample to its class, and return the change in the tally's terms."""
    place = int(focus.amounts[position])
    before = tally[place]
    tally[place] = before + focus.weights[position]
    return term(tally[place], focus) - term(before, focus)


@kernel_step
def scan_classes(
    column: Words,
    start: Floats,
    total: Floats,
    least: float,
    bar: float,
    focus: Focus,
    tally: Floats,
    right_purities: Floats,
) -> Cut:
    """For more classes, at a cost that does not grow with their number.

    Each side is summed in its own direction, since taking one from the total would lose the small ones.
    """
    clear(tally, focus)
    terms = weight = 0.0
    for i in range(len(column) - 1, -1, -1):
        terms += _move(tally, column[i] & POSITION, focus)
        weight += focus.weights[column[i] & POSITION]
        right_purities[i] = purity(terms, weight, focus)
    terms = 0.0
    for k in range(SUMS, SUMS + focus.n_classes):
        tally[k] = start[k]
        terms += term(start[k], focus)
    size, weight, most, unsplit = start[SIZE], start[WEIGHT], total[SIZE] - least, tally_purity(total, focus)
    margin, last_left, left_size, left_weight, n_admissible = 0.0, -1, 0.0, 0.0, 0
    for i in range(len(column) - 1):
        position = column[i] & POSITION
        terms += _move(tally, position, focus)
        size += focus.sizes[position]
        weight += focus.weights[position]
        admissible = (column[i] ^ column[i + 1] > POSITION) & (size >= least) & (size <= most)
        n_admissible += admissible
        gain = purity(terms, weight, focus) + right_purities[i + 1] - unsplit
        if admissible & (gain > bar + focus.tolerance):
            bar, margin, last_left, left_size, left_weight = gain, gain - bar, i, size, weight
    return Cut(bar, margin, last_left, left_size, left_weight, n_admissible)
