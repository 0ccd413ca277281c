"""Prepare a node for the split search: gather its samples' targets and weights, and set its tie tolerance."""

from typing import Any

import numpy as np

from foldwise.domain.core.arrays import Floats
from foldwise.domain.trees.growing.buffers import GrowthSettings, ScratchBuffers
from foldwise.domain.trees.jit import inlined
from foldwise.domain.trees.splitting.impurity import SIZE, TARGET, WEIGHT, NodeStats
from foldwise.domain.trees.structure import Records

# Gains are tied within this share of the node's weighted impurity, so no change of unit can break a tie.
RELATIVE_TOLERANCE = 1e-10
# C4.5 allows this much in all its comparisons. For gains it is in bits.
C45_TOLERANCE = 1e-6
# A classification proxy, and thus its rounding error, is as large as the weight even in a nearly pure node.
_CLASSIFICATION_IMPURITY_FLOOR = 1e-3


@inlined
def compute_node_stats(
    samples: Records, node: Any, value: Floats, settings: GrowthSettings, scratch: ScratchBuffers
) -> NodeStats:
    """Return the node's statistics, and write its sums to `scratch.sums.node`.

    Only the classes that are present get an index in the sums. Most nodes of a multiclass tree hold two
    classes, and so can use the faster scan for a single target sum.
    """
    n_classes = 0
    for k in range(settings.n_classes):
        scratch.class_indices[k] = TARGET + (n_classes if value[k] > 0 else 0)
        n_classes += value[k] > 0
    sums = scratch.sums.node
    for k in range(n_classes):
        sums[TARGET + k] = 0.0
    sizes_are_weights = settings.traits.sizes_are_weights
    weights_are_counts = True
    target_sum = 0.0
    for i in range(len(samples)):
        sample = samples[i]
        scratch.weights[i] = sample.weight
        scratch.sizes[i] = sample.weight if sizes_are_weights else sample.count
        weights_are_counts &= (sample.weight == sample.repeats) & (sample.count == sample.repeats)
        if n_classes > 2:
            scratch.targets[i] = scratch.class_indices[np.uint32(sample.y)]
            sums[int(scratch.targets[i])] += sample.weight
        else:
            target = scratch.class_indices[np.uint32(sample.y)] - TARGET if n_classes else sample.y - value[0]
            weighted_target = sample.weight * target
            scratch.targets[i] = weighted_target
            target_sum += weighted_target
    sums[SIZE] = node.weight if sizes_are_weights else node.n_samples
    sums[WEIGHT] = node.weight
    if n_classes <= 2:
        sums[TARGET] = target_sum

    impurity_scale = node.impurity + (_CLASSIFICATION_IMPURITY_FLOOR if n_classes else 0.0)
    tolerance = C45_TOLERANCE if settings.traits.fixed_tolerance else RELATIVE_TOLERANCE * impurity_scale
    return NodeStats(
        targets=scratch.targets,
        weights=scratch.weights,
        sizes=scratch.sizes,
        weights_are_counts=weights_are_counts,
        unit_weights=weights_are_counts and node.n_samples == len(samples),
        n_classes=n_classes,
        uses_entropy=settings.uses_entropy,
        tolerance=node.weight * tolerance,
        x_log_x_table=scratch.x_log_x_table,
    )
