"""Grow a batch of trees, each depth first."""

from typing import Any

import numpy as np

from foldwise.domain.forest.buffers import Batch, ForestSettings, Scratch
from foldwise.domain.forest.node_stats import max_possible_gain, node_stats, summarise_samples
from foldwise.domain.forest.sampling import balance_classes, draw_samples, random_bits
from foldwise.domain.forest.splitter import find_best_split, key_goes_right, write_split
from foldwise.domain.forest.training import RankedSamples
from foldwise.domain.trees.data.training import SUBSETS
from foldwise.domain.trees.jit import copy_record, inlined, kernel
from foldwise.domain.trees.splitting.impurity import WEIGHT
from foldwise.domain.trees.structure import Records

_LEFT, _RIGHT = range(2)


@kernel
def grow_trees(
    ranked: RankedSamples, settings: ForestSettings, first_tree: int, batch: Batch, scratch: Scratch
) -> tuple[int, int]:
    """Fill the batch with the trees from number `first_tree` on. Returns the numbers of nodes and splits."""
    n_nodes = n_splits = 0
    for tree in range(len(batch.roots)):
        _start_tree(ranked, settings, first_tree + tree, scratch)
        gains = batch.gains[tree]
        reached = batch.reached[tree]
        for feature in range(len(gains)):
            gains[feature] = 0.0
        first_split = n_splits
        for row in range(len(reached)):
            reached[row] = first_split

        min_gain = 0.0
        n_pending = 1
        while n_pending:
            n_pending -= 1
            node = scratch.pending[np.uint32(n_pending)]
            samples = scratch.samples[node.depth & 1][node.start : node.end]
            grown = batch.nodes[np.uint32(n_nodes)]
            grown.parent = node.parent
            grown.depth = node.depth
            grown.size = len(samples)
            n_classes, square_sum = summarise_samples(
                samples, settings, scratch, batch.values[np.uint32(n_nodes)]
            )
            weight = scratch.node_sums[WEIGHT]
            if node.depth == 0:
                min_gain = settings.min_impurity_decrease * weight

            best = scratch.best[0]
            is_split = False
            is_pure = n_classes < 2 and square_sum == 0
            if not is_pure and may_split(grown, settings.max_depth, settings.min_samples_split):
                stats = node_stats(n_classes, square_sum, settings, scratch)
                max_gain = max_possible_gain(samples, square_sum, scratch.node_sums, stats)
                find_best_split(samples, node, max_gain, ranked, settings, stats, scratch)
                is_split = best.gain + stats.tolerance >= min_gain

            reference = n_splits if is_split else ~n_nodes
            if node.depth == 0:
                batch.roots[tree] = reference
            else:
                _link(batch.splits[np.uint32(node.parent_split)], node, weight, reference)
            if is_split:
                children = scratch.samples[~node.depth & 1][node.start : node.end]
                n_left = _partition(samples, ranked, best, children)
                write_split(best, ranked, 2 * n_left < len(samples), batch.splits[np.uint32(n_splits)])
                gains[best.feature] += max(best.gain, 0.0)
                node.parent = n_nodes
                node.parent_split = n_splits
                node.parent_weight = weight
                _replace_by_children(node, scratch.pending[np.uint32(n_pending + 1)], n_left)
                n_pending += 2
                n_splits += 1
            else:
                for i in range(len(samples)):
                    reached[samples[i].index] = reference
            n_nodes += 1

        if n_splits == first_split:
            for row in range(len(reached)):
                reached[row] = batch.roots[tree]
    return n_nodes, n_splits


@inlined
def may_split(node: Any, max_depth: int, min_samples_split: int) -> bool:
    return bool((node.depth < max_depth) & (node.size >= min_samples_split))


@inlined
def _start_tree(ranked: RankedSamples, settings: ForestSettings, number: int, scratch: Scratch) -> None:
    """Draw the tree's samples, and make its root the only pending node."""
    seed = random_bits(random_bits(settings.seed, 0), number)
    samples = scratch.samples[0]
    n_samples = draw_samples(ranked, settings.n_draws, random_bits(seed, 0), scratch.draw_counts, samples)
    if settings.balances_each_tree:
        balance_classes(samples[:n_samples], scratch.left_sums)
    root = scratch.pending[0]
    root.start = root.depth = root.constant_features = 0
    root.end = n_samples
    root.parent = -1
    root.seed = random_bits(seed, 1)


@inlined
def _link(parent: Any, node: Any, weight: float, reference: int) -> None:
    parent.children[np.uint32(node.side)] = reference
    if node.side == _RIGHT:
        parent.right_share = min(weight / node.parent_weight, 1.0)


@inlined
def _partition(samples: Records, ranked: RankedSamples, best: Any, children: Records) -> int:
    """Fill `children` with the left samples from its start and the right ones from its end."""
    feature = np.uint32(best.feature)
    is_subset = ranked.features[feature].split_kind == SUBSETS
    right_subset = best.right_subset
    first_right = best.first_right_key
    last_right = best.last_right_key
    n_left = 0
    last_free = len(samples) - 1
    for i in range(len(samples)):
        key = ranked.keys[samples[i].index, feature]
        is_right = key_goes_right(key, is_subset, right_subset, first_right, last_right)
        # Writing to both ends avoids a jump. The wrong copy is overwritten by a later sample.
        copy_record(children[np.uint32(n_left)], samples[i])
        copy_record(children[np.uint32(last_free)], samples[i])
        n_left += 1 - is_right
        last_free -= is_right
    return n_left


@inlined
def _replace_by_children(node: Any, above: Any, n_left: int) -> None:
    """Turn a node on the stack into its right child, and put its left child above it."""
    node.depth += 1
    copy_record(above, node)
    above.side = _LEFT
    above.end = node.start + n_left
    above.seed = random_bits(node.seed, _LEFT)
    node.side = _RIGHT
    node.start += n_left
    node.seed = random_bits(node.seed, _RIGHT)
