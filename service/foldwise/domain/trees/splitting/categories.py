"""The best split of one categorical column of a node, from a tally of each category present."""

import math

import numpy as np

from foldwise.domain.core.arrays import Codes, Floats
from foldwise.domain.trees.data.presort import sort_by
from foldwise.domain.trees.data.sorted_columns import Words
from foldwise.domain.trees.growing.buffers import Bins
from foldwise.domain.trees.jit import kernel_step
from foldwise.domain.trees.splitting.impurity import (
    SIZE,
    SUMS,
    WEIGHT,
    Focus,
    clear,
    combine,
    parted_purity,
    sure_up_to,
    tally_purity,
    tally_run,
    x_log_x,
)

# Past two classes no one ordering is sure to hold the best subset. Up to this many categories all are tried;
# with more, the orderings by the share of each of the heaviest classes.
MAX_EXHAUSTIVE = 10
N_ORDERINGS = 4


@kernel_step
def fill_bins(column: Words, focus: Focus, bins: Bins) -> int:
    n_bins = start = 0
    while start < len(column):
        start = tally_run(column, start, focus, bins.tallies[n_bins])
        n_bins += 1
    return n_bins


@kernel_step
def multiway(bins: Bins, n_bins: int, least: float, strict: bool, focus: Focus) -> tuple[float, float]:
    """The branches' summed purity and sum of w log w. Two need size `least`; if `strict`, all do, in rows."""
    parted = spread = 0.0
    n_large = 0
    for tally in bins.tallies[:n_bins]:
        if strict and math.ceil(tally[SIZE]) < least:
            return -np.inf, 0.0
        n_large += tally[SIZE] >= least
        parted += tally_purity(tally, focus)
        spread += x_log_x(tally[WEIGHT], focus.x_log_x)
    return parted if n_large >= 2 else -np.inf, spread


@kernel_step
def _try_left(left: Floats, total: Floats, least: float, focus: Focus) -> tuple[float, float]:
    """The purity of a binary split, and the size of its smaller side."""
    smallest = min(left[SIZE], total[SIZE] - left[SIZE])
    return parted_purity(left, total, focus) if smallest >= least else -np.inf, smallest


# Each of these three tries to pass `bar`, a purity. If one does, it marks `bins.sides` and returns the new
# bar with the leaf size that it is `sure_up_to`; else that size is 0.


@kernel_step
def one_against_rest(
    bins: Bins, n_bins: int, total: Floats, least: float, bar: float, focus: Focus
) -> tuple[float, float]:
    best, sure = -1, 0.0
    for candidate in range(n_bins if n_bins > 2 else 1):
        parted, smallest = _try_left(bins.tallies[candidate], total, least, focus)
        if parted > bar + focus.tolerance:
            bar, best, sure = parted, candidate, sure_up_to(smallest, parted - bar, least, focus)
    if best >= 0:
        for i in range(n_bins):
            bins.sides[i] = i != best
    return bar, sure


@kernel_step
def every_subset(
    bins: Bins, n_bins: int, total: Floats, least: float, bar: float, focus: Focus, left: Floats
) -> tuple[float, float]:
    """In Gray-code order, where one category changes side at each step."""
    clear(left, focus)
    best, sure = 0, 0.0
    for step in range(1, 1 << (n_bins - 1)):
        subset, changed = step ^ (step >> 1), 0
        while not step >> changed & 1:
            changed += 1
        combine(left, left, 1.0 if subset >> changed & 1 else -1.0, bins.tallies[changed], focus)
        parted, smallest = _try_left(left, total, least, focus)
        if parted > bar + focus.tolerance:
            bar, best, sure = parted, subset, sure_up_to(smallest, parted - bar, least, focus)
    if best:
        for i in range(n_bins):
            bins.sides[i] = (best >> i ^ best) & 1
    return bar, sure


@kernel_step
def ordered_subsets(
    bins: Bins, n_bins: int, total: Floats, least: float, bar: float, focus: Focus, left: Floats
) -> tuple[float, float]:
    """Order the categories by their mean, or their share of a class, and cut that order."""
    n_sums = focus.n_classes if focus.n_classes > 2 else 1
    for k in range(n_sums):
        bins.merits[k] = -total[SUMS + k]
    _argsort(bins.merits, bins.class_order[:n_sums])
    order, sure = bins.order[:n_bins], 0.0
    for k in bins.class_order[: min(n_sums, N_ORDERINGS)]:
        for i in range(n_bins):
            bins.merits[i] = bins.tallies[i, SUMS + k] / bins.tallies[i, WEIGHT]
        _argsort(bins.merits, order)
        clear(left, focus)
        last_left = -1
        for i in range(n_bins - 1):
            combine(left, left, 1.0, bins.tallies[order[i]], focus)
            parted, smallest = _try_left(left, total, least, focus)
            if parted > bar + focus.tolerance:
                bar, last_left, sure = parted, i, sure_up_to(smallest, parted - bar, least, focus)
        if last_left >= 0:
            for i in range(n_bins):
                bins.sides[order[i]] = i > last_left
            for i in range(n_bins - 1, -1, -1):
                bins.sides[i] ^= bins.sides[0]
    return bar, sure


@kernel_step
def _argsort(merits: Floats, order: Codes) -> None:
    for i in range(len(order)):
        order[i] = i
    sort_by(merits, order)
