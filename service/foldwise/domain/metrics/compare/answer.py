"""The outcome of a comparison, and how it is put into words."""

from collections.abc import Callable, Mapping, Sequence
from itertools import combinations
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
from pydantic import Field

from foldwise.domain.core.arrays import Floats
from foldwise.domain.core.errors import InvalidInput, quoted
from foldwise.domain.core.schema import Finding, Schema
from foldwise.domain.metrics.metric import Interval, Omissible, defined

TestName: TypeAlias = Literal[
    "corrected_t",
    "5x2cv_both",
    "5x2cv",
    "5x2cv_f",
    "mcnemar",
    "delong",
    "delong_t",
    "bootstrap",
    "friedman",
    "wilcoxon",
    "binomial",
    "unpaired_z",
]

_TITLES: dict[TestName, str] = {
    "corrected_t": "corrected resampled t-test",
    "5x2cv_both": "5x2cv t- and F-test",
    "5x2cv": "5x2cv t-test",
    "5x2cv_f": "5x2cv F-test",
    "mcnemar": "McNemar's exact test",
    "delong": "DeLong's test",
    "delong_t": "DeLong's test with Student's t",
    "bootstrap": "paired bootstrap",
    "friedman": "Friedman's test, then Nemenyi's",
    "wilcoxon": "Wilcoxon's signed-rank test",
    "binomial": "exact binomial test",
    "unpaired_z": "unpaired z-test",
}


class Pair(Schema):
    a: str
    b: str
    difference: float
    """The score of a minus that of b. For `friedman` it is the difference in mean rank."""
    ci: Interval | None
    """The interval of the difference. Only `friedman` widens it for the number of pairs."""
    statistic: float | None
    p_value: float
    """Corrected for the number of pairs: by Holm's method, or for `friedman` by Nemenyi's."""
    winner: str | None
    """`null` if the difference could be chance."""


class Challenge(Schema):
    """One model against the champion."""

    name: str
    gain: float
    """How much better it scores than the champion. It is negative for a worse model, whatever the metric."""
    ci: Interval
    passed: bool
    """Whether the interval of the gain stays at or above minus the margin."""


class Comparison(Schema):
    test: TestName
    statistic: float | None
    p_value: float
    """For the hypothesis that no model differs. Except for `friedman`, it is the smallest of the pairs."""
    verdict: str
    passed: Omissible[bool] = None
    """With `champion`: whether every other model is shown not to be worse by more than `margin`."""
    champion: Omissible[str] = None
    margin: Omissible[float] = None
    challengers: Omissible[list[Challenge]] = None
    metric: str
    higher_is_better: bool
    alpha: float
    scores: dict[str, float]
    """Each model's score, or its mean over the folds or datasets. A search's optimism is taken off."""
    pairs: list[Pair]
    mean_ranks: Omissible[dict[str, float]] = None
    """For `friedman`. 1 is the best."""
    critical_difference: Omissible[float] = None
    """For `friedman`: the gap in mean rank past which two models differ."""
    warnings: list[Finding] = Field(default_factory=list)


class PairResult(NamedTuple):
    """The result of testing one pair of models."""

    difference: float
    ci: Interval | None
    statistic: float
    p_value: float
    direction: float | None = None
    """Positive if the test finds the first model's scores higher. Default: the sign of `difference`."""


class DecisionRule(NamedTuple):
    """The metric and the significance level that a comparison judges by."""

    metric: str
    higher_is_better: bool
    alpha: float


def choose_test(asked: TestName | None, suitable: Sequence[TestName], subject: str) -> TestName:
    if asked is not None and asked not in suitable:
        choices = " or ".join(map(quoted, suitable))
        raise InvalidInput(f"The test {quoted(asked)} cannot compare {subject}; use {choices}.")
    return asked or suitable[0]


def holm(p_values: Sequence[float]) -> Floats:
    """Adjust p-values for multiple testing by Holm's step-down method."""
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(np.take(p_values, order) * np.arange(len(order), 0, -1))
    return adjusted.clip(max=1)


