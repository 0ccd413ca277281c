"""Impurity criteria (Gini, entropy and squared error), computed from the sums of a set of samples.

The sums are a vector: the samples' size, their weight, and from index TARGET on their target sums. Regression
has one target sum, of the weighted and centred target. Two classes also have one, the weight of the second
class. More classes have the weight of each class that is present in the node.

As in scikit-learn, splits are compared by a proxy: minus weight times impurity, without the terms that are
the same however the samples are divided. A split's gain is its children's proxies minus the node's.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from foldwise.domain.core.arrays import Floats
from foldwise.domain.trees.data.sorted_columns import MAX_POSITION, SortedColumn, position_of, with_position
from foldwise.domain.trees.jit import inlined
from foldwise.domain.trees.structure import Records

# These index a vector of sums.
SIZE, WEIGHT, TARGET = range(3)
# A size may be a sum of fractions, so every comparison with a limit allows for this much rounding.
SIZE_TOLERANCE = 1e-6

# Most weights are whole numbers, for which looking up x log2(x) is faster than computing it.
_WHOLE_NUMBERS = np.arange(2**16)
X_LOG_X_TABLE = _WHOLE_NUMBERS * np.log2(_WHOLE_NUMBERS.clip(1))


class NodeStats(NamedTuple):
    """What the split search reads of a node. The first three arrays are indexed by an entry's position."""

    targets: Floats
    """What a sample adds to the single target sum or, with over two classes, its class's index in sums."""
    weights: Floats
    sizes: Floats
    weights_are_counts: bool
    """Every weight and size is the whole number of rows that the sample stands for."""
    unit_weights: bool
    """Every weight and size is 1, so those arrays need not be read."""
    n_classes: int
    """The number of classes that are present in the node, or 0 for regression."""
    uses_entropy: bool
    tolerance: float
    """Gains that differ by no more than this are tied, and the split that was found first wins."""
    x_log_x_table: Floats


@inlined
def summarise_node(
    samples: Records, is_classification: bool, uses_entropy: bool, node: Any, value: Floats
) -> None:
    """Set a node's number of samples, weight, impurity and value. A pure node's impurity is exactly 0."""
    count = weight = 0.0
    first_class_weight = second_class_weight = 0.0
    # Summing the differences from one of the targets keeps precision when all are far from 0.
    origin = samples[0].y
    difference_sum = 0.0
    for k in range(len(value)):
        value[k] = 0.0
    for sample in samples:
        count += sample.count
        weight += sample.weight
        if len(value) == 2:
            # Two classes are added up in local variables, which is faster than in the array.
            first_class_weight += sample.weight * (1.0 - sample.y)
            second_class_weight += sample.weight * sample.y
        elif is_classification:
            value[int(sample.y)] += sample.weight
        else:
            difference_sum += sample.weight * (sample.y - origin)
    if len(value) == 2:
        value[0] = first_class_weight
        value[1] = second_class_weight
    impurity = 0.0
    if is_classification:
        for k in range(len(value)):
            if value[k] > 0:
                value[k] /= weight
                impurity += value[k] * (-math.log2(value[k]) if uses_entropy else 1.0 - value[k])
    else:
        value[0] = origin + difference_sum / weight
        for sample in samples:
            impurity += sample.weight * (sample.y - value[0]) * (sample.y - value[0])
        impurity /= weight
    node.n_samples = count
    node.weight = weight
    node.impurity = impurity


@inlined
def leaf_size_bound(smaller_side: float, margin: float, min_samples_leaf: float, stats: NodeStats) -> float:
    """Return the largest `min_samples_leaf` for which a split that won by `margin` is sure to win too.

    That is usually the size of its smaller side. But ties are not transitive: after a narrow win, ruling out
    the runner-up may let in a split between the two. A narrow win thus holds only for the current limit.
    """
    return smaller_side if margin > 2 * stats.tolerance else min_samples_leaf


