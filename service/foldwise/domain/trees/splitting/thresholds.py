"""Find the best threshold of one numeric feature by scanning its sorted column.

Both scans take the sums `initial_left` of samples that stay on the left throughout, and the sums `total` of
all samples. They look only for a split that gains more than `best_gain`.
"""

import math
from typing import NamedTuple

from foldwise.domain.core.arrays import Floats
from foldwise.domain.trees.data.sorted_columns import SortedColumn, is_constant, keys_differ, position_of
from foldwise.domain.trees.jit import inlined
from foldwise.domain.trees.splitting.impurity import (
    SIZE,
    TARGET,
    WEIGHT,
    NodeStats,
    clear_sums,
    proxy,
    proxy_from_terms,
    proxy_term,
    single_sum_proxy,
)

# A column is scanned in chunks of this many entries. In a large node, an upper bound rules most chunks out.
CHUNK_SIZE = 32


class ThresholdScan(NamedTuple):
    """The best threshold that a scan found."""

    gain: float
    margin: float
    """How much more it gains than the best split found before it."""
    last_left: int
    """The index of the last entry that goes left, or -1 if no threshold beat `best_gain`."""
    left_size: float
    left_weight: float
    n_thresholds: int
    """How many thresholds leave both sides large enough. `scan_single_sum` counts all only if asked to."""


@inlined
def scan_single_sum(
    column: SortedColumn,
    initial_left: Floats,
    total: Floats,
    min_samples_leaf: float,
    best_gain: float,
    count_thresholds: bool,
    stats: NodeStats,
) -> ThresholdScan:
    """Scan a column for regression or two classes.

    Thresholds are screened by the between-groups sum of squares, which can be compared without a division or
    a logarithm. It equals the gain in squared error and half the gain in Gini. It also bounds the gain in
    entropy, since chi-square bounds mutual information. Only a threshold that passes gets its exact gain.
    """
    size = initial_left[SIZE]
    weight = initial_left[WEIGHT]
    target_sum = initial_left[TARGET]
    total_weight = total[WEIGHT]
    total_sum = total[TARGET]
    max_left_size = total[SIZE] - min_samples_leaf
    mean = total_sum / total_weight
    node_proxy = single_sum_proxy(total_sum, total_weight, stats)
    # A split can beat a gain only if deviation² > gain * scale * left weight * right weight, where the
    # deviation is the left side's target sum minus its weight times the mean.
    scale = mean * (1.0 - mean) * math.log(2.0) if stats.uses_entropy else 0.5 if stats.n_classes else 1.0
    scale /= total_weight

    last_left = -1
    margin = left_size = left_weight = 0.0
    n_thresholds = 0
    for start in range(0, len(column) - 1, CHUNK_SIZE):
        chunk = column[start : start + CHUNK_SIZE + 1]
        scaled_gain = best_gain * scale
        if 0 < start < len(column) - CHUNK_SIZE:
            end_size, end_weight, end_sum, max_deviation = _sum_chunk(
                chunk, size, weight, target_sum, mean, stats
            )
            # The product of the two sides' weights is concave, so it is smallest at an end of the chunk.
            min_product = min(weight * (total_weight - weight), end_weight * (total_weight - end_weight))
            if is_constant(chunk) or (
                not count_thresholds and max_deviation * max_deviation <= scaled_gain * min_product
            ):
                size = end_size
                weight = end_weight
                target_sum = end_sum
                continue
        for i in range(len(chunk) - 1):
            size, weight, target_sum = _add_sample(position_of(chunk[i]), size, weight, target_sum, stats)
            # `&` evaluates every operand, which avoids the unpredictable jumps of `and`.
            is_valid = (
                keys_differ(chunk[i], chunk[i + 1]) & (size >= min_samples_leaf) & (size <= max_left_size)
            )
            n_thresholds += is_valid
            deviation = target_sum - mean * weight
            right_weight = total_weight - weight
            if is_valid & (deviation * deviation > scaled_gain * weight * right_weight):
                left_proxy = single_sum_proxy(target_sum, weight, stats)
                right_proxy = single_sum_proxy(total_sum - target_sum, right_weight, stats)
                gain = left_proxy + right_proxy - node_proxy
                if gain > best_gain + stats.tolerance:
                    margin = gain - best_gain
                    best_gain = gain
                    scaled_gain = gain * scale
                    last_left = start + i
                    left_size = size
                    left_weight = weight
    return ThresholdScan(best_gain, margin, last_left, left_size, left_weight, n_thresholds)


