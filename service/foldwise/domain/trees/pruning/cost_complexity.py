"""Compute the path of minimal cost-complexity pruning (Breiman and others, 1984).

The scale is scikit-learn's: a tree costs the weighted impurity of its leaves, plus alpha for each leaf.
"""

from typing import NamedTuple

import numpy as np

from foldwise.domain.core.arrays import Codes, Flags, Floats
from foldwise.domain.trees.jit import inlined, kernel
from foldwise.domain.trees.splitting.node_stats import RELATIVE_TOLERANCE
from foldwise.domain.trees.structure import Records, Structure, cost_decreases, internal_nodes
from foldwise.domain.trees.tree import Tree

# This is a group of splits that are pruned at the same alpha, indexed by its highest node. The groups are the
# elements of skew heaps (Sleator and Tarjan, 1986), which have the highest alpha on top.
_SPLIT_GROUP = np.dtype(
    [
        ("risk_decrease", "f8"),
        ("added_leaves", "f8"),
        ("left", "i8"),  # These are the group's children in its heap, or -1.
        ("right", "i8"),
        ("descendants", "i8"),  # This is the top of the heap of the groups below the node in the tree.
    ]
)


class CostComplexityPath(NamedTuple):
    """From each alpha on, the pruned tree has this total impurity and this many leaves."""

    alphas: Floats
    impurities: Floats
    n_leaves: Codes


def pruning_path(tree: Tree) -> CostComplexityPath:
    structure = tree.structure
    critical = critical_alphas(structure, internal_nodes(structure))
    alphas = path_alphas(critical)
    impurities = sum_over_leaves(structure, critical, alphas, _risks(structure))
    n_leaves = sum_over_leaves(structure, critical, alphas, np.ones(tree.n_nodes))
    return CostComplexityPath(alphas, impurities, n_leaves.astype(np.int32))


def critical_alphas(structure: Structure, splits: Flags) -> Floats:
    """Return the alpha from which each node is no longer split: the whole weakest-link sequence at once."""
    risks = _risks(structure)
    decreases = cost_decreases(structure, risks)
    groups = np.full(len(risks), -1, _SPLIT_GROUP)
    groups["risk_decrease"] = np.where(decreases > RELATIVE_TOLERANCE * risks, decreases, 0.0)
    critical = np.zeros(len(risks))
    _group_splits(structure.nodes, splits, groups, critical)
    return critical


def splits_at(critical: Floats, alpha: float) -> Flags:
    """Flag the nodes that are still split at `alpha`."""
    return critical > alpha * (1 + RELATIVE_TOLERANCE)


def path_alphas(critical: Floats) -> Floats:
    """Return 0 and each alpha at which the tree changes, ascending."""
    alphas = np.unique(critical)
    is_distinct = np.append(True, alphas[1:] > alphas[:-1] * (1 + RELATIVE_TOLERANCE))
    return np.compress(is_distinct, alphas)


def sum_over_leaves(structure: Structure, critical: Floats, alphas: Floats, costs: Floats) -> Floats:
    """For each of the ascending alphas, add up the nodes' costs over the leaves of the tree pruned at it.

    That sum is the root's cost minus the decrease that each remaining split brings.
    """
    n_alphas_survived = (alphas * (1 + RELATIVE_TOLERANCE)).searchsorted(critical)
    decreases = np.bincount(n_alphas_survived, cost_decreases(structure, costs), len(alphas) + 1)
    remaining_decreases = np.flip(np.flip(decreases[1:]).cumsum())
    sums: Floats = np.maximum(costs[0] - remaining_decreases, 0.0)
    return sums


def _risks(structure: Structure) -> Floats:
    """Return each node's impurity times its share of the training weight."""
    nodes = structure.nodes
    risks: Floats = nodes["weight"] / (nodes["weight"][0] or 1.0) * nodes["impurity"]
    return risks


@kernel
def _group_splits(nodes: Records, splits: Flags, groups: Records, critical: Floats) -> None:
    """Compute the critical alphas in one pass from the leaves up.

    A split cannot be pruned without the splits below it. So it absorbs each group below it whose alpha is
    higher than its own, highest first, as in the pool-adjacent-violators algorithm.
    """
    for node in range(len(nodes) - 1, -1, -1):
        if not splits[node]:
            continue
        group = groups[node]
        group.added_leaves = nodes[node].n_children - 1
        top = group.descendants
        while top >= 0 and _alpha(groups, top) > _alpha(groups, node):
            group.risk_decrease += groups[top].risk_decrease
            group.added_leaves += groups[top].added_leaves
            top = _merge_heaps(groups, groups[top].left, groups[top].right)
        critical[node] = _alpha(groups, node)
        group.left = top
        if node:
            parent = groups[nodes[node].parent]
            parent.descendants = _merge_heaps(groups, parent.descendants, node)
    for node in range(1, len(nodes)):
        critical[node] = min(critical[node], critical[nodes[node].parent])


@inlined
def _alpha(groups: Records, group: int) -> float:
    return float(groups[group].risk_decrease / groups[group].added_leaves)


@inlined
def _merge_heaps(groups: Records, first: int, second: int) -> int:
    """Merge two skew heaps, given by their tops, and return the new top. An empty heap is -1."""
    top = last = -1
    while first >= 0 and second >= 0:
        if _alpha(groups, second) > _alpha(groups, first):
            first, second = second, first
        if last < 0:
            top = first
        else:
            groups[last].left = first
        last = first
        first = groups[last].right
        groups[last].right = groups[last].left
    remaining = max(first, second)
    if last < 0:
        return remaining
    groups[last].left = remaining
    return top