def pair_of(a: str, b: str, result: PairResult, *, is_significant: bool, higher_is_better: bool) -> Pair:
    direction = result.difference if result.direction is None else result.direction
    leader = a if (direction > 0) == higher_is_better else b
    return Pair(
        a=a,
        b=b,
        difference=result.difference,
        ci=result.ci,
        statistic=defined(result.statistic),
        p_value=result.p_value,
        winner=leader if is_significant and direction != 0 else None,
    )


def corrected_pairs(result: Mapping[tuple[str, str], PairResult], criterion: DecisionRule) -> list[Pair]:
    adjusted = holm([found.p_value for found in result.values()])
    higher = criterion.higher_is_better
    return [
        pair_of(a, b, found._replace(p_value=p), is_significant=p < criterion.alpha, higher_is_better=higher)
        for ((a, b), found), p in zip(result.items(), adjusted, strict=True)
    ]


def compare_pairs(
    test: TestName,
    criterion: DecisionRule,
    scores: Mapping[str, float],
    test_pair: Callable[[str, str], PairResult],
    findings: Sequence[Finding] = (),
) -> Comparison:
    pairs = corrected_pairs({(a, b): test_pair(a, b) for a, b in combinations(scores, 2)}, criterion)
    return conclude(test, criterion, scores, pairs, verdict(test, criterion, scores, pairs), findings)


def conclude(
    test: TestName,
    criterion: DecisionRule,
    scores: Mapping[str, float],
    pairs: Sequence[Pair],
    sentence: str,
    findings: Sequence[Finding] = (),
) -> Comparison:
    most_significant = min(pairs, key=lambda pair: pair.p_value)
    warnings = list(findings)
    if any(pair.statistic is None for pair in pairs):
        message = "A difference does not vary at all, so its statistic is undefined and its p-value is 0."
        warnings.append(Finding(code="no_variation", message=message))
    return Comparison(
        test=test,
        statistic=most_significant.statistic,
        p_value=most_significant.p_value,
        verdict=sentence,
        **criterion._asdict(),
        scores=dict(scores),
        pairs=list(pairs),
        warnings=warnings,
    )


def cite(test: TestName, p_value: float) -> str:
    return f"{_TITLES[test]}, " + ("p < 0.0001" if p_value < 1e-4 else f"p = {p_value:.3g}")


def verdict(
    test: TestName,
    criterion: DecisionRule,
    scores: Mapping[str, float],
    pairs: Sequence[Pair],
    p_value: float | None = None,
) -> str:
    """`p_value` is that of a test of all the models at once, if there was one."""
    source = cite(test, min(pair.p_value for pair in pairs) if p_value is None else p_value)
    if len(pairs) == 1:
        return _verdict_on_two(pairs[0], scores, criterion.metric, source)
    wins = [pair.winner for pair in pairs if pair.winner is not None]
    if not wins and p_value is not None and p_value < criterion.alpha:
        return f"The models differ on {criterion.metric}, but no one pair is shown to ({source})."
    if not wins:
        return f"No two of the {len(scores)} models are shown to differ on {criterion.metric} ({source})."
    best = max(scores, key=wins.count)
    beaten = [quoted(pair.b if pair.a == best else pair.a) for pair in pairs if pair.winner == best]
    if len(beaten) == len(scores) - 1:
        return f"{quoted(best)} is better than every other model on {criterion.metric} ({source})."
    return (
        f"{quoted(best)} is better than {', '.join(beaten)} on {criterion.metric}, but is not shown to be "
        f"better than the rest ({source})."
    )


def _verdict_on_two(pair: Pair, scores: Mapping[str, float], metric: str, source: str) -> str:
    first, second = (pair.b, pair.a) if pair.winner == pair.b else (pair.a, pair.b)
    figures = f"{scores[first]:.4g} against {scores[second]:.4g}"
    relation = "is not shown to differ from" if pair.winner is None else "is better than"
    return f"{quoted(first)} {relation} {quoted(second)} on {metric}: {figures} ({source})."
