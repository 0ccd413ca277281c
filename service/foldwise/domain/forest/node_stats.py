"""Summarise a node: its value, the statistics that the split scans read, and the most that a split gains."""

import numpy as np

from foldwise.domain.core.arrays import Floats
from foldwise.domain.forest.buffers import ForestSettings, Scratch
from foldwise.domain.trees.jit import inlined
from foldwise.domain.trees.splitting.impurity import SIZE, TARGET, WEIGHT, NodeStats, proxy, single_sum_proxy
from foldwise.domain.trees.splitting.node_stats import RELATIVE_TOLERANCE
from foldwise.domain.trees.structure import Records

# In a regression node up to this size, some feature is likely to reach the highest gain that is possible.
_MAX_SIZE_FOR_BOUND = 7


@inlined
def summarise_samples(
    samples: Records, settings: ForestSettings, scratch: Scratch, value: Floats
) -> tuple[int, float]:
    """Write the node's value, its sums, and its samples' targets and weights.

    Returns the number of classes in the node, and for regression the weighted sum of the squared targets.
    The node is pure if the first is below 2 and the second is 0.
    """
    sums = scratch.node_sums
    sums[SIZE] = len(samples)
    if settings.n_classes > 2:
        return _summarise_classes(samples, scratch, value), 0.0
    # Differences from one of the targets keep their precision when all targets are far from 0.
    origin = 0.0 if settings.n_classes else samples[0].y
    weight = target_sum = square_sum = 0.0
    for i in range(len(samples)):
        sample_weight = samples[i].weight
        difference = samples[i].y - origin
        target = sample_weight * difference
        scratch.weights[i] = sample_weight
        scratch.targets[i] = target
        weight += sample_weight
        target_sum += target
        square_sum += target * difference
    sums[WEIGHT] = weight
    sums[TARGET] = target_sum
    value[0] = origin + target_sum / weight
    if settings.n_classes:
        return 1 + (0 < target_sum < weight), 0.0
    return 0, square_sum


@inlined
def _summarise_classes(samples: Records, scratch: Scratch, value: Floats) -> int:
    """Only the classes that are present get a sum, so a node with two of them can use the faster scan."""
    sums = scratch.node_sums
    for k in range(len(value)):
        value[k] = 0.0
    for i in range(len(samples)):
        value[np.uint32(samples[i].y)] += samples[i].weight
    n_classes = 0
    weight = 0.0
    for k in range(len(value)):
        scratch.class_indices[k] = n_classes
        sums[np.uint32(TARGET + n_classes)] = value[k]
        n_classes += value[k] > 0
        weight += value[k]
    sums[WEIGHT] = weight
    for k in range(len(value)):
        value[k] /= weight
    if n_classes == 2:
        sums[TARGET] = sums[TARGET + 1]
    for i in range(len(samples)):
        class_index = scratch.class_indices[np.uint32(samples[i].y)]
        scratch.weights[i] = samples[i].weight
        scratch.targets[i] = TARGET + class_index if n_classes > 2 else samples[i].weight * class_index
    return n_classes


@inlined
def node_stats(n_classes: int, square_sum: float, settings: ForestSettings, scratch: Scratch) -> NodeStats:
    return NodeStats(
        targets=scratch.targets,
        weights=scratch.weights,
        sizes=scratch.sizes,
        weights_are_counts=False,
        unit_weights=False,
        n_classes=n_classes,
        uses_entropy=settings.uses_entropy,
        # A proxy's rounding error is a small share of the weight, or for regression of the sum of squares.
        tolerance=RELATIVE_TOLERANCE * (1e-3 * scratch.node_sums[WEIGHT] if n_classes else square_sum),
        x_log_x_table=scratch.x_log_x_table,
    )


@inlined
def max_possible_gain(samples: Records, square_sum: float, sums: Floats, stats: NodeStats) -> float:
    """Return a gain that no split of the node can beat. Once a split reaches it, the search can stop.

    That is the gain of pure children. In a small regression node it is the gain of the best threshold on
    the target itself.
    """
    if stats.n_classes:
        best_proxy = 0.0 if stats.uses_entropy else sums[WEIGHT]
    elif not 2 < len(samples) <= _MAX_SIZE_FOR_BOUND:
        best_proxy = square_sum
    else:
        best_proxy = 0.0
        for i in range(len(samples)):
            weight = target_sum = 0.0
            for j in range(len(samples)):
                is_left = samples[j].y <= samples[i].y
                weight += is_left * stats.weights[j]
                target_sum += is_left * stats.targets[j]
            left_proxy = single_sum_proxy(target_sum, weight, stats)
            right_proxy = single_sum_proxy(sums[TARGET] - target_sum, sums[WEIGHT] - weight, stats)
            best_proxy = max(best_proxy, left_proxy + right_proxy)
    return float(best_proxy - proxy(sums, stats))