@inlined
def _n_sums(stats: NodeStats) -> int:
    return TARGET + (stats.n_classes if stats.n_classes > 2 else 1)


@inlined
def clear_sums(sums: Floats, stats: NodeStats) -> None:
    for k in range(_n_sums(stats)):
        sums[k] = 0.0


@inlined
def add_sums(result: Floats, first: Floats, sign: float, second: Floats, stats: NodeStats) -> None:
    """Set `result` to `first + sign * second`."""
    for k in range(_n_sums(stats)):
        result[k] = first[k] + sign * second[k]


@inlined
def sum_equal_keys(column: SortedColumn, start: int, stats: NodeStats, sums: Floats) -> int:
    """Compute the sums of the entries that have the key of `column[start]`, and return where they end."""
    is_multiclass = stats.n_classes > 2
    if is_multiclass:
        clear_sums(sums, stats)
    last_possible_entry = with_position(column[start], MAX_POSITION)
    end = start
    size = weight = target_sum = 0.0
    for entry in column[start:]:
        if entry > last_possible_entry:
            break
        position = position_of(entry)
        end += 1
        if not stats.unit_weights:
            size += stats.sizes[position]
            weight += stats.weights[position]
        if is_multiclass:
            sums[int(stats.targets[position])] += stats.weights[position]
        else:
            target_sum += stats.targets[position]
    sums[SIZE] = float(end - start) if stats.unit_weights else size
    sums[WEIGHT] = float(end - start) if stats.unit_weights else weight
    if not is_multiclass:
        sums[TARGET] = target_sum
    return end


@inlined
def x_log_x(x: float, table: Floats) -> float:
    if x <= 0:
        return 0.0
    if x < len(table) and x == int(x):
        return float(table[int(x)])
    return x * math.log2(x)


@inlined
def proxy_term(target_sum: float, stats: NodeStats) -> float:
    """Return what one target sum contributes to a proxy."""
    return x_log_x(target_sum, stats.x_log_x_table) if stats.uses_entropy else target_sum * target_sum


@inlined
def proxy_from_terms(terms: float, weight: float, stats: NodeStats) -> float:
    """Return the proxy of a set of samples, given the total of their `proxy_term`s."""
    if stats.uses_entropy:
        return terms - x_log_x(weight, stats.x_log_x_table)
    return terms / weight if weight > 0 else 0.0


@inlined
def single_sum_proxy(target_sum: float, weight: float, stats: NodeStats) -> float:
    """Return the proxy of a set of samples, for regression or two classes."""
    terms = proxy_term(target_sum, stats)
    if stats.n_classes:
        terms += proxy_term(weight - target_sum, stats)
    return proxy_from_terms(terms, weight, stats)


@inlined
def proxy(sums: Floats, stats: NodeStats) -> float:
    if stats.n_classes <= 2:
        return single_sum_proxy(sums[TARGET], sums[WEIGHT], stats)
    terms = 0.0
    for k in range(TARGET, TARGET + stats.n_classes):
        terms += proxy_term(sums[k], stats)
    return proxy_from_terms(terms, sums[WEIGHT], stats)


@inlined
def binary_split_proxy(left: Floats, total: Floats, stats: NodeStats) -> float:
    """Return the proxy of the sums `left` plus the proxy of the rest of `total`."""
    left_weight = left[WEIGHT]
    right_weight = total[WEIGHT] - left[WEIGHT]
    if stats.n_classes <= 2:
        left_proxy = single_sum_proxy(left[TARGET], left_weight, stats)
        return left_proxy + single_sum_proxy(total[TARGET] - left[TARGET], right_weight, stats)
    left_terms = right_terms = 0.0
    for k in range(TARGET, TARGET + stats.n_classes):
        left_terms += proxy_term(left[k], stats)
        right_terms += proxy_term(total[k] - left[k], stats)
    left_proxy = proxy_from_terms(left_terms, left_weight, stats)
    return left_proxy + proxy_from_terms(right_terms, right_weight, stats)
