"""Work with the subtrees of a grown tree.

A subtree that keeps the root is given by `splits`: a flag for each node that says whether it is still split.
The flags of nodes below a leaf do not matter.
"""

from typing import Any

import numpy as np

from foldwise.domain.core.arrays import Codes, Flags
from foldwise.domain.trees.growing.buffers import ALTERNATIVE
from foldwise.domain.trees.jit import copy_record, inlined, kernel
from foldwise.domain.trees.structure import Records, Structure, concatenate_records

_NO_ALTERNATIVES = np.empty(0, ALTERNATIVE)


def extract_subtree(
    structure: Structure,
    splits: Flags,
    alternatives: Records = _NO_ALTERNATIVES,
    min_samples_leaf: float = 0.0,
) -> Structure:
    """Copy the subtree's nodes in breadth-first order. The rules are shared, including the unused ones.

    Given the `alternatives` of a tree grown for several leaf sizes, it follows those for `min_samples_leaf`.
    """
    nodes = np.empty_like(structure.nodes)
    sources = np.empty(len(structure.nodes), np.int32)
    n_nodes = _copy_nodes(structure.nodes, splits, alternatives, min_samples_leaf, nodes, sources)
    return structure._replace(nodes=nodes[:n_nodes], values=structure.values.take(sources[:n_nodes], axis=0))


@kernel
def _copy_nodes(
    old: Records, splits: Flags, alternatives: Records, min_samples_leaf: float, new: Records, sources: Codes
) -> int:
    """Fill `new`, note in `sources` the old index of each new node, and return the number of new nodes."""
    sources[0] = 0
    new[0].parent = -1
    n_nodes = 1
    index = 0
    while index < n_nodes:
        while len(alternatives) and alternatives[sources[index]].leaf_size_bound < min_samples_leaf:
            sources[index] = alternatives[sources[index]].node
        parent = new[index].parent
        copy_record(new[index], old[sources[index]])
        node = new[index]
        node.parent = parent
        node.depth = new[parent].depth + 1 if index else 0
        if not splits[sources[index]]:
            _make_leaf(node)
        for branch in range(node.n_children):
            sources[n_nodes + branch] = node.first_child + branch
            new[n_nodes + branch].parent = index
        node.first_child = n_nodes
        n_nodes += node.n_children
        index += 1
    return n_nodes


@inlined
def _make_leaf(node: Any) -> None:
    node.n_children = node.first_rule = node.n_rules = 0
    node.missing = -1
    node.gain = 0.0


def without_unused_rules(structure: Structure) -> Structure:
    """Return a copy that keeps only the rules and categories to which its nodes refer."""
    nodes = concatenate_records(structure.nodes)
    nodes["first_rule"], rules = _gather_slices(structure.rules, nodes["first_rule"], nodes["n_rules"])
    rules["first_category"], categories = _gather_slices(
        structure.categories, rules["first_category"], rules["n_categories"]
    )
    return Structure(nodes, structure.values, rules, categories)


def _gather_slices(items: Records, starts: Codes, lengths: Codes) -> tuple[Records, Records]:
    """Concatenate slices of `items`. Return where each slice now starts, and the concatenation."""
    new_starts = lengths.cumsum() - lengths
    indices = np.repeat(starts - new_starts, lengths) + np.arange(lengths.sum())
    return new_starts, items.take(indices, axis=0)


def last_common_nodes(first: Structure, second: Structure) -> Codes:
    """Map each node of `first` to the deepest node of `second` that all of its rows are sure to reach.

    Both trees must come from the same growth, so that equal rule indices mean equal splits.
    """
    common = np.zeros(len(first.nodes), np.int32)
    _last_common_nodes(first.nodes, second.nodes, common)
    return common


@kernel
def _last_common_nodes(first: Records, second: Records, common: Codes) -> None:
    for index in range(len(first)):
        node = first[index]
        counterpart = second[common[index]]
        same_split = counterpart.n_children > 0 and counterpart.first_rule == node.first_rule
        for branch in range(node.n_children):
            common[node.first_child + branch] = (
                counterpart.first_child + branch if same_split else common[index]
            )


def first_nodes_testing(structure: Structure, feature: int) -> Codes:
    """Map each node to its highest ancestor that has a rule on the feature, or to itself if none has."""
    first_nodes = np.arange(len(structure.nodes), dtype=np.int32)
    _first_nodes_testing(structure.nodes, structure.rules, feature, first_nodes)
    return first_nodes


@kernel
def _first_nodes_testing(nodes: Records, rules: Records, feature: int, first_nodes: Codes) -> None:
    for index in range(len(nodes)):
        node = nodes[index]
        is_tested = first_nodes[index] != index
        for rule in range(node.first_rule, node.first_rule + node.n_rules):
            is_tested |= rules[rule].feature == feature
        for child in range(node.first_child, node.first_child + node.n_children):
            first_nodes[child] = first_nodes[index] if is_tested else child


def nodes_in_subtrees(structure: Structure, splits: Flags, reached: Codes) -> tuple[Codes, Codes]:
    """Find where rows end in each of several subtrees, given the nodes that they reach in the whole tree.

    `splits` has the shape (subtrees, nodes). The results are the end nodes, in shape (subtrees, rows), and
    each subtree's number of leaves.
    """
    end_nodes = np.empty((len(splits), len(reached)), np.int32)
    n_leaves = np.empty(len(splits), np.int32)
    parents = np.ascontiguousarray(structure.nodes["parent"])
    _nodes_in_subtrees(parents, splits, reached, np.empty(len(parents), np.int32), end_nodes, n_leaves)
    return end_nodes, n_leaves


def count_leaves(structure: Structure, splits: Flags) -> int:
    _, n_leaves = nodes_in_subtrees(structure, splits[None, :], np.empty(0, np.int32))
    return int(n_leaves[0])


@kernel
def _nodes_in_subtrees(
    parents: Codes, splits: Flags, reached: Codes, kept_ancestors: Codes, end_nodes: Codes, n_leaves: Codes
) -> None:
    """`kept_ancestors` is scratch space that maps a kept node to itself, and a pruned one to its leaf."""
    for subtree in range(len(splits)):
        is_split = splits[subtree]
        kept_ancestors[0] = 0
        leaves = int(not is_split[0])
        for node in range(1, len(parents)):
            ancestor = kept_ancestors[np.uint32(parents[node])]
            is_kept = is_split[np.uint32(ancestor)]
            kept_ancestors[node] = node if is_kept else ancestor
            leaves += is_kept & (not is_split[node])
        n_leaves[subtree] = leaves
        for i in range(len(reached)):
            end_nodes[subtree, i] = kept_ancestors[np.uint32(reached[i])]
