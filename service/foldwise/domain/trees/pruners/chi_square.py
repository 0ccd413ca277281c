"""Chi-square pruning (Quinlan, 1986): a split stays if class depends on branch, or if a split below stays."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from scipy.special import chdtrc

from foldwise.domain.core.arrays import Floats
from foldwise.domain.trees.base_params import BaseTreeParams, ProperFraction
from foldwise.domain.trees.pruners.base import Pruner, PruningData, Subtree
from foldwise.domain.trees.pruning.bottom_up import prune_bottom_up
from foldwise.domain.trees.structure import Structure


class ChiSquareParams(BaseTreeParams):
    significance: ProperFraction | None = None
    """The significance level of `chi_square` pruning. The default is 0.05."""


class ChiSquarePruner(Pruner[ChiSquareParams]):
    name = "chi_square"
    schema = ChiSquareParams
    post_pruning_parameters = frozenset({"significance"})
    needs_classes = True

    def defaults(self, stated: Mapping[str, Any]) -> dict[str, Any]:
        return {"significance": 0.05}

    def prune(
        self, data: PruningData, candidates: Sequence[ChiSquareParams], subtrees: Sequence[Subtree]
    ) -> list[Subtree]:
        pruned = []
        for params, (structure, splits, _) in zip(candidates, subtrees, strict=True):
            assert params.significance is not None
            is_significant = (_p_values(structure) <= params.significance).astype(np.float64)
            pruned.append(Subtree(structure, prune_bottom_up(structure, splits, is_significant, 0.0)))
        return pruned


def _p_values(structure: Structure) -> Floats:
    """Return the p-value of Pearson's test of independence between branch and class at each node."""
    nodes = structure.nodes
    parents = nodes["parent"][1:]
    observed = structure.values[1:]
    expected = structure.values[parents]
    distances = ((observed - expected) ** 2 / np.where(expected > 0, expected, 1)).sum(axis=1)
    # Each node's weight is scaled to its number of rows, so that the unit of the weights does not matter.
    n_rows = nodes["weight"][1:] / nodes["weight"][parents] * nodes["n_samples"][parents]
    statistics = np.bincount(parents, n_rows * distances, len(nodes))
    n_branches = np.bincount(parents, n_rows > 0, len(nodes))
    n_classes = np.count_nonzero(structure.values, axis=1)
    degrees_of_freedom = (n_branches - 1) * (n_classes - 1)
    p_values: Floats = chdtrc(degrees_of_freedom.clip(1), statistics)
    return p_values
