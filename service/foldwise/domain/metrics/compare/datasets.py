"""Models compared by their scores on several independent datasets (Demšar)."""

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
    Evidence,
    Question,
    compare_pairs,
    conclude,
    pair_of,
    verdict,
)

# Differences that are equal as typed, such as 0.3 - 0.2 and 0.2 - 0.1, agree to this many digits.
_DIGITS = 12


def wilcoxon(table: Mapping[str, Floats], question: Question, findings: Sequence[Finding]) -> Comparison:
    def weigh(a: str, b: str) -> Evidence:
        largest = max(np.abs(table[a]).max(), np.abs(table[b]).max()) or 1.0
        differences = table[a] - table[b]
        rounded = (differences / largest).round(_DIGITS)
        if not rounded.any():
            return Evidence(0, None, 0, 1)
        # The median of all pairwise means (Hodges and Lehmann) lies on the side that the ranks favour,
        # where one large dataset can pull the mean to the other.
        first, second = np.triu_indices(len(differences))
        shift = float(np.median(differences[first] + differences[second]) / 2)
        found = stats.wilcoxon(rounded)
        return Evidence(shift, None, found.statistic, found.pvalue)

    return compare_pairs("wilcoxon", question, _means(table), weigh, findings)


def friedman(table: Mapping[str, Floats], question: Question, findings: Sequence[Finding]) -> Comparison:
    scores = np.column_stack(list(table.values()))
    n_datasets, n_models = scores.shape
    ranks = stats.rankdata(-scores if question.higher_is_better else scores, axis=1)
    centred = ranks - (n_models + 1) / 2
    # Dividing by the ranks' own spread is the correction for ties.
    statistic = (n_models - 1) * np.square(centred.sum(axis=0)).sum() / (np.square(centred).sum() or 1)
    p_value = float(stats.chi2.sf(statistic, n_models - 1))

    mean_ranks = dict(zip(table, ranks.mean(axis=0).tolist(), strict=True))
    unit = math.sqrt(n_models * (n_models + 1) / (12 * n_datasets))
    ranges = stats.studentized_range(n_models, math.inf)
    critical, chance_of = float(ranges.isf(question.alpha)) * unit, cache(ranges.sf)
    pairs = []
    for a, b in combinations(table, 2):
        gap = mean_ranks[a] - mean_ranks[b]
        evidence = Evidence(
            gap, (gap - critical, gap + critical), abs(gap) / unit, chance_of(abs(gap) / unit)
        )
        is_clear = max(p_value, evidence.p_value) < question.alpha
        pairs.append(pair_of(a, b, evidence, is_clear=is_clear, higher_is_better=False))

    means = _means(table)
    sentence = verdict("friedman", question, means, pairs, p_value)
    overall = {"statistic": float(statistic), "p_value": p_value}
    return conclude("friedman", question, means, pairs, sentence, findings).model_copy(
        update=overall | {"mean_ranks": mean_ranks, "critical_difference": critical}
    )


def _means(table: Mapping[str, Floats]) -> dict[str, float]:
    return {name: float(scores.mean()) for name, scores in table.items()}
