"""The tests of one pair of models."""

import math

import numpy as np
from scipy import special, stats

from foldwise.domain.core.arrays import Flags, Floats
from foldwise.domain.metrics.compare.answer import Evidence
from foldwise.domain.metrics.intervals.corrected_t import Spread


def _ratio(signal: float, noise: float) -> float:
    if noise > 0:
        return float(signal / noise)
    return 0.0 if signal == 0 else math.copysign(math.inf, signal)


def t_test(difference: float, spread: Spread, level: float) -> Evidence:
    """With infinite degrees of freedom, a z-test."""
    t, margin = _ratio(difference, spread.standard_error), spread.margin(level)
    p_value = 2 * special.stdtr(spread.degrees_of_freedom, -abs(t))
    return Evidence(difference, (difference - margin, difference + margin), t, float(p_value))


def _five_by_two_spread(differences: Floats) -> Spread:
    return Spread(math.sqrt(differences.reshape(5, 2).var(axis=1, ddof=1).mean()), 5)


def five_by_two_t(differences: Floats, level: float) -> Evidence:
    """Dietterich's test, which weighs the first fold's difference alone."""
    spread = _five_by_two_spread(differences)
    first = t_test(differences[0], spread, level)
    return t_test(differences.mean(), spread, level)._replace(
        statistic=first.statistic, p_value=first.p_value
    )


def five_by_two_f(differences: Floats, level: float) -> Evidence:
    """Alpaydin's test, which weighs all ten."""
    spread = _five_by_two_spread(differences)
    f = _ratio(np.square(differences).mean(), spread.standard_error**2)
    return t_test(differences.mean(), spread, level)._replace(statistic=f, p_value=special.fdtrc(10, 5, f))


def five_by_two_both(differences: Floats, level: float) -> Evidence:
    """Dietterich's statistic with the larger p-value of the two. Alone, each raises too many false alarms."""
    by_t = five_by_two_t(differences, level)
    return by_t._replace(p_value=max(by_t.p_value, five_by_two_f(differences, level).p_value))


def mcnemar(a_counts: Flags, b_counts: Flags, level: float) -> Evidence:
    """Of the difference between two shares of the same rows. The interval is Bonett and Price's."""
    n_rows = len(a_counts)
    only_a, only_b = int(np.count_nonzero(a_counts > b_counts)), int(np.count_nonzero(b_counts > a_counts))
    fewer = min(only_a, only_b)
    p_value = min(2 * stats.binom.cdf(fewer, only_a + only_b, 0.5), 1)
    centre, discordant = (only_a - only_b) / (n_rows + 2), (only_a + only_b + 2) / (n_rows + 2)
    margin = Spread(math.sqrt((discordant - centre**2) / (n_rows + 2)), math.inf).margin(level)
    ci = max(centre - margin, -1), min(centre + margin, 1)
    return Evidence((only_a - only_b) / n_rows, ci, fewer, p_value)
