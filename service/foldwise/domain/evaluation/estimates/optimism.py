"""The selection bias of a search: its winner scores too well on the folds that it was picked on."""

import numpy as np

from foldwise.domain.core.arrays import Floats
from foldwise.domain.evaluation.search.scores import defined_mean, merit
from foldwise.domain.metrics.intervals.bootstrap import draw_counts
from foldwise.domain.metrics.metric import Metric

_DRAWS = 500
_CELLS_AT_ONCE = 2**20


def optimism(scores: Floats, deciding: Metric, seed: int) -> Floats:
    """Estimate, for each metric, the winner's score less the score that the search can expect on new rows.

    `scores` is (candidates, metrics, parts), on parts that share no test row. The winner is the first
    candidate, and `deciding` is the first metric. Any subset of a search's candidates will do.

    This is the bootstrap bias correction of Tsamardinos, Greasidou and Borboudakis (2018), by folds: draw
    parts with replacement, pick the best candidate on those, and compare it with the real winner on the
    parts that were not drawn. Nothing is fitted again.
    """
    # As in the ranking, a candidate that is undefined more often than the winner cannot win.
    n_undefined = np.isnan(scores[:, 0]).sum(axis=1)
    scores = scores[n_undefined <= n_undefined[0]]
    scores = scores[:, :, np.isfinite(scores[0, 0])]
    n_candidates, n_metrics, n_parts = scores.shape
    if n_candidates < 2 or n_parts < 2:
        return np.zeros(n_metrics)
    counts = draw_counts(n_parts, _DRAWS, seed)
    n_batches = 1 + _DRAWS * max(n_candidates, n_metrics * n_parts) // _CELLS_AT_ONCE
    leads = [_winners_lead(scores, deciding, batch) for batch in np.array_split(counts, n_batches)]
    return np.nan_to_num(defined_mean(np.concatenate(leads).T))


def _winners_lead(scores: Floats, deciding: Metric, counts: Floats) -> Floats:
    """Return (draws, metrics): how far the real winner is ahead of each draw's pick on the other parts."""
    merits = merit(deciding, _weighted_means(counts, scores[:, 0].T))
    # Candidates that tie on the drawn parts are equally likely to be picked.
    is_picked = merits == merits.max(axis=1, keepdims=True)
    leads = (scores[0] - scores).reshape(len(scores), -1)
    over_picks = _weighted_means(is_picked.astype(np.float64), leads).reshape(len(counts), *scores.shape[1:])
    return defined_mean(np.where(counts[:, None, :] == 0, over_picks, np.nan))


def _weighted_means(weights: Floats, values: Floats) -> Floats:
    """Average each column of `values` under each row of `weights`, leaving out NaN."""
    known = np.isfinite(values)
    with np.errstate(invalid="ignore"):
        means: Floats = (weights @ np.where(known, values, 0)) / (weights @ known)
    return means
