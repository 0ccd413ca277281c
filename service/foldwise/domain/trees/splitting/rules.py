"""Record a node's chosen split as a rule, and mark the branch that each of its samples takes."""

from typing import Any

import numpy as np

from foldwise.domain.core.arrays import Codes
from foldwise.domain.trees.data.addresses import floats_at
from foldwise.domain.trees.data.presort import count_at_most
from foldwise.domain.trees.data.root import HistogramLayout, bin_of_bucket
from foldwise.domain.trees.data.sorted_columns import (
    MISSING_KEY,
    SortedColumn,
    count_known,
    key_of,
    keys_differ,
    position_of,
)
from foldwise.domain.trees.data.training import MULTIWAY, ONE_AGAINST_REST, THRESHOLD, TrainingArrays
from foldwise.domain.trees.growing.buffers import (
    GrowingData,
    GrowthSettings,
    ScratchBuffers,
    TreeBuffers,
    add_category,
    add_rule,
)
from foldwise.domain.trees.jit import inlined
from foldwise.domain.trees.prediction.routing import NO_ANSWER, category_branch, read_cell
from foldwise.domain.trees.splitting.histogram import branches_from_buckets, node_column
from foldwise.domain.trees.splitting.midpoints import midpoint
from foldwise.domain.trees.structure import Records

# More empty branches than this are merged into one. Otherwise two columns of 10,000 categories each would
# make 10^8 leaves.
MAX_EMPTY_BRANCHES = 64


@inlined
def write_split(
    tree: TreeBuffers,
    node: Any,
    feature: int,
    pending: Any,
    data: GrowingData,
    training: TrainingArrays,
    settings: GrowthSettings,
    scratch: ScratchBuffers,
) -> None:
    """Give the node the rule of the feature's best split, and fill `scratch.partition.branch_of`."""
    split = scratch.split_infos[feature]
    info = training.feature_info[feature]
    samples = data.samples[pending.start :][: pending.n_own]
    column, is_binned = node_column(feature, pending, data, scratch.histogram)
    known = column[: count_known(column)]
    branch_of = scratch.histogram.branch_of if is_binned else scratch.partition.branch_of
    node.first_rule = tree.used[0].rules
    node.n_rules = 0
    node.n_children = 2
    rule = add_rule(tree, node, feature)
    missing_side = NO_ANSWER
    if info.split_kind == THRESHOLD:
        rule.threshold = threshold_after(
            column, split.last_left, feature, samples, data.layout, training, settings
        )
        missing_side = 1 - split.missing_left
        for i in range(len(known)):
            branch_of[position_of(known[i])] = i > split.last_left
    else:
        if info.split_kind == MULTIWAY:
            node.n_children = _list_multiway_categories(tree, rule, known, info.n_categories)
        else:
            left_only = info.split_kind == ONE_AGAINST_REST
            missing_side = list_binary_categories(tree, rule, known, scratch.categories.sides, left_only)
        code = branch = -1
        for entry in known:
            if key_of(entry) != code:
                code = key_of(entry)
                branch = category_branch(rule, tree.structure.categories, code)
            branch_of[position_of(entry)] = branch
    for entry in column[len(known) :]:
        branch_of[position_of(entry)] = node.n_children
    if is_binned:
        branches_from_buckets(feature, samples, data.layout, scratch.histogram, scratch.partition.branch_of)

    node.missing = NO_ANSWER
    if settings.tries_missing_on_each_side and len(known) < len(column):
        node.missing = missing_side
    elif settings.tries_missing_on_each_side and info.split_kind == ONE_AGAINST_REST:
        node.missing = rule.other


@inlined
def list_binary_categories(
    tree: TreeBuffers, rule: Any, known: SortedColumn, sides: Codes, left_only: bool
) -> int:
    """List each category of the column in the rule with its side. With `left_only`, all others go right.

    The result is the next element of `sides`, which is the side of the missing cells if the node has any.
    """
    n_categories = 0
    for i in range(len(known)):
        if i == 0 or keys_differ(known[i], known[i - 1]):
            side = sides[n_categories]
            if side == 0 or (side == 1 and not left_only):
                add_category(tree, rule, key_of(known[i]), side)
            n_categories += 1
    if left_only:
        rule.other = 1
    return int(sides[n_categories])


@inlined
def _list_multiway_categories(tree: TreeBuffers, rule: Any, known: SortedColumn, n_categories: int) -> int:
    """Give each category of the training set its own branch, and return the number of branches."""
    n_present = 1
    for i in range(1, len(known)):
        n_present += keys_differ(known[i], known[i - 1])
    if n_categories - n_present <= MAX_EMPTY_BRANCHES:
        for code in range(n_categories):
            add_category(tree, rule, code, code)
        return n_categories
    for i in range(len(known)):
        if i == 0 or keys_differ(known[i], known[i - 1]):
            add_category(tree, rule, key_of(known[i]), rule.n_categories)
    rule.other = n_present
    return n_present + 1


@inlined
def threshold_after(
    column: SortedColumn,
    last_left: int,
    feature: int,
    samples: Records,
    layout: HistogramLayout,
    training: TrainingArrays,
    settings: GrowthSettings,
) -> Any:
    """Return the threshold that separates the entries up to `last_left` from the rest."""
    below = column[last_left]
    above = column[last_left + 1]
    if key_of(above) == MISSING_KEY:
        return np.inf
    if training.quantile_edges.shape[1]:
        return training.quantile_edges[feature, key_of(below)]
    low = read_cell(training.matrix, feature, _row_of(below, feature, samples, layout))
    high = read_cell(training.matrix, feature, _row_of(above, feature, samples, layout))
    middle = midpoint(low, high)
    if not settings.traits.thresholds_are_values:
        return middle
    # The small allowance lets a value at the midpoint itself qualify, however the two were rounded.
    value = _largest_training_value(training, feature, low, middle + 1e-9 * (high / 2 - low / 2))
    # Adding 0 turns -0 into 0, so that it does not matter which of two such rows was read.
    return (value if value < high else low) + 0.0


@inlined
def _row_of(entry: int, feature: int, samples: Records, layout: HistogramLayout) -> Any:
    """Return a row of the table that has the entry's value."""
    position = position_of(entry)
    if layout.is_binned[feature]:
        return layout.bin_rows[bin_of_bucket(position, layout)]
    return samples[position].row


@inlined
def _largest_training_value(training: TrainingArrays, feature: int, low: float, limit: float) -> Any:
    """Return the largest value in the whole training set that is at most `limit`. `low` is one such value."""
    order = training.order[feature]
    values = floats_at(training.matrix.addresses[feature])
    end = count_at_most(values, order, limit)
    while end and values[order[end - 1]] > low:
        end -= 1
        if training.repeats[order[end]]:
            return values[order[end]]
    return low
