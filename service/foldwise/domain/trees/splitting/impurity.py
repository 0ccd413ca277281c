"""Tallies of samples, and what a split of them gains.

A gain is the fall in weight times impurity. A tally holds a size, a weight and then either one sum (of the
centred target, or of the second of two classes) or the weight of each class present in the node.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from foldwise.domain.core.arrays import Floats
from foldwise.domain.trees.data.sorted_columns import KEY_SHIFT, POSITION, Words
from foldwise.domain.trees.jit import kernel_step
from foldwise.domain.trees.structure import Records

SIZE, WEIGHT, SUMS = range(3)
# Sizes are sums of fractions, so each test of one allows this much.
SIZE_SLACK = 1e-6

_WHOLE_NUMBERS = np.arange(1 << 16)
X_LOG_X = _WHOLE_NUMBERS * np.log2(_WHOLE_NUMBERS.clip(1))


class Focus(NamedTuple):
    """The node being split, as the scans read it. The arrays are by a sample's position."""

    amounts: Floats
    """What a sample adds to the one sum, or else the place of its class in a tally."""
    weights: Floats
    sizes: Floats
    whole: bool
    """Every weight and size is the number of rows that it stands for."""
    unit: bool
    """Every weight and size is 1, so they need not be read."""
    n_classes: int
    """Those present in the node; 0 for regression."""
    entropy: bool
    tolerance: float
    """Gains this close are equal, and the earlier split wins."""
    x_log_x: Floats


@kernel_step
def summarise(samples: Records, classify: bool, entropy: bool, node: Any, value: Floats) -> None:
    """Set a node's size, weight, impurity and answer. A pure node's impurity is exactly 0."""
    count = weight = first = second = offset = impurity = 0.0
    origin = samples[0].y
    for k in range(len(value)):
        value[k] = 0.0
    for sample in samples:
        count += sample.count
        weight += sample.weight
        if len(value) == 2:
            # A sum in memory waits longer for the one before.
            first += sample.weight * (1.0 - sample.y)
            second += sample.weight * sample.y
        elif classify:
            value[int(sample.y)] += sample.weight
        else:
            offset += sample.weight * (sample.y - origin)
    if len(value) == 2:
        value[0], value[1] = first, second
    if classify:
        for k in range(len(value)):
            if value[k] > 0:
                value[k] /= weight
                impurity += value[k] * (-math.log2(value[k]) if entropy else 1.0 - value[k])
    else:
        value[0] = origin + offset / weight
        for sample in samples:
            impurity += sample.weight * (sample.y - value[0]) * (sample.y - value[0])
        impurity /= weight
    node.n_samples, node.weight, node.impurity = count, weight, impurity


@kernel_step
def sure_up_to(smallest: float, margin: float, least: float, focus: Focus) -> float:
    """The largest leaf size at which a split that won by `margin` is sure to win too.

    Ties are not transitive: after a narrow win, ruling out the runner-up may let in a split between the two.
    """
    return smallest if margin > 2 * focus.tolerance else least


@kernel_step
def tally_width(focus: Focus) -> int:
    return SUMS + (focus.n_classes if focus.n_classes > 2 else 1)


@kernel_step
def clear(tally: Floats, focus: Focus) -> None:
    for k in range(tally_width(focus)):
        tally[k] = 0.0


@kernel_step
def combine(tally: Floats, first: Floats, sign: float, second: Floats, focus: Focus) -> None:
    for k in range(tally_width(focus)):
        tally[k] = first[k] + sign * second[k]


@kernel_step
def tally_run(column: Words, start: int, focus: Focus, tally: Floats) -> int:
    """Tally the samples that have the key of `column[start]`. Returns where they end."""
    many = focus.n_classes > 2
    if many:
        clear(tally, focus)
    last_word, end = column[start] >> KEY_SHIFT << KEY_SHIFT | POSITION, start
    size = weight = amount = 0.0
    for word in column[start:]:
        if word > last_word:
            break
        position = word & POSITION
        end += 1
        if not focus.unit:
            size += focus.sizes[position]
            weight += focus.weights[position]
        if many:
            tally[int(focus.amounts[position])] += focus.weights[position]
        else:
            amount += focus.amounts[position]
    tally[SIZE], tally[WEIGHT] = (float(end - start), float(end - start)) if focus.unit else (size, weight)
    if not many:
        tally[SUMS] = amount
    return end


@kernel_step
def x_log_x(x: float, table: Floats) -> float:
    if x <= 0:
        return 0.0
    if x < len(table) and x == int(x):
        return float(table[int(x)])
    return x * math.log2(x)


@kernel_step
def term(amount: float, focus: Focus) -> float:
    """What one sum contributes to a purity."""
    return x_log_x(amount, focus.x_log_x) if focus.entropy else amount * amount


@kernel_step
def purity(terms: float, weight: float, focus: Focus) -> float:
    """Minus weight times impurity, but for a part that is the same however the samples are divided."""
    if focus.entropy:
        return terms - x_log_x(weight, focus.x_log_x)
    return terms / weight if weight > 0 else 0.0


@kernel_step
def sum_purity(amount: float, weight: float, focus: Focus) -> float:
    terms = term(amount, focus)
    if focus.n_classes:
        terms += term(weight - amount, focus)
    return purity(terms, weight, focus)


@kernel_step
def tally_purity(tally: Floats, focus: Focus) -> float:
    if focus.n_classes <= 2:
        return sum_purity(tally[SUMS], tally[WEIGHT], focus)
    terms = 0.0
    for k in range(SUMS, SUMS + focus.n_classes):
        terms += term(tally[k], focus)
    return purity(terms, tally[WEIGHT], focus)


@kernel_step
def parted_purity(left: Floats, total: Floats, focus: Focus) -> float:
    """The purities of `left` and of the rest of `total`, added."""
    weight, rest = left[WEIGHT], total[WEIGHT] - left[WEIGHT]
    if focus.n_classes <= 2:
        return sum_purity(left[SUMS], weight, focus) + sum_purity(total[SUMS] - left[SUMS], rest, focus)
    left_terms = right_terms = 0.0
    for k in range(SUMS, SUMS + focus.n_classes):
        left_terms += term(left[k], focus)
        right_terms += term(total[k] - left[k], focus)
    return purity(left_terms, weight, focus) + purity(right_terms, rest, focus)
