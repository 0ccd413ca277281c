"""Pick a tree out of a larger one. A cut of a tree is a flag for each node: does it still split?"""

from typing import Any

import numpy as np

from foldwise.domain.core.arrays import Codes, Flags
from foldwise.domain.trees.growing.buffers import FORK
from foldwise.domain.trees.jit import copy_record, kernel, kernel_step
from foldwise.domain.trees.structure import Records, Structure, joined

_NO_FORKS = np.empty(0, FORK)


def extract(
    structure: Structure, splits: Flags, forks: Records = _NO_FORKS, leaf_size: float = 0.0
) -> Structure:
    """The nodes that can be reached, numbered level by level. The rules are shared, unused ones too."""
    nodes, sources = np.empty_like(structure.nodes), np.empty(len(structure.nodes), np.int32)
    n_nodes = _extract(structure.nodes, splits, forks, leaf_size, nodes, sources)
    return structure._replace(nodes=nodes[:n_nodes], values=structure.values.take(sources[:n_nodes], axis=0))


@kernel
def _extract(
    old: Records, splits: Flags, forks: Records, leaf_size: float, new: Records, sources: Codes
) -> int:
    sources[0], new[0].parent, n_nodes, at = 0, -1, 1, 0
    while at < n_nodes:
        while len(forks) and forks[sources[at]].sure_up_to < leaf_size:
            sources[at] = forks[sources[at]].alternative
        parent = new[at].parent
        copy_record(new[at], old[sources[at]])
        node = new[at]
        node.parent, node.depth = parent, new[parent].depth + 1 if at else 0
        if not splits[sources[at]]:
            _make_leaf(node)
        for branch in range(node.n_children):
            sources[n_nodes + branch], new[n_nodes + branch].parent = node.first_child + branch, at
        node.first_child = n_nodes
        n_nodes += node.n_children
        at += 1
    return n_nodes


@kernel_step
def _make_leaf(node: Any) -> None:
    node.n_children, node.first_rule, node.n_rules, node.missing, node.gain = 0, 0, 0, -1, 0.0


def without_unused_rules(structure: Structure) -> Structure:
    nodes = joined(structure.nodes)
    nodes["first_rule"], rules = _gather(structure.rules, nodes["first_rule"], nodes["n_rules"])
    rules["first_category"], categories = _gather(
        structure.categories, rules["first_category"], rules["n_categories"]
    )
    return Structure(nodes, structure.values, rules, categories)


def _gather(items: Records, firsts: Codes, lengths: Codes) -> tuple[Records, Records]:
    """Put the runs side by side. Returns where each now starts, and the items."""
    starts = lengths.cumsum() - lengths
    return starts, items.take(np.repeat(firsts - starts, lengths) + np.arange(lengths.sum()), axis=0)


def partings(earlier: Structure, later: Structure) -> Codes:
    """For each node of one tree, the deepest node of another from the same growth that its rows pass."""
    same_until = np.zeros(len(earlier.nodes), np.int32)
    _partings(earlier.nodes, later.nodes, same_until)
    return same_until


@kernel
def _partings(earlier: Records, later: Records, same_until: Codes) -> None:
    for at in range(len(earlier)):
        node, twin = earlier[at], later[same_until[at]]
        same_split = twin.n_children > 0 and twin.first_rule == node.first_rule
        for branch in range(node.n_children):
            same_until[node.first_child + branch] = (
                twin.first_child + branch if same_split else same_until[at]
            )


def first_tests(structure: Structure, feature: int) -> Codes:
    """For each node, the first on the way to it that has a rule on the feature; else the node itself."""
    firsts = np.arange(len(structure.nodes), dtype=np.int32)
    _first_tests(structure.nodes, structure.rules, feature, firsts)
    return firsts


@kernel
def _first_tests(nodes: Records, rules: Records, feature: int, firsts: Codes) -> None:
    for at in range(len(nodes)):
        node, tested = nodes[at], firsts[at] != at
        for rule in range(node.first_rule, node.first_rule + node.n_rules):
            tested |= rules[rule].feature == feature
        for child in range(node.first_child, node.first_child + node.n_children):
            firsts[child] = firsts[at] if tested else child


def follow_cuts(structure: Structure, cuts: Flags, reached: Codes) -> tuple[Codes, Codes]:
    """For each cut: where the rows stop that reach these nodes of the whole tree, and its leaves."""
    stops, n_leaves = np.empty((len(cuts), len(reached)), np.int32), np.empty(len(cuts), np.int32)
    parents = np.ascontiguousarray(structure.nodes["parent"])
    _follow_cuts(parents, cuts, reached, np.empty(len(parents), np.int32), stops, n_leaves)
    return stops, n_leaves


def count_leaves(structure: Structure, splits: Flags) -> int:
    return int(follow_cuts(structure, splits[None, :], np.empty(0, np.int32))[1][0])


@kernel
def _follow_cuts(
    parents: Codes, cuts: Flags, reached: Codes, stop_of: Codes, stops: Codes, n_leaves: Codes
) -> None:
    for cut in range(len(cuts)):
        splits, stop_of[0] = cuts[cut], 0
        leaves = int(not splits[0])
        for node in range(1, len(parents)):
            stop = stop_of[np.uint32(parents[node])]
            goes_on = splits[np.uint32(stop)]
            stop_of[node] = node if goes_on else stop
            leaves += goes_on & (not splits[node])
        n_leaves[cut] = leaves
        for position in range(len(reached)):
            stops[cut, position] = stop_of[np.uint32(reached[position])]
