"""Cost-complexity pruning, on scikit-learn's scale: a tree costs its leaves' impurity plus alpha for each."""

from typing import NamedTuple

import numpy as np

from foldwise.domain.core.arrays import Codes, Flags, Floats
from foldwise.domain.trees.jit import kernel, kernel_step
from foldwise.domain.trees.splitting.node_stats import TIE
from foldwise.domain.trees.structure import Records, Structure, all_splits, falls
from foldwise.domain.trees.tree import Tree

# Splits that are pruned together, as a node of a skew heap with the highest alpha on top.
_BLOCK = np.dtype([("fall", "f8"), ("n_leaves", "f8"), ("left", "i8"), ("right", "i8"), ("below", "i8")])


class PruningPath(NamedTuple):
    """From each alpha on, the pruned tree has this total impurity and this many leaves."""

    alphas: Floats
    impurities: Floats
    n_leaves: Codes


def pruning_path(tree: Tree) -> PruningPath:
    structure = tree.structure
    critical = critical_alphas(structure, all_splits(structure))
    alphas = path_alphas(critical)
    n_leaves = sum_over_leaves(structure, critical, alphas, np.ones(tree.n_nodes))
    return PruningPath(
        alphas, sum_over_leaves(structure, critical, alphas, _risks(structure)), n_leaves.astype(np.int32)
    )


def critical_alphas(structure: Structure, splits: Flags) -> Floats:
    """The alpha from which each node splits no more: the whole weakest-link sequence at once."""
    risks = _risks(structure)
    gains = falls(structure, risks)
    blocks, critical = np.full(len(risks), -1, _BLOCK), np.zeros(len(risks))
    blocks["fall"] = np.where(gains > TIE * risks, gains, 0.0)
    _pool_blocks(structure.nodes, splits, blocks, critical)
    return critical


def splits_at(critical: Floats, alpha: float) -> Flags:
    return critical > alpha * (1 + TIE)


def path_alphas(critical: Floats) -> Floats:
    """Each alpha at which the tree changes, from 0."""
    alphas = np.unique(critical)
    return np.compress(np.append(True, alphas[1:] > alphas[:-1] * (1 + TIE)), alphas)


def sum_over_leaves(structure: Structure, critical: Floats, alphas: Floats, amounts: Floats) -> Floats:
    """For each of the rising alphas, the sum of the amounts of that pruned tree's leaves."""
    n_kept = (alphas * (1 + TIE)).searchsorted(critical)
    lost = np.bincount(n_kept, falls(structure, amounts), len(alphas) + 1)
    sums: Floats = np.maximum(amounts[0] - lost[:0:-1].cumsum()[::-1], 0.0)
    return sums


def _risks(structure: Structure) -> Floats:
    nodes = structure.nodes
    risks: Floats = nodes["weight"] / (nodes["weight"][0] or 1.0) * nodes["impurity"]
    return risks


@kernel
def _pool_blocks(nodes: Records, splits: Flags, blocks: Records, critical: Floats) -> None:
    """A split lasts as long as the stronger blocks below it, which can only go with it, are worth keeping."""
    for node in range(len(nodes) - 1, -1, -1):
        if not splits[node]:
            continue
        block = blocks[node]
        block.n_leaves, top = nodes[node].n_children - 1, block.below
        while top >= 0 and _alpha(blocks, top) > _alpha(blocks, node):
            block.fall += blocks[top].fall
            block.n_leaves += blocks[top].n_leaves
            top = _merge(blocks, blocks[top].left, blocks[top].right)
        critical[node], block.left = _alpha(blocks, node), top
        if node:
            parent = blocks[nodes[node].parent]
            parent.below = _merge(blocks, parent.below, node)
    for node in range(1, len(nodes)):
        critical[node] = min(critical[node], critical[nodes[node].parent])


@kernel_step
def _alpha(blocks: Records, block: int) -> float:
    return float(blocks[block].fall / blocks[block].n_leaves)


@kernel_step
def _merge(blocks: Records, first: int, second: int) -> int:
    top = last = -1
    while first >= 0 and second >= 0:
        if _alpha(blocks, second) > _alpha(blocks, first):
            first, second = second, first
        if last < 0:
            top = first
        else:
            blocks[last].left = first
        last, first = first, blocks[first].right
        blocks[last].right = blocks[last].left
    if last < 0:
        return max(first, second)
    blocks[last].left = max(first, second)
    return top
