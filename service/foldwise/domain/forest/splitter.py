"""Find the best split among the features that a node draws, and write it in the form that is stored."""

from typing import Any

import numpy as np

from foldwise.domain.core.arrays import Floats
from foldwise.domain.forest.buffers import ForestSettings, Scratch
from foldwise.domain.forest.columns import build_column
from foldwise.domain.forest.sampling import draw_feature, restore_features
from foldwise.domain.forest.structure import (
    IN_SUBSET,
    IS_EQUAL,
    IS_GREATER,
    IS_MISSING,
    has_bit,
    number_cell,
)
from foldwise.domain.forest.training import RankedSamples
from foldwise.domain.trees.data.sorted_columns import SortedColumn, key_of, keys_differ
from foldwise.domain.trees.data.training import ONE_AGAINST_REST, SUBSETS, THRESHOLD
from foldwise.domain.trees.jit import inlined
from foldwise.domain.trees.splitting.categories import (
    score_multiway,
    search_one_against_rest,
    search_ordered_subsets,
    sum_categories,
)
from foldwise.domain.trees.splitting.impurity import NodeStats, proxy, sum_equal_keys
from foldwise.domain.trees.splitting.thresholds import scan_multiclass, scan_single_sum
from foldwise.domain.trees.structure import Records

# One integer remembers which of this many features are constant, so that no descendant reads them again.
_REMEMBERED_FEATURES = 63
# Rounding two decimals and their mean moves the mean by at most this share of the larger one.
_ROUNDING_ERROR = 4e-16


@inlined
def find_best_split(
    samples: Records,
    node: Any,
    max_gain: float,
    ranked: RankedSamples,
    settings: ForestSettings,
    stats: NodeStats,
    scratch: Scratch,
) -> None:
    """Write the best split to `scratch.best`, whose gain stays minus infinity if there is none.

    As in scikit-learn, a constant feature counts as drawn, but drawing goes on until some feature varies.
    """
    best = scratch.best[0]
    best.gain = -np.inf
    min_samples_leaf = float(settings.min_samples_leaf)
    n_drawn = 0
    some_feature_varies = False
    while n_drawn < (settings.max_features if some_feature_varies else len(ranked.features)):
        feature = draw_feature(node.seed, n_drawn, scratch.feature_order, scratch.swaps)
        n_drawn += 1
        feature_bit = 1 << feature if feature < _REMEMBERED_FEATURES else 0
        if node.constant_features & feature_bit:
            continue
        length = build_column(samples, ranked.keys, feature, min_samples_leaf > 1, stats, scratch)
        if length == 0:
            node.constant_features |= feature_bit
            continue
        some_feature_varies = True
        column = scratch.column[:length]
        info = ranked.features[np.uint32(feature)]
        gain_before = best.gain
        if info.split_kind == THRESHOLD:
            _try_thresholds(column, info.missing_key, min_samples_leaf, stats, scratch, best)
        else:
            _try_categories(column, info.split_kind, min_samples_leaf, stats, scratch, best)
        if best.gain > gain_before:
            best.feature = feature
            best.has_missing = key_of(column[-1]) == info.missing_key
            if best.gain + stats.tolerance >= max_gain:
                break
    restore_features(n_drawn, scratch.feature_order, scratch.swaps)


@inlined
def _try_thresholds(
    column: SortedColumn,
    missing_key: int,
    min_samples_leaf: float,
    stats: NodeStats,
    scratch: Scratch,
    best: Any,
) -> None:
    """Scan the column with any missing cells on the right, and then with them on the left."""
    n_known = len(column)
    while key_of(column[np.uint32(n_known - 1)]) == missing_key:
        n_known -= 1
    total = scratch.node_sums
    left = scratch.empty_sums
    for missing_left in range(2 if n_known < len(column) else 1):
        if missing_left:
            left = scratch.missing_sums
            sum_equal_keys(column, n_known, stats, left)
            column = column[:n_known]
        if stats.n_classes > 2:
            scan = scan_multiclass(
                column,
                left,
                total,
                min_samples_leaf,
                best.gain,
                stats,
                scratch.left_sums,
                scratch.right_proxies,
            )
        else:
            scan = scan_single_sum(column, left, total, min_samples_leaf, best.gain, False, stats)
        if scan.last_left >= 0:
            best.gain = scan.gain
            best.last_left_key = key_of(column[np.uint32(scan.last_left)])
            best.first_right_key = key_of(column[np.uint32(scan.last_left + 1)])
            best.last_right_key = missing_key - missing_left


