"""Scores of parts of the rows whose mean is the pooled score, even where a part lacks a class.

A part's own balanced accuracy leaves out the classes that it lacks, so the mean over parts favours the
common classes. The pseudo-values of the infinitesimal jackknife do not: each is the pooled score plus the
part's influence on it. A search can therefore be replayed on them, as it is on the scores of folds.
"""

from collections.abc import Sequence

import numpy as np

from foldwise.domain.core.arrays import Floats
from foldwise.domain.metrics.metric import Metric
from foldwise.domain.metrics.scoring import score_tallies
from foldwise.domain.metrics.tallies import Confusion, Tallies

# The step of the numerical derivative, as a share of a part's weight.
_STEP = 1e-6


def pseudo_values(metric: Metric, parts: Sequence[Tallies]) -> Floats:
    """Return (models, parts), for a metric that reads only the confusion matrix."""
    counts = np.array([part.confusion for part in parts])
    total = counts.sum(axis=0)

    def score(confusion: Floats) -> Floats:
        scores: Floats = score_tallies(
            [metric], Tallies.of_confusion(parts[0].outcomes, Confusion(*confusion))
        )
        return scores.ravel()

    pooled = score(total)[:, None]
    influence = (np.stack([score(total + _STEP * part) for part in counts], axis=1) - pooled) / _STEP
    values: Floats = pooled + len(parts) * (influence - influence.mean(axis=1, keepdims=True))
    return values
