"""Compare learners by their scores on the same folds."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from foldwise.domain.core.arrays import Floats
from foldwise.domain.core.errors import InvalidInput
from foldwise.domain.core.schema import Finding
from foldwise.domain.metrics.compare.answer import (
    Comparison,
    DecisionRule,
    PairResult,
    TestName,
    choose_test,
    compare_pairs,
)
from foldwise.domain.metrics.compare.gate import apply_gate
from foldwise.domain.metrics.compare.paired import five_by_two_both, five_by_two_f, five_by_two_t, t_test
from foldwise.domain.metrics.inputs.requests import CompareRequest
from foldwise.domain.metrics.intervals.corrected_t import corrected_spread
from foldwise.domain.metrics.metric import Metric
from foldwise.domain.resampling.fold import FoldDesign

_FIVE_BY_TWO: dict[TestName, Callable[[Floats, float], PairResult]] = {
    "5x2cv_both": five_by_two_both,
    "5x2cv": five_by_two_t,
    "5x2cv_f": five_by_two_f,
}


def compare_on_folds(
    by_fold: Mapping[str, Floats],
    metric: Metric,
    design: FoldDesign,
    request: CompareRequest,
    findings: Sequence[Finding] = (),
    optimism: Mapping[str, float] | None = None,
    outlier_sizes: Mapping[str, float] | None = None,
) -> Comparison:
    """`optimism` is subtracted from the scores of the learners that were picked on these folds."""
    optimism = optimism or {}
    by_fold = {name: scores - optimism.get(name, 0) for name, scores in by_fold.items()}
    usable = np.isfinite(list(by_fold.values())).all(axis=0)
    n_folds = usable.size
    n_lost = int(np.count_nonzero(~usable))
    where = f" in {n_lost} of {n_folds} folds"
    if n_folds - n_lost < 2:
        raise InvalidInput(metric.undefined(where).message)
    if n_lost:
        findings = [*findings, metric.undefined(f"{where}, which are left out")]

    suitable: list[TestName] = ["corrected_t"]
    if (design.passes, n_folds, n_lost) == (5, 10, 0):
        # With two folds a pass the corrected t has one degree of freedom, and finds almost nothing.
        suitable = [*_FIVE_BY_TWO, "corrected_t"]
    elif request.test in _FIVE_BY_TWO:
        raise InvalidInput("5x2cv needs a score on every fold of a kfold plan with k 2 and repeats 5.")
    test = choose_test(request.test, suitable, "jobs with several folds")
    level = request.confidence.level

    def test_pair(a: str, b: str) -> PairResult:
        differences = (by_fold[a] - by_fold[b])[usable]
        if test == "corrected_t" and (spread := corrected_spread(differences, design)):
            return t_test(differences.mean(), spread, level)
        return _FIVE_BY_TWO[test](differences, level)

    means = {name: float(scores[usable].mean()) for name, scores in by_fold.items()}
    criterion = DecisionRule(metric.name, metric.higher_is_better, request.alpha)
    comparison = compare_pairs(test, criterion, means, test_pair, findings)
    return apply_gate(comparison, request, outlier_sizes=outlier_sizes)