@inlined
def _try_categories(
    column: SortedColumn, kind: int, min_samples_leaf: float, stats: NodeStats, scratch: Scratch, best: Any
) -> None:
    """Search the splits of the categories, of which any missing cells are one more."""
    categories = scratch.categories
    total = scratch.node_sums
    n_categories = sum_categories(column, stats, categories)
    node_proxy = proxy(total, stats)
    to_beat = best.gain + node_proxy
    if kind == ONE_AGAINST_REST or n_categories == 2:
        found, size_bound = search_one_against_rest(
            categories, n_categories, total, min_samples_leaf, to_beat, stats
        )
    elif score_multiway(categories, n_categories, 0.0, False, stats)[0] > to_beat:
        found, size_bound = search_ordered_subsets(
            categories, n_categories, total, min_samples_leaf, to_beat, stats, scratch.left_sums
        )
    else:
        # No subset gains more than a branch for each category would.
        return
    if size_bound == 0:
        return
    best.gain = found - node_proxy
    best.left_subset = best.right_subset = 0
    category = -1
    for i in range(len(column)):
        if i == 0 or keys_differ(column[i - 1], column[i]):
            category += 1
            key = key_of(column[i])
            side = categories.sides[category]
            if kind == SUBSETS:
                best.left_subset |= (1 - side) << key
                best.right_subset |= side << key
            elif side == 0:
                # The category that stands alone goes right, where IS_EQUAL sends it.
                best.first_right_key = best.last_right_key = key


@inlined
def key_goes_right(key: int, is_subset: bool, right_subset: int, first_right: int, last_right: int) -> int:
    """Apply the best split to one of the node's own keys."""
    return has_bit(right_subset, key) if is_subset else (first_right <= key) & (key <= last_right)


@inlined
def write_split(best: Any, ranked: RankedSamples, right_is_larger: bool, split: Any) -> None:
    """Translate keys to cells. A category or a missing cell that the node lacks goes to the larger side."""
    info = ranked.features[best.feature]
    missing_key = info.missing_key
    split.feature = best.feature
    if info.split_kind == SUBSETS:
        subset = ~best.left_subset if right_is_larger else best.right_subset
        missing_goes_right = has_bit(subset, missing_key) == 1
        split.tests = IN_SUBSET
        split.operand = subset & ~(-1 << missing_key)
    elif info.split_kind == ONE_AGAINST_REST:
        missing_goes_right = best.first_right_key == missing_key
        split.tests = IS_EQUAL
        split.operand = best.first_right_key
    else:
        missing_goes_right = best.last_right_key == missing_key if best.has_missing else right_is_larger
        split.tests = IS_GREATER
        if info.is_categorical:
            split.operand = best.last_left_key
        elif best.first_right_key == missing_key:
            split.operand = number_cell(np.inf)
        else:
            split.operand = number_cell(_threshold(best, ranked.distinct_values[info.first_value :]))
    split.tests |= IS_MISSING * missing_goes_right


@inlined
def _threshold(best: Any, distinct_values: Floats) -> float:
    """Return the midpoint, raised by its rounding error so that a row right on it goes left in any unit.

    A forest's thresholds are not shown, so they need not be the short decimals that a single tree's are.
    """
    low = distinct_values[best.last_left_key]
    high = distinct_values[best.first_right_key]
    middle = low / 2 + high / 2 + _ROUNDING_ERROR * max(abs(low), abs(high))
    return float(middle if low <= middle < high else low)
