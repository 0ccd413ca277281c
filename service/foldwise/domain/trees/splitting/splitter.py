"""Find each feature's best split of a node, and choose among them by gain or by gain ratio."""

import math
from typing import Any

import numpy as np

from foldwise.domain.core.arrays import Floats
from foldwise.domain.trees.data.sorted_columns import SortedColumn, count_known, is_constant
from foldwise.domain.trees.data.training import MULTIWAY, ONE_AGAINST_REST, THRESHOLD, TrainingArrays
from foldwise.domain.trees.growing.buffers import (
    CategoryBuffers,
    GrowingData,
    GrowthSettings,
    ScratchBuffers,
    SumBuffers,
)
from foldwise.domain.trees.jit import inlined
from foldwise.domain.trees.prediction.routing import FeatureMatrix, read_cell
from foldwise.domain.trees.splitting.categories import (
    MAX_EXHAUSTIVE_CATEGORIES,
    score_multiway,
    search_all_subsets,
    search_one_against_rest,
    search_ordered_subsets,
    sum_categories,
)
from foldwise.domain.trees.splitting.histogram import node_column
from foldwise.domain.trees.splitting.impurity import (
    SIZE,
    SIZE_TOLERANCE,
    WEIGHT,
    NodeStats,
    add_sums,
    leaf_size_bound,
    proxy,
    sum_equal_keys,
    x_log_x,
)
from foldwise.domain.trees.splitting.node_stats import C45_TOLERANCE, RELATIVE_TOLERANCE
from foldwise.domain.trees.splitting.thresholds import scan_multiclass, scan_single_sum
from foldwise.domain.trees.structure import Records

# C4.5 accepts a gain that is below the average by up to this many bits.
_AVERAGE_GAIN_TOLERANCE = 1e-3
# C4.5 wants this share of the average class weight on each side of a threshold, but no more than the cap.
_MIN_SIDE_SHARE = 0.1
_MIN_SIDE_CAP = 25.0


@inlined
def find_best_split(
    data: GrowingData,
    pending: Any,
    samples: Records,
    training: TrainingArrays,
    min_samples_leaf: float,
    settings: GrowthSettings,
    sample_stats: NodeStats,
    bucket_stats: NodeStats,
    scratch: ScratchBuffers,
) -> int:
    """Return the feature whose split is best, or -1 if none can split. `scratch.split_infos` describes it."""
    sums = scratch.sums
    best_feature = -1
    best_gain = -np.inf if settings.traits.splits_without_gain else 0.0
    for feature in range(settings.first_feature, settings.end_feature):
        column, is_binned = node_column(feature, pending, data, scratch.histogram)
        stats = bucket_stats if is_binned else sample_stats
        split = scratch.split_infos[feature]
        split.gain = -np.inf
        if is_constant(column):
            continue
        n_known = count_known(column)
        has_missing = n_known < len(column)
        total = sums.node
        if has_missing:
            sum_equal_keys(column, n_known, stats, sums.missing)
            if not settings.tries_missing_on_each_side:
                # The split is scored on the known values alone.
                add_sums(sums.known, sums.node, -1.0, sums.missing, stats)
                total = sums.known
                column = column[:n_known]
        kind = training.feature_info[feature].split_kind
        if kind == THRESHOLD:
            min_side = min_samples_leaf
            if settings.traits.min_size_grows_with_node:
                min_side = _c45_min_side(
                    samples, training.matrix, feature, has_missing, total, min_samples_leaf, settings
                )
            _find_threshold_split(
                column,
                n_known,
                total,
                min_side,
                best_gain,
                settings,
                stats,
                sums,
                scratch.right_proxies,
                split,
            )
        else:
            _find_categorical_split(
                column,
                kind,
                total,
                min_samples_leaf,
                best_gain,
                settings,
                stats,
                sums,
                scratch.categories,
                split,
            )
        # A binary split is reported only if it beats `best_gain`, but a multiway split always is.
        gain_to_beat = best_gain + stats.tolerance if kind == MULTIWAY else -np.inf
        if not settings.uses_gain_ratio and split.gain > gain_to_beat:
            best_feature = feature
            best_gain = split.gain
    if settings.uses_gain_ratio:
        return _best_gain_ratio(
            scratch.split_infos, training.feature_info, sums.node[WEIGHT], settings, sample_stats
        )
    return best_feature


