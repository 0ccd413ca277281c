"""Prune from the leaves up: a subtree stays only if the benefits of its splits add up to enough."""

from foldwise.domain.core.arrays import Flags, Floats
from foldwise.domain.trees.jit import kernel
from foldwise.domain.trees.structure import Records, Structure, cost_decreases

# C4.5 collapses a subtree that saves no more training errors than this.
_COLLAPSE_TOLERANCE = 1e-3


def prune_bottom_up(structure: Structure, splits: Flags, benefits: Floats, min_benefit: float) -> Flags:
    """Keep each split whose benefit, plus that of the splits kept below it, exceeds `min_benefit`."""
    kept = splits.copy()
    _accumulate_benefits(structure.nodes, benefits.copy(), min_benefit, False, kept)
    return kept


def collapse(structure: Structure, splits: Flags) -> Flags:
    """Drop each subtree that, as grown, makes no fewer training errors than a leaf. C4.5 always does this."""
    errors = structure.nodes["weight"] * (1 - structure.values.max(axis=1))
    kept = splits.copy()
    _accumulate_benefits(structure.nodes, cost_decreases(structure, errors), _COLLAPSE_TOLERANCE, True, kept)
    return kept


@kernel
def _accumulate_benefits(
    nodes: Records, benefits: Floats, min_benefit: float, count_pruned: bool, splits: Flags
) -> None:
    """Update `splits` and `benefits` in place. With `count_pruned`, pruned splits count for their parents."""
    for node in range(len(nodes) - 1, -1, -1):
        if splits[node]:
            splits[node] = benefits[node] > min_benefit
            if node and (splits[node] or count_pruned):
                benefits[nodes[node].parent] += benefits[node]
