"""Fit the candidates of a search from as few grown trees as possible, and predict with all of them."""

from collections import defaultdict
from collections.abc import Hashable, Sequence

import numpy as np

from foldwise.domain.core.arrays import Codes, Rows
from foldwise.domain.core.predictions import Predictions
from foldwise.domain.tasks.task import Task
from foldwise.domain.trees.fit import fit_group
from foldwise.domain.trees.params import TreeParams
from foldwise.domain.trees.prediction.fractional import average_leaves
from foldwise.domain.trees.prediction.traversal import descend, training_leaves
from foldwise.domain.trees.pruners.registry import PRUNERS
from foldwise.domain.trees.pruning.pre_pruning import PRE_PRUNING_PARAMETERS
from foldwise.domain.trees.pruning.subtrees import extract_subtree, last_common_nodes, nodes_in_subtrees
from foldwise.domain.trees.structure import internal_nodes


def sharing_groups(candidates: Sequence[TreeParams]) -> list[list[int]]:
    """Group the indices of the candidates that can grow together.

    Each group is ordered by `min_samples_leaf`, so that the subtrees of one tree are next to each other.
    """
    groups: defaultdict[Hashable, list[int]] = defaultdict(list)
    for index in sorted(range(len(candidates)), key=lambda index: candidates[index].min_samples_leaf):
        groups[_sharing_key(candidates[index])].append(index)
    return list(groups.values())


def _sharing_key(params: TreeParams) -> Hashable:
    """Return every parameter that is set, except those declared to leave the grown tree unchanged.

    A new parameter is thus unshared, which is slow but right, until it is declared otherwise.
    """
    pruner = PRUNERS[params.pruning]
    shared = {*PRE_PRUNING_PARAMETERS, *pruner.post_pruning_parameters}
    if params.traits.shares_leaf_sizes:
        shared.add("min_samples_leaf")
    if not pruner.holds_out_rows:
        shared.add("pruning")
    # Iterating over a pydantic model itself takes several times as long as iterating over its fields.
    return tuple(
        (name, frozenset(value.items()) if isinstance(value, dict) else value)
        for name, value in vars(params).items()
        if name not in shared and value is not None
    )


def predict_candidates(
    task: Task, train: Rows, rows: Rows, candidates: Sequence[TreeParams], threads: int = 1
) -> tuple[Predictions, Codes]:
    """Fit one sharing group on `train`. Return each candidate's predictions for `rows` and its leaf count."""
    fitted = fit_group(task, train, candidates, threads)
    matrix = fitted.training.arrays.matrix
    rows = np.array(rows, np.int32)
    index = np.empty((len(candidates), len(rows)), np.int32)
    n_leaves = np.empty(len(candidates), np.int32)
    values = []
    n_values = 0

    previous = fitted.pruned[0].structure
    reached = np.zeros_like(rows)
    to_route = np.arange(len(rows), dtype=np.int32)
    samples_by_leaf = fitted.unpruned[0].samples_by_leaf
    if samples_by_leaf is not None:
        # Growing has already put the training rows in their leaves, so only the others need routing.
        reached = training_leaves(previous, samples_by_leaf, len(task.y)).take(rows)
        to_route = to_route.compress(reached == 0)

    for structure, members, splits, _ in fitted.pruned:
        if structure is not previous:
            # A row keeps its path down to the node where this tree first differs from the previous one.
            reached = last_common_nodes(previous, structure).take(reached)
            previous = structure
        descend(structure, matrix, rows, reached, to_route)
        end_nodes, n_leaves[members] = nodes_in_subtrees(structure, splits, reached)
        first_value = n_values
        values.append(structure.values)
        n_values += len(structure.values)
        if internal_nodes(structure).take(reached).any():
            # A row that ends at an internal node is divided among its branches, and needs its own value.
            for own_splits, own_end_nodes in zip(splits, end_nodes, strict=True):
                divided = np.flatnonzero(own_splits[own_end_nodes])
                values.append(average_leaves(extract_subtree(structure, own_splits), matrix, rows[divided]))
                own_end_nodes[divided] = n_values - first_value + np.arange(len(divided))
                n_values += len(divided)
        end_nodes += first_value
        index[members] = end_nodes
    return Predictions(np.concatenate(values), index), n_leaves
