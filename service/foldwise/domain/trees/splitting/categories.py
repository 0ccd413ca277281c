"""Find the best split of one categorical feature, from the sums of each category present in the node.

The three searches for a binary split each try to beat `best_proxy`. One that succeeds writes each category's
branch to `categories.sides`, and returns the new best proxy with its `leaf_size_bound`. One that fails
returns a bound of 0.
"""

import math

import numpy as np

from foldwise.domain.core.arrays import Codes, Floats
from foldwise.domain.trees.data.presort import sort_indices
from foldwise.domain.trees.data.sorted_columns import SortedColumn
from foldwise.domain.trees.growing.buffers import CategoryBuffers
from foldwise.domain.trees.jit import inlined
from foldwise.domain.trees.splitting.impurity import (
    SIZE,
    TARGET,
    WEIGHT,
    NodeStats,
    add_sums,
    binary_split_proxy,
    clear_sums,
    leaf_size_bound,
    proxy,
    sum_equal_keys,
    x_log_x,
)

# With over two classes, no single ordering of the categories is sure to contain the best subset. Up to this
# many categories, every subset is tried.
MAX_EXHAUSTIVE_CATEGORIES = 10
# With more categories, they are ordered by the share of each of this many classes, heaviest first.
MAX_ORDERINGS = 4


@inlined
def sum_categories(column: SortedColumn, stats: NodeStats, categories: CategoryBuffers) -> int:
    """Compute the sums of each category in the column, and return the number of categories."""
    n_categories = start = 0
    while start < len(column):
        start = sum_equal_keys(column, start, stats, categories.sums[n_categories])
        n_categories += 1
    return n_categories


@inlined
def score_multiway(
    categories: CategoryBuffers,
    n_categories: int,
    min_samples_leaf: float,
    every_branch_needs_min_size: bool,
    stats: NodeStats,
) -> tuple[float, float]:
    """Return the proxy of a split with a branch for each category, and the branches' sum of w log2(w).

    The proxy is minus infinity if the split is not allowed. At least two branches must be large enough.
    """
    split_proxy = weight_terms = 0.0
    n_large_enough = 0
    for sums in categories.sums[:n_categories]:
        if every_branch_needs_min_size and math.ceil(sums[SIZE]) < min_samples_leaf:
            return -np.inf, 0.0
        n_large_enough += sums[SIZE] >= min_samples_leaf
        split_proxy += proxy(sums, stats)
        weight_terms += x_log_x(sums[WEIGHT], stats.x_log_x_table)
    return split_proxy if n_large_enough >= 2 else -np.inf, weight_terms


@inlined
def _score_binary(
    left: Floats, total: Floats, min_samples_leaf: float, stats: NodeStats
) -> tuple[float, float]:
    """Return a binary split's proxy (minus infinity if a side is too small) and its smaller side's size."""
    smaller_side = min(left[SIZE], total[SIZE] - left[SIZE])
    split_proxy = binary_split_proxy(left, total, stats) if smaller_side >= min_samples_leaf else -np.inf
    return split_proxy, smaller_side


@inlined
def search_one_against_rest(
    categories: CategoryBuffers,
    n_categories: int,
    total: Floats,
    min_samples_leaf: float,
    best_proxy: float,
    stats: NodeStats,
) -> tuple[float, float]:
    """Try each category alone on the left, as a tree on one-hot columns would."""
    best_category = -1
    bound = 0.0
    for category in range(n_categories if n_categories > 2 else 1):
        split_proxy, smaller_side = _score_binary(categories.sums[category], total, min_samples_leaf, stats)
        if split_proxy > best_proxy + stats.tolerance:
            bound = leaf_size_bound(smaller_side, split_proxy - best_proxy, min_samples_leaf, stats)
            best_proxy = split_proxy
            best_category = category
    if best_category >= 0:
        for i in range(n_categories):
            categories.sides[i] = i != best_category
    return best_proxy, bound


@inlined
def _gray_code(number: int) -> int:
    return number ^ (number >> 1)


@inlined
def _bit(bits: int, index: int) -> int:
    return (bits >> index) & 1


@inlined
def search_all_subsets(
    categories: CategoryBuffers,
    n_categories: int,
    total: Floats,
    min_samples_leaf: float,
    best_proxy: float,
    stats: NodeStats,
    left: Floats,
) -> tuple[float, float]:
    """Try every subset in Gray-code order, in which each step moves one category to the other side."""
    clear_sums(left, stats)
    best_subset = 0
    bound = 0.0
    for step in range(1, 1 << (n_categories - 1)):
        subset = _gray_code(step)
        # The category that moves is the lowest set bit of the step.
        moved = 0
        while not _bit(step, moved):
            moved += 1
        add_sums(left, left, 1.0 if _bit(subset, moved) else -1.0, categories.sums[moved], stats)
        split_proxy, smaller_side = _score_binary(left, total, min_samples_leaf, stats)
        if split_proxy > best_proxy + stats.tolerance:
            bound = leaf_size_bound(smaller_side, split_proxy - best_proxy, min_samples_leaf, stats)
            best_proxy = split_proxy
            best_subset = subset
    if best_subset:
        # The side that holds the first category is the left one.
        for i in range(n_categories):
            categories.sides[i] = _bit(best_subset, i) != _bit(best_subset, 0)
    return best_proxy, bound


@inlined
def search_ordered_subsets(
    categories: CategoryBuffers,
    n_categories: int,
    total: Floats,
    min_samples_leaf: float,
    best_proxy: float,
    stats: NodeStats,
    left: Floats,
) -> tuple[float, float]:
    """Order the categories by their mean target, or by their share of a class, and try each prefix.

    For regression and for two classes the best subset is such a prefix (Fisher, 1958; Breiman and others,
    1984). For more classes this is a heuristic.
    """
    n_target_sums = stats.n_classes if stats.n_classes > 2 else 1
    for k in range(n_target_sums):
        categories.sort_keys[k] = -total[TARGET + k]
    _argsort(categories.sort_keys, categories.class_order[:n_target_sums])
    order = categories.order[:n_categories]
    bound = 0.0
    for k in categories.class_order[: min(n_target_sums, MAX_ORDERINGS)]:
        for i in range(n_categories):
            categories.sort_keys[i] = categories.sums[i, TARGET + k] / categories.sums[i, WEIGHT]
        _argsort(categories.sort_keys, order)
        clear_sums(left, stats)
        last_left = -1
        for i in range(n_categories - 1):
            add_sums(left, left, 1.0, categories.sums[order[i]], stats)
            split_proxy, smaller_side = _score_binary(left, total, min_samples_leaf, stats)
            if split_proxy > best_proxy + stats.tolerance:
                bound = leaf_size_bound(smaller_side, split_proxy - best_proxy, min_samples_leaf, stats)
                best_proxy = split_proxy
                last_left = i
        if last_left >= 0:
            for i in range(n_categories):
                categories.sides[order[i]] = i > last_left
            # The side that holds the first category is the left one.
            first_side = categories.sides[0]
            for i in range(n_categories):
                categories.sides[i] = categories.sides[i] != first_side
    return best_proxy, bound


@inlined
def _argsort(keys: Floats, order: Codes) -> None:
    for i in range(len(order)):
        order[i] = i
    sort_indices(keys, order)
