"""The folds of scikit-learn's `StratifiedGroupKFold`, whose own loop takes half a millisecond a group.

Rounding decides between folds that are equally good on paper, so every sum here runs in NumPy's order.
"""

import numpy as np

from foldwise.domain.core.arrays import Codes, Floats
from foldwise.domain.core.jit import kernel

# The tolerances of `np.isclose`.
_ABSOLUTE, _RELATIVE = 1e-8, 1e-5


def deal_groups(strata: Codes, groups: Codes, k: int, random: np.random.RandomState | None) -> Codes:
    """The fold that tests each row. There are at least two strata."""
    n_groups, n_strata = int(groups.max()) + 1, int(strata.max()) + 1
    counts = np.zeros((n_groups, n_strata))
    np.add.at(counts.reshape(-1), groups.astype(np.intp) * n_strata + strata, 1.0)
    order = np.arange(n_groups) if random is None else random.permutation(n_groups)
    most_uneven_first = order[np.argsort(-counts.std(axis=1)[order], kind="stable")].astype(np.int32)
    additions, fold_of = np.array(_additions(0, n_strata), np.int32), np.empty(n_groups, np.int32)
    held, shares = np.zeros((2, k, n_strata))
    scratch = np.empty((2, n_strata))
    _deal(
        counts, counts.sum(axis=0), most_uneven_first, additions, held, shares, np.zeros(k), scratch, fold_of
    )
    return fold_of[groups]


def warm_up() -> None:
    both = np.arange(2, dtype=np.int32)
    deal_groups(both, both, 2, None)


def _additions(start: int, count: int) -> list[tuple[int, int]]:
    """NumPy's pairwise sum, as steps `values[a] += values[b]` that leave it in `values[start]`."""
    if count > 128:
        half = count // 16 * 8
        return [*_additions(start, half), *_additions(start + half, count - half), (start, start + half)]
    in_lanes = count // 8 * 8
    steps = [(i % 8, i) for i in range(8, in_lanes)]
    steps += [(i, i + gap) for gap in (1, 2, 4) for i in range(0, min(in_lanes, 8), 2 * gap)]
    steps += [(0, i) for i in range(max(in_lanes, 1), count)]
    return [(start + a, start + b) for a, b in steps]


@kernel
def _deal(
    counts: Floats,
    totals: Floats,
    order: Codes,
    additions: Codes,
    held: Floats,
    shares: Floats,
    sizes: Floats,
    scratch: Floats,
    fold_of: Codes,
) -> None:
    """Give each group to the fold that leaves the strata most even; of folds about as good, the smallest."""
    for group in order:
        best, least = 0, np.inf
        for fold in range(len(held)):
            for stratum in range(len(totals)):
                shares[fold, stratum] = (held[fold, stratum] + counts[group, stratum]) / totals[stratum]
            spread = _mean_deviation(shares, additions, scratch)
            for stratum in range(len(totals)):
                shares[fold, stratum] = held[fold, stratum] / totals[stratum]
            is_close = abs(spread - least) <= _ABSOLUTE + _RELATIVE * least
            if spread < least or (is_close and sizes[fold] < sizes[best]):
                best, least = fold, spread
        fold_of[group] = best
        for stratum in range(len(totals)):
            sizes[best] += counts[group, stratum]
            held[best, stratum] += counts[group, stratum]
            shares[best, stratum] = held[best, stratum] / totals[stratum]


@kernel
def _mean_deviation(shares: Floats, additions: Codes, scratch: Floats) -> float:
    """`shares.std(axis=0).mean()`, to the last bit."""
    k, n_strata = shares.shape
    means, deviations = scratch[0], scratch[1]
    for stratum in range(n_strata):
        means[stratum] = deviations[stratum] = 0.0
    for fold in range(k):
        for stratum in range(n_strata):
            means[stratum] += shares[fold, stratum]
    for stratum in range(n_strata):
        means[stratum] /= k
    for fold in range(k):
        for stratum in range(n_strata):
            deviations[stratum] += (shares[fold, stratum] - means[stratum]) ** 2
    for stratum in range(n_strata):
        deviations[stratum] = np.sqrt(deviations[stratum] / k)
    for step in range(len(additions)):
        deviations[additions[step, 0]] += deviations[additions[step, 1]]
    return float(deviations[0] / n_strata)
