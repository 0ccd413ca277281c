"""The bootstrap of scored rows. A draw is a weight for each row, so the scores are sorted only once."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from foldwise.domain.core.arrays import Floats
from foldwise.domain.metrics import kernels
from foldwise.domain.metrics.intervals.confidence import Confidence
from foldwise.domain.metrics.metric import Interval, Metric
from foldwise.domain.metrics.sample import Sample
from foldwise.domain.metrics.scoring import score_tallies
from foldwise.domain.metrics.tallies import Tallies

# Draws are made a few at a time, so that their weights stay in the processor's cache.
_WEIGHTS_AT_ONCE = 2**19


def draw_counts(n_rows: int, n_draws: int, seed: int | Sequence[int]) -> Floats:
    """Return (draws, rows): how often each bootstrap sample holds each row."""
    words = np.random.SFC64(seed).random_raw((n_draws, (n_rows + 1) // 2)).view(np.uint32)
    counts = np.empty((n_draws, n_rows))
    kernels.count_draws(words, counts)
    return counts


def bootstrap_scores(metrics: Sequence[Metric], sample: Sample, ci: Confidence, threads: int = 1) -> Floats:
    """Return (metrics, draws). The rows of a group are drawn together.

    The same seed and number of rows give the same draws, so the scores of two models are paired.
    """
    outcomes = sample.outcomes
    groups = sample.groups
    weights = sample.tallies.given_weights
    n_rows = len(outcomes.y)
    n_units = n_rows if groups is None else int(groups.max()) + 1
    step = max(1, _WEIGHTS_AT_ONCE // max(n_rows, 16 * len(outcomes.target.classes)))

    def score_from(first: int) -> Floats:
        counts = draw_counts(n_units, min(step, ci.n_draws - first), (ci.seed, first))
        if groups is not None:
            counts = counts.take(groups, axis=1)
        if weights is not None:
            counts *= weights
        return score_tallies(metrics, Tallies(outcomes, counts))

    # The first draws run alone, so that the threads find the losses and ranks already cached in `outcomes`.
    first = score_from(0)
    with ThreadPoolExecutor(threads) as pool:
        return np.hstack([first, *pool.map(score_from, range(step, ci.n_draws, step))])


def percentile_interval(draws: Floats, level: float) -> Interval | None:
    """Return the percentile interval of the draws that are defined."""
    draws = draws[np.isfinite(draws)]
    if len(draws) < 2:
        return None
    low, high = np.quantile(draws, [(1 - level) / 2, (1 + level) / 2])
    return float(low), float(high)
