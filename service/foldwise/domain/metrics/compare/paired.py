"""Significance tests of the difference between two models."""

import math

import numpy as np
from scipy import special, stats

from foldwise.domain.core.arrays import Floats
from foldwise.domain.metrics.compare.answer import PairResult
from foldwise.domain.metrics.intervals.corrected_t import Spread


def _ratio(signal: float, noise: float) -> float:
    if noise > 0:
        return float(signal / noise)
    return 0.0 if signal == 0 else math.copysign(math.inf, signal)


def t_test(difference: float, spread: Spread, level: float) -> PairResult:
    """Run a two-sided t-test, which with infinite degrees of freedom is a z-test."""
    t = _ratio(difference, spread.standard_error)
    margin = spread.margin(level)
    p_value = 2 * special.stdtr(spread.degrees_of_freedom, -abs(t))
    return PairResult(difference, (difference - margin, difference + margin), t, float(p_value))


def _five_by_two_spread(differences: Floats) -> Spread:
    return Spread(math.sqrt(differences.reshape(5, 2).var(axis=1, ddof=1).mean()), 5)


def five_by_two_t(differences: Floats, level: float) -> PairResult:
    """Run Dietterich's 5x2cv t-test, whose numerator is the first fold's difference alone."""
    spread = _five_by_two_spread(differences)
    first = t_test(differences[0], spread, level)
    return t_test(differences.mean(), spread, level)._replace(
        statistic=first.statistic, p_value=first.p_value
    )


def five_by_two_f(differences: Floats, level: float) -> PairResult:
    """Run Alpaydin's combined 5x2cv F-test, which uses all ten differences."""
    spread = _five_by_two_spread(differences)
    f = _ratio(np.square(differences).mean(), spread.standard_error**2)
    return t_test(differences.mean(), spread, level)._replace(statistic=f, p_value=special.fdtrc(10, 5, f))


def five_by_two_both(differences: Floats, level: float) -> PairResult:
    """Take the larger p-value of the t- and the F-test, since each alone rejects too often."""
    by_t = five_by_two_t(differences, level)
    return by_t._replace(p_value=max(by_t.p_value, five_by_two_f(differences, level).p_value))


def mcnemar(difference: float, n_discordant: int, n_rows: int, level: float) -> PairResult:
    """Run McNemar's exact test of a difference in accuracy. The interval is Bonett and Price's.

    `n_discordant` counts the rows on which exactly one of the two models is right.
    """
    # Without a correction for optimism, this is the number of rows that only the worse model gets right.
    fewer = max(round((n_discordant - abs(difference) * n_rows) / 2), 0)
    p_value = min(2 * stats.binom.cdf(fewer, n_discordant, 0.5), 1)
    centre = difference * n_rows / (n_rows + 2)
    discordant_share = (n_discordant + 2) / (n_rows + 2)
    variance = max(discordant_share - centre**2, 0) / (n_rows + 2)
    margin = Spread(math.sqrt(variance), math.inf).margin(level)
    return PairResult(difference, (max(centre - margin, -1), min(centre + margin, 1)), fewer, p_value)
