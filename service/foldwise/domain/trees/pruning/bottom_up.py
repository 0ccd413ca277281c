"""Pruners that work from the leaves up: a subtree stays if what its splits are worth adds up to enough."""

import math

import numpy as np
from scipy.special import chdtrc, ndtri

from foldwise.domain.core.arrays import Flags, Floats
from foldwise.domain.trees.jit import kernel, kernel_step
from foldwise.domain.trees.splitting.node_stats import TIE
from foldwise.domain.trees.structure import Records, Structure, falls

# C4.5's allowances, in errors: a smaller tree that is worse by no more than this is preferred.
COLLAPSE_SLACK = 1e-3
ERROR_SLACK = 0.1


def collapse(structure: Structure, splits: Flags) -> Flags:
    """C4.5 drops a subtree that, as grown, makes no fewer training errors than a leaf."""
    errors = structure.nodes["weight"] * (1 - structure.values.max(axis=1))
    return _worthwhile(structure, splits, falls(structure, errors), COLLAPSE_SLACK, as_grown=True)


def prune_by_error_bound(structure: Structure, splits: Flags, confidence: float) -> Flags:
    bounds = np.empty(len(splits))
    _error_bounds(structure.nodes, structure.values, confidence, normal_deviate(confidence), bounds)
    return _worthwhile(structure, splits, falls(structure, bounds), ERROR_SLACK)


def prune_by_losses(structure: Structure, splits: Flags, losses: Floats) -> Flags:
    """`losses`: what each node, as a leaf, loses on held-out rows."""
    return _worthwhile(structure, splits, falls(structure, losses) - TIE * losses, 0.0)


def prune_by_chi_square(structure: Structure, splits: Flags, significance: float) -> Flags:
    """A split stays if Pearson's test finds that class depends on branch, or if a split below it stays."""
    nodes, shares = structure.nodes, structure.values
    parents = nodes["parent"][1:]
    expected = shares[parents]
    distances = ((shares[1:] - expected) ** 2 / np.where(expected > 0, expected, 1)).sum(axis=1)
    # In rows, so that the unit of the weights does not decide.
    n_rows = nodes["weight"][1:] / nodes["weight"][parents] * nodes["n_samples"][parents]
    statistics = np.bincount(parents, n_rows * distances, len(nodes))
    freedom = (np.bincount(parents, n_rows > 0, len(nodes)) - 1) * (np.count_nonzero(shares, axis=1) - 1)
    significant = chdtrc(freedom.clip(1), statistics) <= significance
    return _worthwhile(structure, splits, significant.astype(np.float64), 0.0)


def normal_deviate(confidence: float) -> float:
    return float(-ndtri(confidence))


@kernel_step
def error_bound(size: float, shares: Floats, confidence: float, deviate: float) -> float:
    """The errors that C4.5 expects of a leaf: the upper confidence limit of a binomial."""
    if size == 0:
        return 0.0
    commonest = 0.0
    for share in shares:
        commonest = max(commonest, share)
    errors = size * (1 - commonest)
    counted = max(errors, 1.0)
    bound = max(size, counted)
    if counted + 0.5 < size:
        rate, spread = (counted + 0.5) / size, deviate * deviate / size
        bound = (
            size * (rate + spread / 2 + math.sqrt(spread * (rate * (1 - rate) + spread / 4))) / (1 + spread)
        )
    if errors >= 1:
        return bound
    faultless: float = size * (1 - confidence ** (1 / size))
    return faultless + errors * (bound - faultless)


@kernel
def _error_bounds(nodes: Records, values: Floats, confidence: float, deviate: float, bounds: Floats) -> None:
    for node in range(len(nodes)):
        bounds[node] = error_bound(nodes[node].n_samples, values[node], confidence, deviate)


def _worthwhile(
    structure: Structure, splits: Flags, worth: Floats, slack: float, as_grown: bool = False
) -> Flags:
    kept = splits.copy()
    _sum_upwards(structure.nodes, worth, slack, as_grown, kept)
    return kept


@kernel
def _sum_upwards(nodes: Records, worth: Floats, slack: float, as_grown: bool, splits: Flags) -> None:
    for node in range(len(nodes) - 1, -1, -1):
        if splits[node]:
            splits[node] = worth[node] > slack
            if node and (splits[node] or as_grown):
                worth[nodes[node].parent] += worth[node]
