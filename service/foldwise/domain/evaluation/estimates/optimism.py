"""The selection bias of a search: its winner scores too well on the folds that it was picked on."""

from collections.abc import Sequence

import numpy as np

from foldwise.domain.core.arrays import Floats
from foldwise.domain.evaluation.result import Estimate
from foldwise.domain.evaluation.search.cv_results import CvResults
from foldwise.domain.evaluation.search.scores import defined_mean, merit
from foldwise.domain.metrics.intervals.bootstrap import draw_counts
from foldwise.domain.metrics.metric import Metric
from foldwise.domain.metrics.registry import find_metric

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
    # Few parts allow few different draws, such as 126 for five, so each is worked out once.
    distinct, of_draw = np.unique(counts, axis=0, return_inverse=True)
    n_batches = 1 + len(distinct) * max(n_candidates, n_metrics * n_parts) // _CELLS_AT_ONCE
    batches = np.array_split(distinct, n_batches)
    leads = np.concatenate([_winners_leads(scores, deciding, batch) for batch in batches])[of_draw]
    out_of_bag = defined_mean(np.where(counts == 0, leads[:, 0], np.nan))
    of_deciding = np.nan_to_num(defined_mean(out_of_bag))

    # On another metric that lead is mostly a real difference between the candidates. What selection adds
    # is the picks' gain on the drawn parts over all parts, so the metrics' optimisms are in that proportion.
    in_bag = defined_mean(leads * counts[:, None, :])
    gains = np.nan_to_num(defined_mean((defined_mean(leads) - in_bag).T))
    proportions = gains / gains[0] if gains[0] else np.eye(n_metrics)[0]
    found: Floats = of_deciding * proportions
    return found


def optimism_by_metric(scores: Floats, metrics: Sequence[Metric], seed: int) -> dict[str, float]:
    """Return `optimism` for the metrics that `scores` holds. A single candidate has none."""
    if len(scores) < 2:
        return {}
    found = optimism(scores, metrics[0], seed)
    is_known = np.isfinite(scores[0]).any(axis=1)
    is_known[0] = True
    return {metrics[position].name: float(found[position]) for position in np.flatnonzero(is_known).tolist()}


def recovered_optimism(results: CvResults, estimate: Estimate, seed: int) -> dict[str, float]:
    """Recover the optimism of a search that was stored without it, from its candidates' fold scores."""
    metrics = [find_metric(name) for name in results.metrics]
    scores = results.scores
    if estimate.method != "bias_corrected" or estimate.value is None:
        return optimism_by_metric(scores.folds, metrics, seed)
    # The stored estimate is the winner's mean less its optimism. That figure is right even where the folds
    # cannot be replayed, because there is only one or because they share rows.
    return {metrics[0].name: float(scores.mean[0, 0] - estimate.value)}


def without_optimism(metric: Metric, value: float, optimism: float) -> float:
    """Take the optimism off a value. The correction never improves it."""
    return metric.clip(value - (max(optimism, 0) if metric.higher_is_better else min(optimism, 0)))


def _winners_leads(scores: Floats, deciding: Metric, counts: Floats) -> Floats:
    """Return (draws, metrics, parts): how far the real winner is ahead of the candidate that a draw picks."""
    merits = merit(deciding, _weighted_means(counts, scores[:, 0].T))
    # Candidates that tie on the drawn parts are equally likely to be picked.
    is_picked = merits == merits.max(axis=1, keepdims=True)
    leads = (scores[0] - scores).reshape(len(scores), -1)
    return _weighted_means(is_picked.astype(np.float64), leads).reshape(len(counts), *scores.shape[1:])


def _weighted_means(weights: Floats, values: Floats) -> Floats:
    """Average each column of `values` under each row of `weights`, leaving out NaN."""
    known = np.isfinite(values)
    with np.errstate(invalid="ignore"):
        means: Floats = (weights @ np.where(known, values, 0)) / (weights @ known)
    return means
