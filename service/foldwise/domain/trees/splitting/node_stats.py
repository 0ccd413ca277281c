"""Ready a node for its scans: what they read of each sample, and how close two gains must be to tie."""

from typing import Any

import numpy as np

from foldwise.domain.core.arrays import Floats
from foldwise.domain.trees.growing.buffers import C45, Scratch, Settings
from foldwise.domain.trees.jit import kernel_step
from foldwise.domain.trees.splitting.impurity import SIZE, SUMS, WEIGHT, Focus
from foldwise.domain.trees.structure import Records

# Gains are equal within this share of the node's weighted impurity, which no change of unit can move.
TIE = 1e-10
# C4.5's own allowance, in bits.
C45_TIE = 1e-6


@kernel_step
def focus_on(samples: Records, node: Any, value: Floats, settings: Settings, scratch: Scratch) -> Focus:
    """Only the classes present get a place in a tally, so most nodes of a many-class tree have two."""
    n_classes = 0
    for k in range(settings.n_classes):
        scratch.places[k] = SUMS + (n_classes if value[k] > 0 else 0)
        n_classes += value[k] > 0
    tally, whole, by_weight, amounts = scratch.tallies.node, True, settings.algorithm == C45, 0.0
    for k in range(n_classes):
        tally[SUMS + k] = 0.0
    for i in range(len(samples)):
        sample = samples[i]
        scratch.weights[i], scratch.sizes[i] = sample.weight, sample.weight if by_weight else sample.count
        whole &= (sample.weight == sample.repeats) & (sample.count == sample.repeats)
        if n_classes > 2:
            scratch.amounts[i] = scratch.places[np.uint32(sample.y)]
            tally[int(scratch.amounts[i])] += sample.weight
        else:
            target = scratch.places[np.uint32(sample.y)] - SUMS if n_classes else sample.y - value[0]
            scratch.amounts[i] = sample.weight * target
            amounts += sample.weight * target
    tally[SIZE], tally[WEIGHT] = node.weight if by_weight else node.n_samples, node.weight
    if n_classes <= 2:
        tally[SUMS] = amounts
    # A purity of classes is as large as the weight however pure the node is, and so is its rounding error.
    tolerance = node.weight * (C45_TIE if by_weight else TIE * (node.impurity + (1e-3 if n_classes else 0.0)))
    return Focus(
        scratch.amounts,
        scratch.weights,
        scratch.sizes,
        whole,
        whole and node.n_samples == len(samples),
        n_classes,
        settings.entropy,
        tolerance,
        scratch.x_log_x,
    )
