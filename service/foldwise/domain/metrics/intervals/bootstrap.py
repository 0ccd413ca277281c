"""Percentile intervals from resampled rows. A draw is a weight for each row, so nothing is sorted twice."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated

import numpy as np
from pydantic import Field, StrictInt

from foldwise.domain.core.arrays import Codes, Floats
from foldwise.domain.core.limits import Limits
from foldwise.domain.core.schema import Schema, Seed
from foldwise.domain.metrics import kernels
from foldwise.domain.metrics.metric import Interval, Metric
from foldwise.domain.metrics.outcomes import Outcomes
from foldwise.domain.metrics.scoring import score_tallies
from foldwise.domain.metrics.tallies import Tallies

# Draws are made a few at a time, so that their weights stay in the processor's cache.
_WEIGHTS_AT_ONCE = 2**19


class Confidence(Schema):
    level: Annotated[float, Field(ge=0.5, le=0.9999)] = 0.95
    resamples: Annotated[StrictInt, Field(ge=10, le=100_000)] = 1000
    """How many bootstrap samples of the rows to draw."""
    seed: Seed = 0
    """Default: the request's seed."""

    def check(self, n_rows: int, limits: Limits) -> None:
        drawn = self.resamples * n_rows
        what = f"ci.resamples asks for {self.resamples:,} draws of {n_rows:,} rows, {drawn:,} in all"
        limits.check("max_resampled_rows", drawn, what)


def draw_counts(n_rows: int, n_draws: int, seed: int | Sequence[int]) -> Floats:
    """(draws, rows): how often each bootstrap sample holds each row."""
    words = np.random.SFC64(seed).random_raw((n_draws, (n_rows + 1) // 2)).view(np.uint32)
    counts = np.empty((n_draws, n_rows))
    kernels.count_draws(words, counts)
    return counts


def bootstrap_scores(
    metrics: Sequence[Metric],
    outcomes: Outcomes,
    weights: Floats | None,
    ci: Confidence,
    threads: int = 1,
    groups: Codes | None = None,
) -> Floats:
    """(metrics, draws) for one model. The same seed and number of rows give the same draws.

    With `groups`, the rows of a group are drawn together.
    """
    n_rows = len(outcomes.y)
    n_units = n_rows if groups is None else int(groups.max()) + 1
    step = max(1, _WEIGHTS_AT_ONCE // max(n_rows, 16 * len(outcomes.target.classes)))

    def score_from(first: int) -> Floats:
        counts = draw_counts(n_units, min(step, ci.resamples - first), (ci.seed, first))
        if groups is not None:
            counts = counts.take(groups, axis=1)
        if weights is not None:
            counts *= weights
        return score_tallies(metrics, Tallies(outcomes, counts))

    # The first draws run alone, and leave in `outcomes` what the others share.
    first = score_from(0)
    with ThreadPoolExecutor(threads) as pool:
        return np.hstack([first, *pool.map(score_from, range(step, ci.resamples, step))])


def percentile_interval(draws: Floats, level: float) -> Interval | None:
    """Of the draws that are defined."""
    draws = draws[np.isfinite(draws)]
    if len(draws) < 2:
        return None
    low, high = np.quantile(draws, [(1 - level) / 2, (1 + level) / 2])
    return float(low), float(high)
