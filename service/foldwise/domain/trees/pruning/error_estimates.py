"""C4.5's pessimistic estimate of a leaf's errors: an upper confidence limit of a binomial (Quinlan, 1993)."""

import math

import numpy as np
from scipy.special import ndtri

from foldwise.domain.core.arrays import Floats
from foldwise.domain.trees.jit import inlined, kernel
from foldwise.domain.trees.structure import Records, Structure

# C4.5 prefers a smaller tree whose estimate is worse by no more than this many errors.
ERROR_TOLERANCE = 0.1


def z_score(confidence: float) -> float:
    """Return the value that a standard normal variable exceeds with the probability `confidence`."""
    return float(-ndtri(confidence))


def estimate_node_errors(structure: Structure, confidence: float) -> Floats:
    """Estimate the errors of each node as a leaf. They are in rows, whatever the unit of the weights."""
    errors = np.empty(len(structure.nodes))
    _estimate_node_errors(structure.nodes, structure.values, confidence, z_score(confidence), errors)
    return errors


@kernel
def _estimate_node_errors(
    nodes: Records, values: Floats, confidence: float, z: float, errors: Floats
) -> None:
    for node in range(len(nodes)):
        errors[node] = estimate_errors(nodes[node].n_samples, values[node], confidence, z)


@inlined
def estimate_errors(size: float, probabilities: Floats, confidence: float, z: float) -> float:
    """Estimate the errors of one leaf, where `z` is the `z_score` of `confidence`.

    From one training error on, this is Wilson's upper limit with a continuity correction. With no errors it
    is the exact binomial limit, and between 0 and 1 errors it is interpolated.
    """
    if size == 0:
        return 0.0
    majority = 0.0
    for probability in probabilities:
        majority = max(majority, probability)
    errors = size * (1 - majority)
    at_least_one = max(errors, 1.0)
    limit = max(size, at_least_one)
    if at_least_one + 0.5 < size:
        rate = (at_least_one + 0.5) / size
        z2_per_row = z * z / size
        half_width = math.sqrt(z2_per_row * (rate * (1 - rate) + z2_per_row / 4))
        limit = size * (rate + z2_per_row / 2 + half_width) / (1 + z2_per_row)
    if errors >= 1:
        return limit
    limit_without_errors: float = size * (1 - confidence ** (1 / size))
    return limit_without_errors + errors * (limit - limit_without_errors)
