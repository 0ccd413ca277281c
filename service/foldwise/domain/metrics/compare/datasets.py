"""Compare models by their scores on several independent datasets, as Demšar (2006) recommends."""

import math
from collections.abc import Mapping, Sequence
from functools import cache
from itertools import combinations

import numpy as np
from scipy import stats

from foldwise.domain.core.arrays import Floats
from foldwise.domain.core.schema import Finding
from foldwise.domain.metrics.compare.answer import (
    Comparison,
    DecisionRule,
    PairResult,
    compare_pairs,
    conclude,
    pair_of,
    verdict,
)

# Differences that are equal as typed, such as 0.3 - 0.2 and 0.2 - 0.1, agree to this many digits.
_DIGITS = 12


def wilcoxon(table: Mapping[str, Floats], criterion: DecisionRule, findings: Sequence[Finding]) -> Comparison:
    """Run Wilcoxon's signed-rank test, which leaves out the datasets where the two models tie."""

    def test_pair(a: str, b: str) -> PairResult:
        largest = max(np.abs(table[a]).max(), np.abs(table[b]).max()) or 1.0
        differences = table[a] - table[b]
        rounded = (differences / largest).round(_DIGITS)
        differences = differences[rounded != 0]
        if not len(differences):
            return PairResult(0, None, 0, 1)
        # Hodges and Lehmann's shift is the median of all pairwise means. One large dataset can pull the
        # plain mean to the side that the ranks speak against.
        first, second = np.triu_indices(len(differences))
        shift = float(np.median(differences[first] + differences[second]) / 2)
        # Equal wins and losses can make that shift 0, so the signed ranks name the winner.
        untied = rounded[rounded != 0]
        signed_ranks = np.sign(untied) * stats.rankdata(np.abs(untied))
        found = stats.wilcoxon(rounded)
        return PairResult(shift, None, found.statistic, found.pvalue, direction=signed_ranks.sum())

    return compare_pairs("wilcoxon", criterion, _means(table), test_pair, findings)


def friedman(table: Mapping[str, Floats], criterion: DecisionRule, findings: Sequence[Finding]) -> Comparison:
    """Run Friedman's test of all the models, and then Nemenyi's of each pair. Both allow for ties."""
    scores = np.column_stack(list(table.values()))
    n_datasets, n_models = scores.shape
    ranks = stats.rankdata(-scores if criterion.higher_is_better else scores, axis=1)
    centred = ranks - (n_models + 1) / 2
    # Using the ranks' own variance is the correction for ties. Without ties it is k (k + 1) / 12.
    untied_variance = n_models * (n_models + 1) / 12
    variance = np.square(centred).sum() / (n_datasets * (n_models - 1)) or untied_variance
    statistic = np.square(centred.sum(axis=0)).sum() / (n_datasets * variance)
    p_value = float(stats.chi2.sf(statistic, n_models - 1))

    mean_ranks = dict(zip(table, ranks.mean(axis=0).tolist(), strict=True))
    unit = math.sqrt(variance / n_datasets)
    ranges = stats.studentized_range(n_models, math.inf)
    critical = float(ranges.isf(criterion.alpha)) * unit
    p_value_of = cache(ranges.sf)
    pairs = []
    for a, b in combinations(table, 2):
        gap = mean_ranks[a] - mean_ranks[b]
        # A pair counts only if Friedman's test is significant too.
        of_pair = max(p_value_of(abs(gap) / unit), p_value)
        result = PairResult(gap, (gap - critical, gap + critical), abs(gap) / unit, of_pair)
        pairs.append(pair_of(a, b, result, is_significant=of_pair < criterion.alpha, higher_is_better=False))

    means = _means(table)
    sentence = verdict("friedman", criterion, means, pairs, p_value)
    overall = {"statistic": float(statistic), "p_value": p_value}
    return conclude("friedman", criterion, means, pairs, sentence, findings).model_copy(
        update=overall | {"mean_ranks": mean_ranks, "critical_difference": critical}
    )


def _means(table: Mapping[str, Floats]) -> dict[str, float]:
    return {name: float(scores.mean()) for name, scores in table.items()}