@inlined
def _add_sample(
    position: int, size: float, weight: float, target_sum: float, stats: NodeStats
) -> tuple[float, float, float]:
    """Return the left side's size, weight and target sum with one more sample."""
    if stats.unit_weights:
        return weight + 1.0, weight + 1.0, target_sum + stats.targets[position]
    return (
        size + stats.sizes[position],
        weight + stats.weights[position],
        target_sum + stats.targets[position],
    )


@inlined
def _sum_chunk(
    chunk: SortedColumn, size: float, weight: float, target_sum: float, mean: float, stats: NodeStats
) -> tuple[float, float, float, float]:
    """Return the left side's three sums after a full chunk, and its largest deviation within the chunk."""
    max_deviation = 0.0
    for i in range(CHUNK_SIZE):
        size, weight, target_sum = _add_sample(position_of(chunk[i]), size, weight, target_sum, stats)
        deviation = abs(target_sum - mean * weight)
        max_deviation = deviation if deviation > max_deviation else max_deviation
    return size, weight, target_sum, max_deviation


@inlined
def _add_to_class(sums: Floats, position: int, stats: NodeStats) -> float:
    """Add a sample's weight to its class, and return the change in that class's proxy term."""
    index = int(stats.targets[position])
    before = sums[index]
    sums[index] = before + stats.weights[position]
    return proxy_term(sums[index], stats) - proxy_term(before, stats)


@inlined
def scan_multiclass(
    column: SortedColumn,
    initial_left: Floats,
    total: Floats,
    min_samples_leaf: float,
    best_gain: float,
    stats: NodeStats,
    sums: Floats,
    right_proxies: Floats,
) -> ThresholdScan:
    """Scan a column for more than two classes. `sums` and `right_proxies` are scratch space.

    Each sample updates only the term of its own class, so the cost does not grow with the number of classes.
    The right side has its own backward pass, since subtracting from the total would lose small weights.
    """
    clear_sums(sums, stats)
    terms = weight = 0.0
    for i in range(len(column) - 1, -1, -1):
        position = position_of(column[i])
        terms += _add_to_class(sums, position, stats)
        weight += stats.weights[position]
        right_proxies[i] = proxy_from_terms(terms, weight, stats)

    terms = 0.0
    for k in range(TARGET, TARGET + stats.n_classes):
        sums[k] = initial_left[k]
        terms += proxy_term(initial_left[k], stats)
    size = initial_left[SIZE]
    weight = initial_left[WEIGHT]
    max_left_size = total[SIZE] - min_samples_leaf
    node_proxy = proxy(total, stats)
    last_left = -1
    margin = left_size = left_weight = 0.0
    n_thresholds = 0
    for i in range(len(column) - 1):
        position = position_of(column[i])
        terms += _add_to_class(sums, position, stats)
        size += stats.sizes[position]
        weight += stats.weights[position]
        is_valid = (
            keys_differ(column[i], column[i + 1]) & (size >= min_samples_leaf) & (size <= max_left_size)
        )
        n_thresholds += is_valid
        gain = proxy_from_terms(terms, weight, stats) + right_proxies[i + 1] - node_proxy
        if is_valid & (gain > best_gain + stats.tolerance):
            margin = gain - best_gain
            best_gain = gain
            last_left = i
            left_size = size
            left_weight = weight
    return ThresholdScan(best_gain, margin, last_left, left_size, left_weight, n_thresholds)
