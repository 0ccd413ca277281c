"""DeLong's variance of an AUC, and of the difference between two AUCs on the same rows."""

import math

import numpy as np

from foldwise.domain.core.arrays import Floats
from foldwise.domain.metrics.metric import Interval
from foldwise.domain.metrics.outcomes import Outcomes
from foldwise.domain.metrics.sample import Sample, effective_size, normal_quantile, sum_of_squares


def auc_influence(outcomes: Outcomes, weight: Floats, ranked: int = 0) -> Floats:
    """Return each row's influence on the AUC of one class against the rest. Both must have weight.

    The sum of their squares is DeLong's variance. `ranked` is a position in `outcomes.ranked_classes`.
    """
    side = (outcomes.truth == outcomes.ranked_classes[ranked]).astype(np.intp)
    ranks = outcomes.row_ranks(ranked)
    by_rank = np.bincount(2 * ranks + side, weight, 2 * outcomes.ranking.n_ranks[ranked]).reshape(-1, 2)
    cumulative = by_rank.cumsum(axis=0)
    totals = cumulative[-1]
    above = (cumulative - by_rank / 2) / totals
    # A row's placement is the share of the other side that it is rightly ranked against.
    placements = np.column_stack([above[:, 1], 1 - above[:, 0]])
    auc = (by_rank[:, 1] * placements[:, 1]).sum() / totals[1]
    sizes = np.bincount(side[weight > 0], minlength=2)
    bessel = np.sqrt(sizes / np.maximum(sizes - 1, 1))
    influence: Floats = weight * ((placements - auc) * (bessel / totals))[ranks, side]
    return influence


def rarer_class_rows(sample: Sample) -> int:
    """Count the rows of the rarer of two classes. DeLong's variance needs at least two."""
    return int(np.bincount(sample.outcomes.truth[sample.weight > 0], minlength=2).min())


def rarer_class_size(sample: Sample) -> float:
    """Return the smaller of the two classes' effective sample sizes. Both classes must have weight."""
    return min(effective_size(sample.weight[sample.outcomes.truth == label]) for label in (0, 1))


def delong_interval(sample: Sample, auc: float, level: float) -> Interval | None:
    """Return the normal interval, which is too narrow with few positives or an AUC near 1."""
    if rarer_class_rows(sample) < 2:
        return None
    variance = sum_of_squares(auc_influence(sample.outcomes, sample.weight))
    margin = normal_quantile(level) * math.sqrt(variance)
    return auc - margin, auc + margin
