"""Fitted models compared on the same test rows."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import stats

from foldwise.domain.core.arrays import Codes, Flags, Floats
from foldwise.domain.core.errors import InvalidInput, quoted
from foldwise.domain.core.limits import Limits
from foldwise.domain.core.schema import Finding
from foldwise.domain.metrics.compare import answer
from foldwise.domain.metrics.compare.answer import Comparison, Evidence, Question, TestName
from foldwise.domain.metrics.compare.paired import mcnemar, t_test
from foldwise.domain.metrics.curves import delong
from foldwise.domain.metrics.curves.scored import Scored
from foldwise.domain.metrics.inputs.requests import Alternative, CompareRequest
from foldwise.domain.metrics.intervals.bootstrap import Confidence, bootstrap_scores
from foldwise.domain.metrics.intervals.corrected_t import Spread, deviation
from foldwise.domain.metrics.metric import Metric
from foldwise.domain.metrics.outcomes import Outcomes
from foldwise.domain.metrics.scoring import score_tallies
from foldwise.domain.metrics.tallies import Tallies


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

    def suitable_tests(self) -> list[TestName]:
        """The default comes first."""
        has_two_classes = next(iter(self.models.values())).target.positive is not None
        if self.variance_factor == 1 and self.groups is None:
            if self.metric.counts_rows and self.weights is None:
                return ["mcnemar", "bootstrap"]
            if "auc" in self.metric.name and has_two_classes:
                return ["delong", "bootstrap"]
        return ["bootstrap"]

    def scores(self) -> dict[str, float]:
        scores = {}
        for name, outcomes in self.models.items():
            scores[name] = float(score_tallies([self.metric], Tallies(outcomes, self.weights))[0, 0])
            if math.isnan(scores[name]):
                raise InvalidInput(self.metric.undefined(f" for {quoted(name)}").message)
        return scores


def compare_on_rows(rows: SameRows, request: CompareRequest, limits: Limits, threads: int) -> Comparison:
    kind = "grouped " if rows.groups is not None else "" if rows.weights is None else "weighted "
    test = answer.choose_test(request.test, rows.suitable_tests(), f"{rows.metric.name} on {kind}test rows")
    scores, ci = rows.scores(), request.confidence
    if test == "mcnemar":
        weigh = _by_mcnemar(rows, ci.level)
    elif test == "delong":
        weigh = _by_delong(rows, scores, ci.level)
    else:
        ci.check(sum(len(outcomes.y) for outcomes in rows.models.values()), limits)
        weigh = _by_bootstrap(rows, scores, ci, threads)
    question = Question(rows.metric.name, rows.metric.higher_is_better, request.alpha)
    return answer.compare_pairs(test, question, scores, weigh, rows.findings)


def _wrong(outcomes: Outcomes) -> Flags:
    wrong: Flags = outcomes.labels[outcomes.index[0]] != outcomes.truth
    return wrong


def _by_mcnemar(rows: SameRows, level: float) -> Callable[[str, str], Evidence]:
    counted = {name: _wrong(model) != rows.metric.higher_is_better for name, model in rows.models.items()}
    return lambda a, b: mcnemar(counted[a], counted[b], level)


def _by_delong(rows: SameRows, scores: Mapping[str, float], level: float) -> Callable[[str, str], Evidence]:
    pulls = {}
    for name, model in rows.models.items():
        positive = model.target.positive
        found = delong.influences(
            Scored(model.truth == positive, model.values[model.index[0], positive], rows.weights)
        )
        if found is None:
            raise InvalidInput("DeLong's test needs at least two rows of each class.")
        pulls[name] = found

    def weigh(a: str, b: str) -> Evidence:
        spread = Spread(delong.standard_error(pulls[a] - pulls[b]), math.inf)
        return t_test(scores[a] - scores[b], spread, level)

    return weigh


def _by_bootstrap(
    rows: SameRows, scores: Mapping[str, float], ci: Confidence, threads: int
) -> Callable[[str, str], Evidence]:
    units = np.arange(len(next(iter(rows.models.values())).y)) if rows.groups is None else rows.groups
    n_units = int(np.count_nonzero(np.bincount(units, rows.weights)))
    draws = {
        name: bootstrap_scores([rows.metric], model, rows.weights, ci, threads, rows.groups)[0]
        for name, model in rows.models.items()
    }

    def weigh(a: str, b: str) -> Evidence:
        differences = draws[a] - draws[b]
        differences = differences[np.isfinite(differences)]
        if min(n_units, len(differences)) < 2:
            raise InvalidInput(
                f"There are too few rows or groups to compare {rows.metric.name} by resampling."
            )
        # Resampling n rows understates the variance by (n - 1) / n.
        factor = n_units / (n_units - 1) * rows.variance_factor
        spread = Spread(deviation(differences) * math.sqrt(factor), n_units - 1)
        return t_test(scores[a] - scores[b], spread, ci.level)

    return weigh


def compare_with_bound(rows: SameRows, bound: float, request: CompareRequest) -> Comparison:
    """Each model's error rate against `bound`, which takes the place of `b` in the pairs."""
    rates = rows.scores()
    evidence = {
        (name, "bound"): _binomial(_wrong(model), bound, request.alternative, request.confidence.level)
        for name, model in rows.models.items()
    }
    question = Question(rows.metric.name, higher_is_better=False, alpha=request.alpha)
    pairs = answer.corrected_pairs(evidence, question)
    sought = {"less": "be below", "greater": "be above", "two_sided": "differ from"}[request.alternative]
    clauses = []
    for pair in pairs:
        side = "is below" if pair.difference < 0 else "is above"
        outcome = f"is not shown to {sought}" if pair.winner is None else side
        source = answer.cite("binomial", pair.p_value)
        clauses.append(f"error rate of {quoted(pair.a)}, {rates[pair.a]:.4g}, {outcome} {bound:g} ({source})")
    return answer.conclude(
        "binomial", question, rates, pairs, f"The {'; the '.join(clauses)}.", rows.findings
    )


def _binomial(wrong: Flags, bound: float, alternative: Alternative, level: float) -> Evidence:
    n_wrong = int(np.count_nonzero(wrong))
    low, high = stats.binomtest(n_wrong, len(wrong)).proportion_ci(level)
    p_value = stats.binomtest(n_wrong, len(wrong), bound, alternative.replace("_", "-")).pvalue
    return Evidence(n_wrong / len(wrong) - bound, (low - bound, high - bound), n_wrong, p_value)
