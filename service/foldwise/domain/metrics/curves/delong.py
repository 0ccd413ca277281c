"""DeLong's variance of an AUC, and of the difference between two AUCs on the same rows."""

import math

import numpy as np
from scipy import special

from foldwise.domain.core.arrays import Floats
from foldwise.domain.metrics.curves.scored import Scored
from foldwise.domain.metrics.metric import Interval


def influences(scored: Scored) -> Floats | None:
    """Each row's pull on the AUC, scaled so that the sum of squares is the variance.

    None unless each class has two rows. Weights are a row's importance, not a count of rows.
    """
    truth, weight = scored.outcomes.truth, scored.weight
    sizes = np.bincount(truth[weight > 0], minlength=2)
    if sizes.min() < 2:
        return None
    ranks, n_ranks = scored.outcomes.ranking.ranks[0], scored.outcomes.ranking.n_ranks[0]
    by_rank = np.bincount(2 * ranks + truth, weight, 2 * n_ranks).reshape(-1, 2)
    through = by_rank.cumsum(axis=0)
    totals = through[-1]
    above = (through - by_rank / 2) / totals
    # A row's placement is the share of the other class that it is rightly ranked against.
    placements = np.column_stack([above[:, 1], 1 - above[:, 0]])
    auc = (by_rank[:, 1] * placements[:, 1]).sum() / totals[1]
    pulls: Floats = (placements - auc) * (np.sqrt(sizes / (sizes - 1)) / totals)
    of_rows: Floats = pulls[ranks, truth]
    return weight * of_rows


def standard_error(pulls: Floats) -> float:
    return math.sqrt(np.square(pulls).sum())


def delong_interval(scored: Scored, auc: float, level: float) -> Interval | None:
    pulls = influences(scored)
    if pulls is None:
        return None
    margin = float(special.ndtri((1 + level) / 2)) * standard_error(pulls)
    return max(auc - margin, 0), min(auc + margin, 1)
