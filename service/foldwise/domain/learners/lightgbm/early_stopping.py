"""Choose the number of boosting rounds on rows that are held out of the training part."""

import numpy as np

from foldwise.domain.core.arrays import Rows
from foldwise.domain.learners.lightgbm.params import LightGbmParams
from foldwise.domain.learners.lightgbm.training import BinnedRows
from foldwise.domain.tasks.task import Task

_HELD_OUT_SHARE = 0.2
_MAX_ROUNDS = 5_000
_PATIENCE = 50
# This is LightGBM's default, for a training part that is too small to hold rows out of.
_FALLBACK_ROUNDS = 100


def choose_rounds(task: Task, train: Rows, params: LightGbmParams) -> int:
    """Give the round with the least held-out loss. The caller then boosts that often on the whole part."""
    split = task.inner_holdout(train, _HELD_OUT_SHARE)
    kept, held_out = train[split.train], train[split.test]
    if task.target.classes:
        # The loss of a class that the model has not seen is infinite in every round.
        held_out = held_out[np.isin(task.y[held_out], task.y[kept])]
    has_weight = task.weight is None or (task.weight[kept].any() and task.weight[held_out].any())
    if not len(held_out) or not has_weight or np.ptp(task.y[kept]) == 0:
        return _FALLBACK_ROUNDS
    booster = BinnedRows(task, kept, params, held_out).new_booster(params, metric="")
    best_round, least_loss = 1, np.inf
    for n_rounds in range(1, _MAX_ROUNDS + 1):
        booster.update()
        loss = booster.eval_valid()[0][2]
        if loss < least_loss:
            best_round, least_loss = n_rounds, loss
        elif n_rounds - best_round >= _PATIENCE:
            break
    return best_round
