"""Compare fitted models on the same test rows."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np
from scipy import stats

from foldwise.domain.core.arrays import Codes, Flags, Floats
from foldwise.domain.core.errors import InvalidInput, quoted
from foldwise.domain.core.limits import Limits
from foldwise.domain.core.schema import Finding
from foldwise.domain.metrics.compare import answer
from foldwise.domain.metrics.compare.answer import Comparison, DecisionRule, PairResult, TestName
from foldwise.domain.metrics.compare.gate import apply_gate
from foldwise.domain.metrics.compare.paired import mcnemar, t_test
from foldwise.domain.metrics.compare.unseen_errors import error_size, outlier_size
from foldwise.domain.metrics.inputs.requests import Alternative, CompareRequest
from foldwise.domain.metrics.intervals.bootstrap import bootstrap_scores
from foldwise.domain.metrics.intervals.confidence import Confidence
from foldwise.domain.metrics.intervals.corrected_t import Spread, deviation
from foldwise.domain.metrics.intervals.delong import auc_influence, rarer_class_rows, rarer_class_size
from foldwise.domain.metrics.metric import Metric
from foldwise.domain.metrics.outcomes import Outcomes
from foldwise.domain.metrics.sample import Sample, sum_of_squares
from foldwise.domain.metrics.scoring import score_tallies
from foldwise.domain.metrics.tallies import Tallies

# With fewer rows of a class, DeLong's variance is too uncertain for a normal quantile.
_ROWS_FOR_NORMAL_DELONG = 100

PairTest: TypeAlias = Callable[[str, str], PairResult]


@dataclass(frozen=True, eq=False)
class SameRows:
    models: Mapping[str, Outcomes]
    weights: Floats | None
    metric: Metric
    findings: Sequence[Finding] = ()
    variance_factor: float = 1
    """Above 1 where the rows' scores are not independent, which only the bootstrap can allow for."""
    groups: Codes | None = None
    """Rows of one group are not independent either, and are drawn together."""
    optimism: Mapping[str, float] = field(default_factory=dict)
    """What to subtract from the score of each model that a search picked on these rows."""

    def sample(self, name: str | None = None) -> Sample:
        """Return the rows with the predictions of one model, by default the first."""
        outcomes = next(iter(self.models.values())) if name is None else self.models[name]
        return Sample(Tallies(outcomes, self.weights), self.groups)

    def suitable_tests(self) -> list[TestName]:
        """List the tests that are valid here, the default first."""
        if self.variance_factor != 1 or self.groups is not None:
            return ["bootstrap"]
        if self.metric.paired_test == "mcnemar" and self.weights is None:
            return ["mcnemar", "bootstrap"]
        sample = self.sample()
        if self.metric.paired_test == "delong" and sample.outcomes.target.positive is not None:
            if rarer_class_size(sample) < _ROWS_FOR_NORMAL_DELONG:
                return ["delong_t", "delong", "bootstrap"]
            return ["delong", "delong_t", "bootstrap"]
        return ["bootstrap"]

    def scores(self) -> dict[str, float]:
        scores = {}
        for name in self.models:
            score = float(score_tallies([self.metric], self.sample(name).tallies)[0, 0])
            if math.isnan(score):
                raise InvalidInput(self.metric.undefined(f" for {quoted(name)}").message)
            scores[name] = score - self.optimism.get(name, 0)
        return scores


def compare_on_rows(rows: SameRows, request: CompareRequest, limits: Limits, threads: int) -> Comparison:
    kind = "grouped " if rows.groups is not None else "" if rows.weights is None else "weighted "
    test = answer.choose_test(request.test, rows.suitable_tests(), f"{rows.metric.name} on {kind}test rows")
    scores = rows.scores()
    ci = request.confidence
    if test == "mcnemar":
        test_pair = _by_mcnemar(rows, scores, ci.level)
    elif test == "bootstrap":
        ci.check(sum(len(outcomes.y) for outcomes in rows.models.values()), limits, always_resamples=True)
        test_pair = _by_bootstrap(rows, scores, ci, threads)
    else:
        test_pair = _by_delong(rows, scores, ci.level, uses_t=test == "delong_t")
    criterion = DecisionRule(rows.metric.name, rows.metric.higher_is_better, request.alpha)
    comparison = answer.compare_pairs(test, criterion, scores, test_pair, rows.findings)
    # The interval that goes with McNemar's test already counts errors that were not seen.
    if request.champion is None or test == "mcnemar":
        return apply_gate(comparison, request)
    champion = rows.sample(request.champion)
    sizes = {name: error_size(rows.metric, champion, rows.sample(name)) for name in rows.models}
    outliers = {name: outlier_size(rows.metric, champion, rows.sample(name)) for name in rows.models}
    return apply_gate(comparison, request, sizes, outliers)


