"""Measure each node's loss on held-out samples."""

from dataclasses import replace

import numpy as np

from foldwise.domain.core.arrays import Floats
from foldwise.domain.trees.data.training import TrainingSet
from foldwise.domain.trees.jit import kernel
from foldwise.domain.trees.prediction.fractional import leaf_shares
from foldwise.domain.trees.structure import Records, Structure


def node_losses(training: TrainingSet, structure: Structure, held_out: Records) -> Floats:
    """Return the weighted loss that each node, as a leaf, would have on the held-out samples that reach it.

    The loss is the number or the cost of errors for classification, and the squared error for regression.
    """
    target = training.task.target
    if target.task == "classification":
        # The decision threshold is ignored, because one fit serves every threshold of a search.
        predictions = replace(target, threshold=None).decide(structure.values).astype(np.float64)
        costs = 1.0 - np.eye(len(target.classes)) if target.costs is None else target.costs
    else:
        predictions = structure.values[:, 0].copy()
        costs = np.empty((0, 0))
    losses = np.zeros(len(predictions))
    for batch in leaf_shares(structure, training.arrays.matrix, held_out["row"].copy()):
        _add_losses(structure.nodes, predictions, costs, held_out, batch, losses)
    return losses


@kernel
def _add_losses(
    nodes: Records, predictions: Floats, costs: Floats, held_out: Records, batch: Records, losses: Floats
) -> None:
    """Add each sample's loss to every node from its leaf up to the root."""
    for part in batch:
        sample = held_out[part.row_index]
        node = part.node
        while node >= 0:
            residual = sample.y - predictions[node]
            loss = costs[int(sample.y), int(predictions[node])] if len(costs) else residual * residual
            losses[node] += sample.weight * part.share * loss
            node = nodes[node].parent
