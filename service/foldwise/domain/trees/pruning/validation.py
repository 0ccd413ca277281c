"""Rows held out of a training part, to prune by or to choose alpha by."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from foldwise.domain.core.arrays import Floats
from foldwise.domain.core.errors import InvalidInput
from foldwise.domain.tasks.task import Task
from foldwise.domain.trees.data.training import Training, prepare
from foldwise.domain.trees.jit import kernel
from foldwise.domain.trees.params import TreeParams
from foldwise.domain.trees.prediction.traversal import spread
from foldwise.domain.trees.pruning.cost_complexity import critical_alphas, path_alphas, sum_over_leaves
from foldwise.domain.trees.pruning.pre_pruning import grow_cuts
from foldwise.domain.trees.splitting.node_stats import TIE
from foldwise.domain.trees.structure import Records, Structure

INNER_FOLDS = 10


def hold_out(task: Task, samples: Records, params: TreeParams) -> tuple[Records, Records]:
    """The samples to grow on, and those to prune by. The repeats of a row stay together."""
    if params.validation_fraction is not None and params.validation_rows is None:
        grown, held = task.inner_holdout(samples["row"], params.validation_fraction)
        return samples[grown], samples[held]
    if params.validation_rows is None:
        return samples, samples[:0]
    held = np.isin(samples["row"], params.validation_rows)
    if held.all() or not held.any():
        raise InvalidInput(
            f"validation_rows names {'all' if held.any() else 'none'} of the rows of a training part, "
            "which needs some to grow on and some to prune by."
        )
    return samples[~held], samples[held]


def node_losses(training: Training, structure: Structure, held: Records) -> Floats:
    """What each node, as a leaf, loses on the held-out samples: errors or their costs, or squared error."""
    target = training.task.target
    answers, costs = structure.values[:, 0].copy(), np.empty((0, 0))
    if target.task == "classification":
        # One fit serves every threshold of a search.
        answers = replace(target, threshold=None).decide(structure.values).astype(np.float64)
        costs = 1.0 - np.eye(len(target.classes)) if target.costs is None else target.costs
    losses = np.zeros(len(answers))
    for arrivals in spread(structure, training.source.cells, held["row"].copy()):
        _add_losses(structure.nodes, answers, costs, held, arrivals, losses)
    return losses


@kernel
def _add_losses(
    nodes: Records, answers: Floats, costs: Floats, held: Records, arrivals: Records, losses: Floats
) -> None:
    for arrival in arrivals:
        sample, node = held[arrival.position], arrival.node
        while node >= 0:
            miss = sample.y - answers[node]
            loss = costs[int(sample.y), int(answers[node])] if len(costs) else miss * miss
            losses[node] += sample.weight * arrival.share * loss
            node = nodes[node].parent


def choose_alphas(
    training: Training, candidates: Sequence[TreeParams], criticals: Sequence[Floats], threads: int
) -> list[float]:
    """Cross-validate each step of each candidate's pruning path. The candidates share the inner trees."""
    paths = [path_alphas(critical) for critical in criticals]
    # A step is tried at the geometric middle of the alphas that give it.
    probes = [np.append(np.sqrt(path[:-1]) * np.sqrt(path[1:]), np.inf) for path in paths]
    folds = training.task.inner_folds(training.samples["row"], INNER_FOLDS)
    n_folds = len(folds)
    if not folds:
        return [0.0] * len(candidates)
    losses = [np.empty((n_folds, len(path))) for path in paths]
    for fold, (train, test) in enumerate(folds):
        inner = prepare(training.task, training.samples[train], candidates[0], threads)
        held = training.samples[test]
        for structure, members, cuts, _ in grow_cuts(inner, candidates, threads):
            by_node = node_losses(inner, structure, held) * (n_folds / training.samples["weight"].sum())
            for member, splits in zip(members, cuts, strict=True):
                critical = critical_alphas(structure, splits)
                losses[member][fold] = sum_over_leaves(structure, critical, probes[member], by_node)
    return [
        float(path[_smallest_good_tree(table, params.ccp_alpha == "cv_1se")])
        for path, table, params in zip(paths, losses, candidates, strict=True)
    ]


def _smallest_good_tree(losses: Floats, one_standard_error: bool) -> int:
    means = losses.mean(axis=0)
    best = means.argmin()
    margin = (
        losses[:, best].std(ddof=1) / np.sqrt(len(losses)) if one_standard_error and len(losses) > 1 else 0.0
    )
    return int(np.flatnonzero(means <= means[best] + margin + TIE * means[-1])[-1])
