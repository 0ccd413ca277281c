"""Fit many candidates for the price of few, and predict with them all."""

from collections import defaultdict
from collections.abc import Hashable, Sequence

import numpy as np

from foldwise.domain.core.arrays import Codes, Rows
from foldwise.domain.core.predictions import Predictions
from foldwise.domain.tasks.task import Task
from foldwise.domain.trees.fit import fit_group
from foldwise.domain.trees.params import TreeParams
from foldwise.domain.trees.prediction.traversal import blend, known_leaves, reach
from foldwise.domain.trees.pruning.subtrees import extract, follow_cuts, partings
from foldwise.domain.trees.structure import all_splits


def sharing_groups(candidates: Sequence[TreeParams]) -> list[list[int]]:
    """Positions of the candidates that can grow together, the cuts of one tree next to each other."""
    groups: defaultdict[Hashable, list[int]] = defaultdict(list)
    for position in sorted(
        range(len(candidates)), key=lambda position: candidates[position].min_samples_leaf
    ):
        groups[_growth(candidates[position])].append(position)
    return list(groups.values())


def _growth(params: TreeParams) -> Hashable:
    weights = params.class_weight
    return (
        params.algorithm,
        params.criterion,
        params.missing,
        params.quantiles,
        frozenset(weights.items()) if isinstance(weights, dict) else weights,
        params.validation_fraction,
        params.validation_rows,
        # Elsewhere the least leaf changes how splits are scored, and not only which are allowed.
        None if params.algorithm == "cart" else params.min_samples_leaf,
    )


def predict_candidates(
    task: Task, train: Rows, rows: Rows, candidates: Sequence[TreeParams], threads: int = 1
) -> tuple[Predictions, Codes]:
    """What each candidate of one sharing group says of `rows` when fitted on `train`, and its leaves."""
    fits = fit_group(task, train, candidates, threads)
    cells, rows = fits.training.source.cells, np.array(rows, np.int32)
    index, n_leaves = np.empty((len(candidates), len(rows)), np.int32), np.empty(len(candidates), np.int32)
    answers, n_answers = [], 0
    earlier = fits.pruned[0].structure
    reached, order = np.zeros_like(rows), np.arange(len(rows), dtype=np.int32)
    if (by_leaf := fits.unpruned[0].by_leaf) is not None:
        reached = known_leaves(earlier, by_leaf, len(task.y)).take(rows)
        order = order.compress(reached == 0)
    for structure, members, cuts, _ in fits.pruned:
        # A row need only go on from where this tree parts from the one before.
        if structure is not earlier:
            earlier, reached = structure, partings(earlier, structure).take(reached)
        reach(structure, cells, rows, reached, order)
        stops, n_leaves[members] = follow_cuts(structure, cuts, reached)
        first_answer = n_answers
        answers.append(structure.values)
        n_answers += len(structure.values)
        if all_splits(structure).take(reached).any():
            for splits, own_stops in zip(cuts, stops, strict=True):
                divided = np.flatnonzero(splits[own_stops])
                answers.append(blend(extract(structure, splits), cells, rows[divided]))
                own_stops[divided] = n_answers - first_answer + np.arange(len(divided))
                n_answers += len(divided)
        stops += first_answer
        index[members] = stops
    return Predictions(np.concatenate(answers), index), n_leaves
