"""Decide whether challengers may replace a champion, by a test of non-inferiority."""

from collections.abc import Collection

from foldwise.domain.core.errors import InvalidInput, quoted, unknown
from foldwise.domain.metrics.compare.answer import Challenge, Comparison, Pair


def check_champion(champion: str | None, names: Collection[str]) -> None:
    if champion is not None and champion not in names:
        raise unknown("champion", champion, names)


def apply_gate(comparison: Comparison, champion: str | None, margin: float) -> Comparison:
    """Pass only if no challenger's interval reaches further below the champion than `margin`.

    Every challenger must pass, so their number needs no correction (an intersection-union test).
    """
    if champion is None:
        return comparison
    challenges = [
        _challenge(pair, champion, margin, higher_is_better=comparison.higher_is_better)
        for pair in comparison.pairs
        if champion in (pair.a, pair.b)
    ]
    failed = [challenge for challenge in challenges if not challenge.passed]
    clauses = [_clause(challenge, champion, margin) for challenge in failed or challenges]
    sentence = f"{'Failed' if failed else 'Passed'}: {'; '.join(clauses)}."
    gate = {"passed": not failed, "champion": champion, "margin": margin, "challengers": challenges}
    return comparison.model_copy(update=gate | {"verdict": f"{sentence} {comparison.verdict}"})


def _challenge(pair: Pair, champion: str, margin: float, *, higher_is_better: bool) -> Challenge:
    name = pair.b if pair.a == champion else pair.a
    if pair.ci is None:
        raise InvalidInput(f"There are too few scores to bound how much worse {quoted(name)} may be.")
    sign = 1 if (pair.a == name) == higher_is_better else -1
    # Adding 0 turns a negative zero into zero.
    low, high = sorted(sign * end + 0.0 for end in pair.ci)
    return Challenge(name=name, gain=sign * pair.difference + 0.0, ci=(low, high), passed=low >= -margin)


def _clause(challenge: Challenge, champion: str, margin: float) -> str:
    low, high = challenge.ci
    name = quoted(challenge.name)
    relation = f"worse than {quoted(champion)}" + (f" by more than {margin:g}" if margin else "")
    if challenge.passed:
        return f"{name} is not {relation}"
    if high < -margin:
        return f"{name} is {relation}"
    return f"{name} could be worse than {quoted(champion)} by {-low:.3g}, and the margin is {margin:g}"
