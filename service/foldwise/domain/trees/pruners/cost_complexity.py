"""Cost-complexity pruning (Breiman and others, 1984), at a given alpha or one chosen by cross-validation."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

import numpy as np

from foldwise.domain.core.arrays import Floats
from foldwise.domain.trees.base_params import BaseTreeParams, NonNegativeNumber
from foldwise.domain.trees.data.training import prepare_training_set
from foldwise.domain.trees.pruners.base import Pruner, PruningData, Subtree
from foldwise.domain.trees.pruning.cost_complexity import (
    critical_alphas,
    path_alphas,
    splits_at,
    sum_over_leaves,
)
from foldwise.domain.trees.pruning.losses import node_losses
from foldwise.domain.trees.pruning.pre_pruning import grow_subtrees
from foldwise.domain.trees.splitting.node_stats import RELATIVE_TOLERANCE

INNER_FOLDS = 10


class CostComplexityParams(BaseTreeParams):
    ccp_alpha: NonNegativeNumber | Literal["cv", "cv_1se"] | None = None
    """The cost of a leaf in `cost_complexity` pruning, which giving it selects. The default is `cv`."""


class CostComplexityPruner(Pruner[CostComplexityParams]):
    name = "cost_complexity"
    schema = CostComplexityParams
    post_pruning_parameters = frozenset({"ccp_alpha"})
    implied_by = frozenset({"ccp_alpha"})

    def defaults(self, stated: Mapping[str, Any]) -> dict[str, Any]:
        return {"ccp_alpha": "cv"}

    def draws_inner_splits(self, params: CostComplexityParams) -> bool:
        return isinstance(params.ccp_alpha, str)

    def prune(
        self, data: PruningData, candidates: Sequence[CostComplexityParams], subtrees: Sequence[Subtree]
    ) -> list[Subtree]:
        alphas = {i: one.ccp_alpha for i, one in enumerate(candidates) if isinstance(one.ccp_alpha, float)}
        to_choose = [i for i in range(len(candidates)) if i not in alphas]
        if to_choose:
            paths = [path_alphas(_critical_alphas(subtrees[i])) for i in to_choose]
            chosen = _cross_validate(data, [candidates[i] for i in to_choose], paths)
            alphas.update(zip(to_choose, chosen, strict=True))
        return [
            Subtree(subtree.structure, splits_at(_critical_alphas(subtree), alphas[i]), alphas[i])
            for i, subtree in enumerate(subtrees)
        ]


def _critical_alphas(subtree: Subtree) -> Floats:
    return critical_alphas(subtree.structure, subtree.splits)


def _cross_validate(
    data: PruningData, candidates: Sequence[CostComplexityParams], paths: Sequence[Floats]
) -> list[float]:
    """Choose an alpha on each candidate's pruning path. The candidates share the trees of the inner folds."""
    task = data.training.task
    samples = data.training.samples
    folds = task.inner_folds(samples["row"], INNER_FOLDS)
    if not folds:
        return [0.0] * len(candidates)
    # As in CART, each step of a path is tried at the geometric mean of the alphas that bound it.
    tried_alphas = [np.append(np.sqrt(path[:-1]) * np.sqrt(path[1:]), np.inf) for path in paths]
    losses = [np.empty((len(folds), len(path))) for path in paths]
    loss_scale = len(folds) / samples["weight"].sum()
    for fold, (train, test) in enumerate(folds):
        inner = prepare_training_set(task, samples[train], candidates[0], data.threads)
        validation = samples[test]
        for structure, members, member_splits, _ in grow_subtrees(inner, candidates, data.threads):
            by_node = node_losses(inner, structure, validation) * loss_scale
            for member, splits in zip(members, member_splits, strict=True):
                critical = critical_alphas(structure, splits)
                losses[member][fold] = sum_over_leaves(structure, critical, tried_alphas[member], by_node)
    return [
        float(path[_choose_step(fold_losses, params.ccp_alpha == "cv_1se")])
        for path, fold_losses, params in zip(paths, losses, candidates, strict=True)
    ]


def _choose_step(losses: Floats, one_standard_error: bool) -> int:
    """Return the smallest tree whose mean loss is the lowest, or within one standard error of the lowest."""
    means = losses.mean(axis=0)
    best = means.argmin()
    margin = 0.0
    if one_standard_error and len(losses) > 1:
        margin = losses[:, best].std(ddof=1) / np.sqrt(len(losses))
    return int(np.flatnonzero(means <= means[best] + margin + RELATIVE_TOLERANCE * means[-1])[-1])
