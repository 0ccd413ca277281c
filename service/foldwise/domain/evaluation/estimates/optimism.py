"""How much the winner of a search is flattered by having been picked for its score."""

import numpy as np

from foldwise.domain.core.arrays import Floats
from foldwise.domain.evaluation.search.cross_validation import CvRun
from foldwise.domain.evaluation.search.scores import defined_mean
from foldwise.domain.metrics.intervals.bootstrap import draw_counts
from foldwise.domain.metrics.metric import Metric

_DRAWS = 500
_CELLS_AT_ONCE = 2**22


def optimism(cv_run: CvRun, deciding: Metric, seed: int) -> Floats:
    """For each metric, by how much the winner's score exceeds what the search can be expected to deliver.

    The search is replayed on the table of scores: draw parts with replacement, pick the best candidate on
    those, and compare it with the real winner on the parts that were not drawn. Nothing is fitted again.
    """
    samples = cv_run.samples[cv_run.order]
    # As in the ranking, a candidate that is undefined more often cannot win.
    n_undefined = np.isnan(samples[:, 0]).sum(axis=1)
    samples = samples[n_undefined <= n_undefined[0]]
    samples = samples[:, :, np.isfinite(samples[0, 0])]
    counts = draw_counts(samples.shape[2], _DRAWS, seed) if samples.shape[2] > 1 else np.empty((0, 0))
    counts = counts[(counts == 0).any(axis=1)]
    if not len(counts):
        return np.zeros(samples.shape[1])
    known = np.isfinite(samples[:, 0])
    merits = np.where(known, samples[:, 0], 0) * (1 if deciding.higher_is_better else -1)
    # Where the drawn parts cannot tell candidates apart, the real winner must not get the benefit.
    by_grid = np.argsort(cv_run.order[n_undefined <= n_undefined[0]])
    excess = []
    for draws in np.array_split(counts, 1 + len(counts) * max(samples.shape) // _CELLS_AT_ONCE):
        with np.errstate(invalid="ignore"):
            means = (draws @ merits[by_grid].T) / (draws @ known[by_grid].T)
        picked = by_grid[np.where(means == means, means, -np.inf).argmax(axis=1)]
        excess.append(defined_mean(np.where(draws[:, None, :] == 0, samples[0] - samples[picked], np.nan)))
    return np.nan_to_num(defined_mean(np.concatenate(excess).T))
