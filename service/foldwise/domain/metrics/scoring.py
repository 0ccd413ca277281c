"""Score many models, or many weightings of one model's rows, at once."""

from collections.abc import Sequence

import numpy as np

from foldwise.domain.core.arrays import Floats
from foldwise.domain.core.predictions import Predictions
from foldwise.domain.core.target import Target
from foldwise.domain.metrics.metric import Metric
from foldwise.domain.metrics.outcomes import Outcomes
from foldwise.domain.metrics.tallies import Tallies


def score(
    metrics: Sequence[Metric], target: Target, y: Floats, predictions: Predictions, weights: Floats | None
) -> Floats:
    """Return (metrics, batch), NaN where undefined. The batch is the models, or the rows of `weights`."""
    return score_tallies(metrics, Tallies(Outcomes(target, y, predictions), weights))


def score_tallies(metrics: Sequence[Metric], tallies: Tallies) -> Floats:
    scores = np.full((len(metrics), tallies.batch), np.nan)
    if len(tallies.outcomes.y) == 0 or not metrics:
        return scores
    with np.errstate(all="ignore"):
        for position, metric in enumerate(metrics):
            scores[position] = metric.core(tallies)
    scores[np.isinf(scores)] = np.nan
    # Rounding in sums of weights can carry a perfect score just past its bound.
    bounds = np.array([metric.bounds for metric in metrics])
    np.minimum(np.maximum(scores, bounds[:, :1]), bounds[:, 1:], out=scores)
    return scores