def _wrong(outcomes: Outcomes) -> Flags:
    wrong: Flags = outcomes.predicted != outcomes.truth
    return wrong


def _by_mcnemar(rows: SameRows, scores: Mapping[str, float], level: float) -> PairTest:
    wrong = {name: _wrong(model) for name, model in rows.models.items()}

    def test_pair(a: str, b: str) -> PairResult:
        n_discordant = int(np.count_nonzero(wrong[a] != wrong[b]))
        return mcnemar(scores[a] - scores[b], n_discordant, len(wrong[a]), level)

    return test_pair


def _by_delong(rows: SameRows, scores: Mapping[str, float], level: float, *, uses_t: bool) -> PairTest:
    sample = rows.sample()
    if rarer_class_rows(sample) < 2:
        raise InvalidInput("DeLong's test needs at least two rows of each class.")
    degrees_of_freedom = max(rarer_class_size(sample) - 1, 1) if uses_t else math.inf
    influence = {name: auc_influence(model, sample.weight) for name, model in rows.models.items()}

    def test_pair(a: str, b: str) -> PairResult:
        standard_error = math.sqrt(sum_of_squares(influence[a] - influence[b]))
        return t_test(scores[a] - scores[b], Spread(standard_error, degrees_of_freedom), level)

    return test_pair


def _by_bootstrap(rows: SameRows, scores: Mapping[str, float], ci: Confidence, threads: int) -> PairTest:
    sample = rows.sample()
    n_units = sample.n_units
    degrees_of_freedom = min(n_units - 1, _degrees_by_class(sample) if rows.metric.by_class else math.inf)
    draws = {name: bootstrap_scores([rows.metric], rows.sample(name), ci, threads)[0] for name in rows.models}

    def test_pair(a: str, b: str) -> PairResult:
        differences = draws[a] - draws[b]
        differences = differences[np.isfinite(differences)]
        if min(n_units, len(differences)) < 2:
            raise InvalidInput(
                f"There are too few rows or groups to compare {rows.metric.name} by resampling."
            )
        # Resampling n rows understates the variance by (n - 1) / n.
        factor = (degrees_of_freedom + 1) / degrees_of_freedom * rows.variance_factor
        spread = Spread(deviation(differences) * math.sqrt(factor), degrees_of_freedom)
        return t_test(scores[a] - scores[b], spread, ci.level)

    return test_pair


def _degrees_by_class(sample: Sample) -> float:
    """Return Satterthwaite's degrees of freedom for a mean over the classes, if all vary alike."""
    sizes = np.bincount(sample.outcomes.truth[sample.weight > 0])
    sizes = np.maximum(sizes[sizes > 0], 2)
    return float((1 / sizes).sum() ** 2 / (1 / sizes**2 / (sizes - 1)).sum())


def compare_with_bound(rows: SameRows, bound: float, request: CompareRequest) -> Comparison:
    """Test each model's error rate against `bound`, which takes the place of `b` in the pairs."""
    rates = rows.scores()
    alternative = request.alternative or "less"
    result = {
        (name, "bound"): _binomial(_wrong(model), bound, alternative, request.confidence.level)
        for name, model in rows.models.items()
    }
    criterion = DecisionRule(rows.metric.name, higher_is_better=False, alpha=request.alpha)
    pairs = answer.corrected_pairs(result, criterion)
    sought = {"less": "be below", "greater": "be above", "two_sided": "differ from"}[alternative]
    clauses = []
    for pair in pairs:
        side = "is below" if pair.difference < 0 else "is above"
        outcome = f"is not shown to {sought}" if pair.winner is None else side
        source = answer.cite("binomial", pair.p_value)
        clauses.append(f"error rate of {quoted(pair.a)}, {rates[pair.a]:.4g}, {outcome} {bound:g} ({source})")
    return answer.conclude(
        "binomial", criterion, rates, pairs, f"The {'; the '.join(clauses)}.", rows.findings
    )


def _binomial(wrong: Flags, bound: float, alternative: Alternative, level: float) -> PairResult:
    n_wrong = int(np.count_nonzero(wrong))
    low, high = stats.binomtest(n_wrong, len(wrong)).proportion_ci(level)
    p_value = stats.binomtest(n_wrong, len(wrong), bound, alternative.replace("_", "-")).pvalue
    return PairResult(n_wrong / len(wrong) - bound, (low - bound, high - bound), n_wrong, p_value)
