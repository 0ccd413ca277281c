"""The growing loop of all three algorithms. It works depth first from an explicit stack."""

from typing import Any

import numpy as np

from foldwise.domain.trees.data.training import TrainingArrays
from foldwise.domain.trees.growing.buffers import (
    GrowingData,
    GrowthSettings,
    PartitionBuffers,
    ScratchBuffers,
    TreeBuffers,
    add_node,
)
from foldwise.domain.trees.growing.partition import (
    assign_branch,
    copy_columns,
    copy_samples,
    measure_branches,
    partition_columns,
    partition_samples,
    switch_to_copy,
)
from foldwise.domain.trees.jit import copy_record, inlined, kernel
from foldwise.domain.trees.prediction.routing import NO_ANSWER, choose_branch
from foldwise.domain.trees.splitting.histogram import build_histograms, subtract_siblings
from foldwise.domain.trees.splitting.impurity import SIZE_TOLERANCE, NodeStats, summarise_node
from foldwise.domain.trees.splitting.node_stats import compute_node_stats
from foldwise.domain.trees.splitting.rules import write_split
from foldwise.domain.trees.splitting.splitter import find_best_split
from foldwise.domain.trees.splitting.surrogates import add_surrogates
from foldwise.domain.trees.structure import Records


@kernel
def grow_nodes(
    tree: TreeBuffers,
    data: GrowingData,
    training: TrainingArrays,
    settings: GrowthSettings,
    scratch: ScratchBuffers,
    limits: Records,
    sample_budget: int,
) -> None:
    """Split pending nodes until none is left, a buffer passes its limit, or the sample budget is spent."""
    used = tree.used[0]
    limit = limits[0]
    while used.stack and sample_budget > 0:
        pending = tree.stack[used.stack - 1]
        if (
            used.nodes > limit.nodes
            or used.rules > limit.rules
            or used.categories > limit.categories
            or used.stack > limit.stack
            or sample_capacity_needed(pending) > limit.samples
        ):
            return
        sample_budget -= pending.n_own + pending.n_missing
        used.stack -= 1
        # The node's children will overwrite its record on the stack.
        copy_record(scratch.current[0], pending)
        _grow_node(tree, scratch.current[0], data, training, settings, scratch)


@inlined
def sample_capacity_needed(pending: Any) -> int:
    """Return how long `GrowingData` must be for a copy of the node's samples, or 0 if it makes no copy."""
    may_copy = pending["n_missing"] > 0 or pending["end_leaf_size"] - pending["first_leaf_size"] > 1
    return int(pending["free_start"] + pending["n_own"] + pending["n_missing"]) if may_copy else 0


@inlined
def _grow_node(
    tree: TreeBuffers,
    pending: Any,
    data: GrowingData,
    training: TrainingArrays,
    settings: GrowthSettings,
    scratch: ScratchBuffers,
) -> None:
    """Compute a node's value, and split it unless a stopping rule applies."""
    node = tree.structure.nodes[pending.node]
    value = tree.structure.values[pending.node]
    if pending.n_missing:
        copy_samples(data.samples, pending)
    start = pending.free_start if pending.n_missing else pending.start
    samples = data.samples[start:][: pending.n_own + pending.n_missing]
    summarise_node(samples, settings.n_classes > 0, settings.uses_entropy, node, value)
    size = node.weight if settings.traits.sizes_are_weights else node.n_samples
    min_samples_leaf = settings.leaf_sizes[pending.first_leaf_size]
    if node.impurity == 0 or not _may_split(size, node.depth, min_samples_leaf, settings):
        return
    # A leaf needs no sorted columns, so they are copied only now.
    if pending.n_missing:
        copy_columns(data.columns, pending)
        switch_to_copy(pending)

    stats = compute_node_stats(samples, node, value, settings, scratch)
    bucket_stats = build_histograms(pending.node, samples, stats, data.layout, scratch)
    feature = find_best_split(
        data,
        pending,
        samples,
        training,
        min_samples_leaf - SIZE_TOLERANCE,
        settings,
        stats,
        bucket_stats,
        scratch,
    )
    if feature < 0:
        return
    split = scratch.split_infos[feature]
    _add_alternative(tree, pending, size, split.leaf_size_bound, data, settings)
    node.gain = max(split.gain, 0.0)
    if node.gain >= settings.min_gain:
        _split_node(tree, pending, feature, data, training, settings, stats, scratch)


