"""Find surrogate splits: rules on other features that predict a node's primary split.

They route the rows that lack the primary feature (Breiman and others, 1984). A surrogate's agreement is the
weight that it sends the same way as the primary split.
"""

from typing import Any

from foldwise.domain.core.arrays import Codes, Floats
from foldwise.domain.trees.data.sorted_columns import (
    SortedColumn,
    count_known,
    is_constant,
    keys_differ,
    position_of,
)
from foldwise.domain.trees.data.training import THRESHOLD, TrainingArrays
from foldwise.domain.trees.growing.buffers import (
    GrowingData,
    GrowthSettings,
    ScratchBuffers,
    TreeBuffers,
    add_rule,
)
from foldwise.domain.trees.jit import inlined
from foldwise.domain.trees.prediction.routing import NO_ANSWER
from foldwise.domain.trees.splitting.node_stats import RELATIVE_TOLERANCE
from foldwise.domain.trees.splitting.rules import list_binary_categories, threshold_after
from foldwise.domain.trees.structure import Records

MAX_SURROGATES = 5
# A threshold that sets a single row apart agrees by chance, so each side needs this many rows, as in rpart.
_MIN_SIDE = 2


@inlined
def add_surrogates(
    tree: TreeBuffers,
    node: Any,
    data: GrowingData,
    start: int,
    samples: Records,
    training: TrainingArrays,
    settings: GrowthSettings,
    scratch: ScratchBuffers,
) -> None:
    """Add, best first, the surrogates that agree more than sending every row to the heavier side would.

    Every feature must have a sorted column, since a histogram does not know the branch of each sample. The
    search for the primary split is over, so its buffers are reused: a SPLIT_INFO's gain holds the agreement.
    """
    split_infos = scratch.split_infos
    sides = scratch.categories.sides
    branches = scratch.partition.branches
    known_weight = branches[0].weight + branches[1].weight
    tolerance = RELATIVE_TOLERANCE * known_weight
    # A signed weight is positive if the primary split sends the sample left, and 0 if it cannot route it.
    signed_weights = scratch.targets
    for i in range(len(samples)):
        branch = scratch.partition.branch_of[i]
        signed_weights[i] = samples[i].weight if branch == 0 else -samples[i].weight if branch == 1 else 0.0

    primary_feature = tree.structure.rules[node.first_rule].feature
    for feature in range(len(split_infos)):
        column = data.columns[feature][start : start + len(samples)]
        split = split_infos[feature]
        split.gain = 0.0
        if feature != primary_feature and not is_constant(column):
            known = column[: count_known(column)]
            if training.feature_info[feature].split_kind == THRESHOLD:
                _find_threshold_surrogate(known, signed_weights, scratch.sizes, tolerance, split)
            else:
                split.gain = _find_categorical_surrogate(
                    known, signed_weights, node.missing, tolerance, sides
                )

    for _ in range(settings.max_surrogates):
        best_feature = -1
        best_agreement = branches[node.missing].weight
        for feature in range(len(split_infos)):
            if split_infos[feature].gain > best_agreement + tolerance:
                best_feature = feature
                best_agreement = split_infos[feature].gain
        if best_feature < 0:
            return
        column = data.columns[best_feature][start : start + len(samples)]
        split = split_infos[best_feature]
        split.gain = 0.0
        rule = add_rule(tree, node, best_feature)
        rule.agreement = best_agreement / known_weight
        if training.feature_info[best_feature].split_kind == THRESHOLD:
            rule.threshold = threshold_after(
                column, split.last_left, best_feature, samples, data.layout, training, settings
            )
            rule.low_branch = split.low_branch
        else:
            # Later features have overwritten `sides`, so they are computed again.
            known = column[: count_known(column)]
            _find_categorical_surrogate(known, signed_weights, node.missing, tolerance, sides)
            list_binary_categories(tree, rule, known, sides, False)


@inlined
def _find_threshold_surrogate(
    known: SortedColumn, signed_weights: Floats, sizes: Floats, tolerance: float, split: Any
) -> None:
    """Write to `split` the threshold and direction that agree most with the primary split."""
    left_weight = right_weight = total_size = 0.0
    for entry in known:
        signed_weight = signed_weights[position_of(entry)]
        left_weight += max(signed_weight, 0.0)
        right_weight += max(-signed_weight, 0.0)
        total_size += sizes[position_of(entry)] if signed_weight else 0.0
    signed_sum = size = 0.0
    for i in range(len(known) - 1):
        position = position_of(known[i])
        signed_weight = signed_weights[position]
        signed_sum += signed_weight
        size += sizes[position] if signed_weight else 0.0
        if_low_goes_left = right_weight + signed_sum
        if_low_goes_right = left_weight - signed_sum
        agreement = max(if_low_goes_left, if_low_goes_right)
        is_valid = (
            keys_differ(known[i], known[i + 1]) & (size >= _MIN_SIDE) & (size <= total_size - _MIN_SIDE)
        )
        if is_valid & (agreement > split.gain + tolerance):
            split.gain = agreement
            split.last_left = i
            split.low_branch = if_low_goes_right > if_low_goes_left


@inlined
def _find_categorical_surrogate(
    known: SortedColumn, signed_weights: Floats, heavier_side: int, tolerance: float, sides: Codes
) -> float:
    """Send each category the way that most of its weight goes, and return the agreement."""
    agreement = signed_sum = weight = 0.0
    n_categories = 0
    for i in range(len(known)):
        signed_weight = signed_weights[position_of(known[i])]
        signed_sum += signed_weight
        weight += abs(signed_weight)
        if i + 1 == len(known) or keys_differ(known[i], known[i + 1]):
            if weight == 0:
                sides[n_categories] = NO_ANSWER
            elif abs(signed_sum) <= tolerance:
                sides[n_categories] = heavier_side
            else:
                sides[n_categories] = signed_sum < 0
            agreement += (weight + abs(signed_sum)) / 2
            signed_sum = weight = 0.0
            n_categories += 1
    return agreement
