"""Stratified k-fold for groups, by the greedy method of scikit-learn's `StratifiedGroupKFold`.

The loop is compiled here, because scikit-learn's takes half a millisecond for each group.
"""

import numpy as np

from foldwise.domain.core.arrays import Codes, Floats
from foldwise.domain.core.jit import kernel

# These are the default tolerances of `np.isclose`, by which scikit-learn calls two folds equally good.
_ABSOLUTE_TOLERANCE = 1e-8
_RELATIVE_TOLERANCE = 1e-5


def stratified_group_folds(
    strata: Codes, groups: Codes, k: int, random: np.random.RandomState | None
) -> Codes:
    """Return the fold that tests each row. There must be at least two strata."""
    n_groups = int(groups.max()) + 1
    n_strata = int(strata.max()) + 1
    counts = np.zeros((n_groups, n_strata))
    np.add.at(counts.reshape(-1), groups.astype(np.intp) * n_strata + strata, 1.0)
    order = np.arange(n_groups) if random is None else random.permutation(n_groups)
    most_uneven_first = order[np.argsort(-counts.std(axis=1)[order], kind="stable")].astype(np.int32)
    fold_of_group = np.empty(n_groups, np.int32)
    fold_counts, shares = np.zeros((2, k, n_strata))
    _assign_groups(
        counts, counts.sum(axis=0), most_uneven_first, fold_counts, shares, np.zeros(k), fold_of_group
    )
    return fold_of_group[groups]


def warm_up() -> None:
    both = np.arange(2, dtype=np.int32)
    stratified_group_folds(both, both, 2, None)


@kernel
def _assign_groups(
    counts: Floats,
    totals: Floats,
    order: Codes,
    fold_counts: Floats,
    shares: Floats,
    fold_sizes: Floats,
    fold_of_group: Codes,
) -> None:
    """Give each group to the fold that leaves the strata most even. A near tie goes to the smaller fold."""
    for group in order:
        best = 0
        best_spread = np.inf
        for fold in range(len(fold_counts)):
            for stratum in range(len(totals)):
                with_group = fold_counts[fold, stratum] + counts[group, stratum]
                shares[fold, stratum] = with_group / totals[stratum]
            spread = _mean_deviation(shares)
            for stratum in range(len(totals)):
                shares[fold, stratum] = fold_counts[fold, stratum] / totals[stratum]
            is_close = abs(spread - best_spread) <= _ABSOLUTE_TOLERANCE + _RELATIVE_TOLERANCE * best_spread
            if spread < best_spread or (is_close and fold_sizes[fold] < fold_sizes[best]):
                best = fold
                best_spread = spread
        fold_of_group[group] = best
        for stratum in range(len(totals)):
            fold_sizes[best] += counts[group, stratum]
            fold_counts[best, stratum] += counts[group, stratum]
            shares[best, stratum] = fold_counts[best, stratum] / totals[stratum]


@kernel
def _mean_deviation(shares: Floats) -> float:
    """Compute `shares.std(axis=0).mean()` without allocating."""
    k, n_strata = shares.shape
    total = 0.0
    for stratum in range(n_strata):
        mean = 0.0
        for fold in range(k):
            mean += shares[fold, stratum]
        mean /= k
        squares = 0.0
        for fold in range(k):
            squares += (shares[fold, stratum] - mean) ** 2
        total += np.sqrt(squares / k)
    return float(total / n_strata)
