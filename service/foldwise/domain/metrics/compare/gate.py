"""Decide whether challengers may replace a champion, by a test of non-inferiority."""

from collections.abc import Collection, Mapping

from foldwise.domain.core.errors import InvalidInput, quoted, unknown
from foldwise.domain.core.schema import Finding
from foldwise.domain.metrics.compare.answer import Challenge, Comparison, Pair
from foldwise.domain.metrics.compare.unseen_errors import widened
from foldwise.domain.metrics.inputs.requests import CompareRequest


def check_champion(champion: str | None, names: Collection[str]) -> None:
    if champion is not None and champion not in names:
        raise unknown("champion", champion, names)


def apply_gate(
    comparison: Comparison,
    request: CompareRequest,
    error_sizes: Mapping[str, float] | None = None,
    outlier_sizes: Mapping[str, float] | None = None,
) -> Comparison:
    """Pass only if no challenger's interval reaches further below the champion than `margin`.

    Every challenger must pass, so their number needs no correction (an intersection-union test).
    `error_sizes` has, by challenger, the cost of one error that the sample may have missed, and
    `outlier_sizes` that of one outlier. The larger counts.
    """
    champion, margin = request.champion, request.margin
    if champion is None:
        return comparison
    pairs = [pair for pair in comparison.pairs if champion in (pair.a, pair.b)]
    ordinary, outliers = error_sizes or {}, outlier_sizes or {}
    sizes = {name: max(ordinary.get(name, 0), outliers.get(name, 0)) for name in comparison.scores}
    challenges, without_outliers = (
        [_challenge(pair, request, one, higher_is_better=comparison.higher_is_better) for pair in pairs]
        for one in (sizes, ordinary)
    )
    findings = list(comparison.warnings)
    if [one.passed for one in challenges] != [one.passed for one in without_outliers]:
        findings.append(_outliers_finding(comparison.metric))
    failed = [challenge for challenge in challenges if not challenge.passed]
    clauses = [_clause(challenge, champion, margin) for challenge in failed or challenges]
    sentence = f"{'Failed' if failed else 'Passed'}: {'; '.join(clauses)}."
    gate = {"passed": not failed, "champion": champion, "margin": margin, "challengers": challenges}
    words = {"verdict": f"{sentence} {comparison.verdict}", "warnings": findings}
    return comparison.model_copy(update=gate | words)


def _outliers_finding(metric: str) -> Finding:
    message = (
        f"A few very large errors weigh heavily on {metric}. The gate allows for more of them than these "
        'rows show, and fails for that reason. Give more rows, or gate on "metric": "mae".'
    )
    return Finding(code="outliers_dominate", message=message)


def _challenge(
    pair: Pair, request: CompareRequest, error_sizes: Mapping[str, float], *, higher_is_better: bool
) -> Challenge:
    name = pair.b if pair.a == request.champion else pair.a
    if pair.ci is None:
        raise InvalidInput(f"There are too few scores to bound how much worse {quoted(name)} may be.")
    sign = 1 if (pair.a == name) == higher_is_better else -1
    # Adding 0 turns a negative zero into zero.
    low, high = sorted(sign * end + 0.0 for end in pair.ci)
    gain = sign * pair.difference + 0.0
    if error_sizes.get(name):
        low = gain - widened(gain - low, error_sizes[name], request.confidence.level)
    return Challenge(name=name, gain=gain, ci=(low, high), passed=low >= -request.margin)


def _clause(challenge: Challenge, champion: str, margin: float) -> str:
    low, high = challenge.ci
    name = quoted(challenge.name)
    relation = f"worse than {quoted(champion)}" + (f" by more than {margin:g}" if margin else "")
    if challenge.passed:
        return f"{name} is not {relation}"
    if high < -margin:
        return f"{name} is {relation}"
    return f"{name} could be worse than {quoted(champion)} by {-low:.3g}, and the margin is {margin:g}"
