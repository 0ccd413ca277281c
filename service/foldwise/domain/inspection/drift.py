"""Whether a column's distribution has moved: the population stability index, and a test of it.

The test is Fisher's exact test of each bin's share and, for numbers, of the share below each cut, with
Bonferroni's correction. Unlike a fixed limit on the index, or a chi-squared test, it holds for small samples.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy import stats

from foldwise.domain.core.arrays import Codes, Floats
from foldwise.domain.core.schema import Schema
from foldwise.domain.metrics.compare.answer import holm

_DECILES = np.arange(1, 10) / 10
_MAX_CATEGORIES = 20
# A category has a bin of its own only if the reference is expected to hold this many of its rows.
_LEAST_EXPECTED_ROWS = 5
# An empty bin would make the index infinite, so it counts as this many rows of the larger sample, or more.
_ROWS_OF_EMPTY_BIN = 0.5
# This is the code of a category that the model does not know.
UNSEEN = -1


class SampledColumn(NamedTuple):
    """One column of one sample."""

    values: Floats
    """Numbers, or the codes of categories. NaN is missing."""
    groups: Codes | None = None
    """The subject of each row, if rows are not independent."""


class Shift(NamedTuple):
    psi: float
    p_value: float


class Drift(Schema):
    psi: float
    """The population stability index. By convention, under 0.1 is a small shift and over 0.25 a large one."""
    p_value: float
    """The chance of such a shift if nothing had moved, corrected for the number of columns (Holm)."""
    drifted: bool


class FeatureDrift(Drift):
    feature: str


def measure_shift(reference: SampledColumn, current: SampledColumn, *, is_categorical: bool) -> Shift:
    binned, n_bins = (_category_bins if is_categorical else _decile_bins)(reference.values, current.values)
    counts = np.array([np.bincount(bins, minlength=n_bins) for bins in binned], np.float64)
    # Each column of this matrix marks the bins whose joint share one test compares.
    events = np.eye(n_bins)
    if not is_categorical:
        events = np.hstack([events, np.triu(np.ones((n_bins, n_bins)))[:, 1 : max(n_bins - 3, 1)]])
    effect = _design_effect(binned[0], reference.groups, events)
    # New rows that do not name their subjects are taken to be as alike as those of the reference.
    current_effect = effect if current.groups is None else _design_effect(binned[1], current.groups, events)
    effective = counts / np.array([[effect], [current_effect]])
    return Shift(population_stability_index(*counts), _fisher_p_value(effective, events))


def population_stability_index(reference: Floats, current: Floats) -> float:
    """Take the two samples' counts in the same bins."""
    is_used = reference + current > 0
    expected = reference[is_used] / reference.sum()
    actual = current[is_used] / current.sum()
    # The share that stands for an empty bin never exceeds the other sample's share there.
    expected, actual = (
        np.where(expected > 0, expected, np.minimum(_ROWS_OF_EMPTY_BIN / reference.sum(), actual)),
        np.where(actual > 0, actual, np.minimum(_ROWS_OF_EMPTY_BIN / current.sum(), expected)),
    )
    return float(((actual - expected) * np.log(actual / expected)).sum())


def judge_shifts(
    features: Mapping[str, Shift], predictions: Shift, alpha: float, min_psi: float
) -> tuple[list[FeatureDrift], Drift]:
    """If nothing has moved, the chance that anything at all is called drifted is at most `alpha`."""
    shifts = [*features.values(), predictions]
    adjusted = holm([shift.p_value for shift in shifts]).tolist()
    *of_features, of_predictions = (
        Drift(psi=shift.psi, p_value=p_value, drifted=p_value < alpha and shift.psi >= min_psi)
        for shift, p_value in zip(shifts, adjusted, strict=True)
    )
    named = [FeatureDrift(feature=name, **dict(one)) for name, one in zip(features, of_features, strict=True)]
    return sorted(named, key=lambda one: -one.psi), of_predictions


def _decile_bins(reference: Floats, current: Floats) -> tuple[Sequence[Codes], int]:
    """Cut at the reference's deciles. The last bin is for missing cells."""
    known = reference[~np.isnan(reference)]
    cuts = np.unique(np.quantile(known, _DECILES, method="inverted_cdf")) if len(known) else np.empty(0)
    # A value that fills over a tenth of the rows gets a bin to itself, or a rise from it could not be told
    # from a fall to it.
    common = [cut for cut in cuts if np.count_nonzero(known == cut) > max(0.1 * len(known), 1)]
    cuts = np.union1d(cuts, np.nextafter(common, -np.inf))
    missing = len(cuts) + 1
    binned = [
        np.where(np.isnan(values), missing, np.searchsorted(cuts, values)).astype(np.int32)
        for values in (reference, current)
    ]
    return binned, missing + 1


def _category_bins(reference: Floats, current: Floats) -> tuple[Sequence[Codes], int]:
    """Give bins to the missing cells and the commonest categories, and one to all the others.

    Both samples decide which are the commonest. The reference alone would pick those that chance favoured.
    """
    codes = [np.nan_to_num(values - UNSEEN + 1, nan=0).astype(np.intp) for values in (reference, current)]
    pooled = np.bincount(np.concatenate(codes), minlength=2)
    # The first two codes are those of missing cells and of unseen categories.
    commonest = 2 + np.argsort(-pooled[2:], kind="stable")[:_MAX_CATEGORIES]
    share_of_reference = len(reference) / (len(reference) + len(current))
    own = commonest[pooled[commonest] * share_of_reference >= _LEAST_EXPECTED_ROWS]
    bin_of_code = np.ones(len(pooled), np.int32)
    bin_of_code[0] = 0
    bin_of_code[own] = 2 + np.arange(len(own))
    return [bin_of_code[sample] for sample in codes], 2 + len(own)


def _design_effect(bins: Codes, groups: Codes | None, events: Floats) -> float:
    """Return the largest factor by which the likeness of a subject's rows raises the variance of a share."""
    if groups is None:
        return 1
    n_bins = len(events)
    cells = groups.astype(np.intp) * n_bins + bins
    by_group = np.bincount(cells, minlength=(int(groups.max()) + 1) * n_bins).reshape(-1, n_bins)
    sizes = by_group.sum(axis=1)
    hits = by_group @ events
    shares = hits.sum(axis=0) / len(bins)
    varies = (shares > 0) & (shares < 1)
    n_groups = np.count_nonzero(sizes)
    if n_groups < 2 or not varies.any():
        return float(np.square(sizes).sum() / len(bins))
    variance = np.square(hits - np.outer(sizes, shares)).sum(axis=0) * n_groups / (n_groups - 1)
    return max(float((variance[varies] / (len(bins) * shares * (1 - shares))[varies]).max()), 1)


def _fisher_p_value(counts: Floats, events: Floats) -> float:
    """`counts` has a row for the reference and one for the current sample."""
    n_reference, n_current = np.rint(counts.sum(axis=1))
    of_reference, of_current = np.unique(np.rint(counts @ events), axis=1)
    n_all = n_reference + n_current
    hits = of_reference + of_current
    varies = (hits > 0) & (hits < n_all)
    if not varies.any():
        return 1
    null = stats.hypergeom(n_all, hits[varies], n_current)
    tails = np.minimum(null.cdf(of_current[varies]), null.sf(of_current[varies] - 1))
    return min(float(2 * len(tails) * tails.min()), 1)