@inlined
def _split_node(
    tree: TreeBuffers,
    pending: Any,
    feature: int,
    data: GrowingData,
    training: TrainingArrays,
    settings: GrowthSettings,
    stats: NodeStats,
    scratch: ScratchBuffers,
) -> None:
    """Record the feature's best split, partition the node's samples by it, and push the children."""
    node = tree.structure.nodes[pending.node]
    partition = scratch.partition
    samples = data.samples[pending.start :][: pending.n_own]
    write_split(tree, node, feature, pending, data, training, settings, scratch)
    branches = partition.branches[: node.n_children + 1]
    measure_branches(samples, node.n_children, stats.unit_weights, partition)
    largest_child = np.inf
    if not settings.traits.fractional_missing:
        if node.missing == NO_ANSWER:
            node.missing = branches[1].weight >= branches[0].weight
        if settings.max_surrogates:
            add_surrogates(tree, node, data, pending.start, samples, training, settings, scratch)
        if branches[-1].n_samples:
            _route_missing(tree, node, samples, training, partition)
            measure_branches(samples, node.n_children, stats.unit_weights, partition)
        largest_child = max(branches[0].count, branches[1].count)
    partition_samples(samples, node.n_children, partition)
    largest_branch = _add_children(tree, pending, branches)
    # If no child can be split, none needs sorted columns or histograms.
    if _may_split(largest_child, node.depth + 1, settings.leaf_sizes[pending.first_leaf_size], settings):
        partition_columns(
            data.columns, pending.start, pending.n_own, node.n_children, partition, scratch.spare_entries
        )
        if not branches[-1].n_samples:
            child = node.first_child + largest_branch
            subtract_siblings(child, samples, branches[largest_branch], stats, data.layout, scratch.histogram)


@inlined
def _may_split(size: float, depth: int, min_samples_leaf: float, settings: GrowthSettings) -> bool:
    min_size = max(settings.min_samples_split, 2 * min_samples_leaf)
    return depth < settings.max_depth and size + SIZE_TOLERANCE >= min_size


@inlined
def _add_alternative(
    tree: TreeBuffers,
    pending: Any,
    size: float,
    leaf_size_bound: float,
    data: GrowingData,
    settings: GrowthSettings,
) -> None:
    """Give the trees whose `min_samples_leaf` is above the split's bound another node to grow from.

    The split was found for the smallest leaf size, and is also the best for every size up to its bound. The
    larger sizes search again, on a copy of the node's samples.
    """
    first_above = pending.first_leaf_size + 1
    while first_above < pending.end_leaf_size and settings.leaf_sizes[first_above] <= leaf_size_bound:
        first_above += 1
    if first_above == pending.end_leaf_size:
        return
    nodes = tree.structure.nodes
    alternative = tree.alternatives[pending.node]
    alternative.leaf_size_bound = settings.leaf_sizes[first_above - 1]
    alternative.node = add_node(tree, pending.node, nodes[pending.node].depth)
    copy_record(nodes[alternative.node], nodes[pending.node])
    if _may_split(size, nodes[pending.node].depth, settings.leaf_sizes[first_above], settings):
        copy_samples(data.samples, pending)
        copy_columns(data.columns, pending)
        pushed = _push_copy(tree, pending, alternative.node)
        pushed.first_leaf_size = first_above
        switch_to_copy(pushed)
        pending.free_start = pushed.free_start
    pending.end_leaf_size = first_above


@inlined
def _route_missing(
    tree: TreeBuffers, node: Any, samples: Records, training: TrainingArrays, partition: PartitionBuffers
) -> None:
    """Send each sample that lacks the tested value, whole, down the branch that a prediction would take."""
    n_branches = node.n_children
    for i in range(len(samples)):
        if partition.branch_of[i] == n_branches:
            partition.branch_of[i] = choose_branch(tree.structure, node, training.matrix, samples[i].row)[0]


@inlined
def _add_children(tree: TreeBuffers, pending: Any, branches: Records) -> int:
    """Add a child for each branch, push those that have samples, and return the branch that has the most.

    That child is pushed last. It is thus grown next, while the buffers still hold its parent's histograms.
    """
    node = tree.structure.nodes[pending.node]
    n_branches = len(branches) - 1
    node.first_child = tree.used[0].nodes
    largest = 0
    for branch in range(n_branches):
        add_node(tree, pending.node, node.depth + 1)
        largest = branch if branches[branch].n_samples > branches[largest].n_samples else largest
    for i in range(largest + 1, largest + 1 + n_branches):
        branch = i if i < n_branches else i - n_branches
        if branches[branch].n_samples:
            child = _push_copy(tree, pending, node.first_child + branch)
            assign_branch(child, pending.start, branches, branch)
    return largest


@inlined
def _push_copy(tree: TreeBuffers, pending: Any, node: int) -> Any:
    """Push a copy of the record `pending` that stands for another node, and return the copy."""
    index = tree.used[0].stack
    tree.used[0].stack += 1
    copy_record(tree.stack[index], pending)
    tree.stack[index].node = node
    return tree.stack[index]