@inlined
def _find_threshold_split(
    column: SortedColumn,
    n_known: int,
    total: Floats,
    min_samples_leaf: float,
    best_gain: float,
    settings: GrowthSettings,
    stats: NodeStats,
    sums: SumBuffers,
    right_proxies: Floats,
    split: Any,
) -> None:
    """Write the best threshold to `split`, if it beats `best_gain`.

    If the column includes missing cells, they are tried on the right and then on the left.
    """
    mdl_penalty = settings.traits.mdl_penalty
    for missing_left in range(2 if n_known < len(column) else 1):
        scanned = column[:n_known] if missing_left else column
        initial_left = sums.missing if missing_left else sums.empty
        if stats.n_classes > 2:
            scan = scan_multiclass(
                scanned, initial_left, total, min_samples_leaf, best_gain, stats, sums.left, right_proxies
            )
        else:
            scan = scan_single_sum(
                scanned, initial_left, total, min_samples_leaf, best_gain, mdl_penalty, stats
            )
        if scan.last_left < 0:
            continue
        # If the two scans tie, the lower threshold wins.
        margin = scan.gain - split.gain
        if margin > stats.tolerance or (margin >= -stats.tolerance and scan.last_left < split.last_left):
            split.gain = scan.gain
            split.last_left = scan.last_left
            split.missing_left = missing_left
            smaller_side = min(scan.left_size, total[SIZE] - scan.left_size)
            split.leaf_size_bound = leaf_size_bound(smaller_side, scan.margin, min_samples_leaf, stats)
        split.leaf_size_bound = leaf_size_bound(split.leaf_size_bound, abs(margin), min_samples_leaf, stats)
        if settings.uses_gain_ratio:
            weight_terms = x_log_x(scan.left_weight, stats.x_log_x_table)
            weight_terms += x_log_x(total[WEIGHT] - scan.left_weight, stats.x_log_x_table)
            split.split_information = _split_information(weight_terms, total, sums.node, stats)
        if mdl_penalty:
            split.gain -= math.log2(scan.n_thresholds)
            if split.gain <= stats.tolerance:
                split.gain = -np.inf


@inlined
def _c45_min_side(
    samples: Records,
    matrix: FeatureMatrix,
    feature: int,
    has_missing: bool,
    known: Floats,
    min_samples_leaf: float,
    settings: GrowthSettings,
) -> float:
    """Return the weight that C4.5 requires on each side of a threshold.

    The node also needs twice that many rows with a known value. Without them the result is infinity.
    """
    scaled = min(_MIN_SIDE_CAP, _MIN_SIDE_SHARE * known[WEIGHT] / settings.n_classes)
    min_side = max(min_samples_leaf, scaled - SIZE_TOLERANCE)
    n_rows = 0
    for sample in samples:
        n_rows += 0 if has_missing and np.isnan(read_cell(matrix, feature, sample.row)) else sample.repeats
        if n_rows >= 2 * min_side:
            return min_side
    return np.inf


@inlined
def _find_categorical_split(
    column: SortedColumn,
    kind: int,
    total: Floats,
    min_samples_leaf: float,
    best_gain: float,
    settings: GrowthSettings,
    stats: NodeStats,
    sums: SumBuffers,
    categories: CategoryBuffers,
    split: Any,
) -> None:
    """Write the best split of the categories to `split`. Any missing cells are one more category."""
    n_categories = sum_categories(column, stats, categories)
    if n_categories < 2:
        return
    node_proxy = proxy(total, stats)
    best_proxy = best_gain + node_proxy
    if kind == MULTIWAY:
        split_proxy, weight_terms = score_multiway(
            categories, n_categories, min_samples_leaf, settings.traits.every_branch_needs_min_size, stats
        )
        split.split_information = _split_information(weight_terms, total, sums.node, stats)
        bound = np.inf
    elif kind == ONE_AGAINST_REST or n_categories == 2:
        split_proxy, bound = search_one_against_rest(
            categories, n_categories, total, min_samples_leaf, best_proxy, stats
        )
    elif stats.n_classes > 2 and n_categories <= MAX_EXHAUSTIVE_CATEGORIES:
        split_proxy, bound = search_all_subsets(
            categories, n_categories, total, min_samples_leaf, best_proxy, stats, sums.left
        )
    else:
        split_proxy, bound = search_ordered_subsets(
            categories, n_categories, total, min_samples_leaf, best_proxy, stats, sums.left
        )
    if bound > 0:
        split.gain = split_proxy - node_proxy
        split.leaf_size_bound = bound


@inlined
def _split_information(weight_terms: float, known: Floats, node: Floats, stats: NodeStats) -> float:
    """Return the node's weight times the split information, in which the missing cells are one more branch.

    `weight_terms` is the sum of w log2(w) over the weights of the other branches.
    """
    table = stats.x_log_x_table
    return x_log_x(node[WEIGHT], table) - weight_terms - x_log_x(node[WEIGHT] - known[WEIGHT], table)


@inlined
def _best_gain_ratio(
    split_infos: Records, feature_info: Records, weight: float, settings: GrowthSettings, stats: NodeStats
) -> int:
    """Return the feature with the highest gain ratio, or -1.

    C4.5 skips gains below the average, since a very uneven split has a high ratio however little it gains.
    """
    min_gain = stats.tolerance
    if settings.traits.needs_average_gain:
        total_gain = 0.0
        n_splits = 0
        for feature in range(settings.first_feature, settings.end_feature):
            if split_infos[feature].gain > -np.inf and feature_info[feature].in_average_gain:
                total_gain += split_infos[feature].gain
                n_splits += 1
        if n_splits == 0:
            return -1
        min_gain = total_gain / n_splits - _AVERAGE_GAIN_TOLERANCE * weight
    tolerance = C45_TOLERANCE if settings.traits.fixed_tolerance else RELATIVE_TOLERANCE
    best_feature = -1
    best_ratio = 0.0
    for feature in range(settings.first_feature, settings.end_feature):
        split = split_infos[feature]
        if split.gain >= min_gain and split.split_information > 0:
            ratio = split.gain / split.split_information
            if ratio > best_ratio + tolerance:
                best_feature = feature
                best_ratio = ratio
    return best_feature
