"""Whether probabilities come true as often as they say."""

from typing import Literal, TypeAlias

import numpy as np

from foldwise.domain.core.errors import InvalidInput
from foldwise.domain.metrics.curves.scored import Curve, Scored
from foldwise.domain.metrics.intervals.confidence import Confidence
from foldwise.domain.metrics.measurement import measure
from foldwise.domain.metrics.registry import find_metric

Binning: TypeAlias = Literal["uniform", "quantile"]


class CalibrationCurve(Curve):
    """The lists have one entry for each bin that holds rows."""

    expected_calibration_error: float
    """The mean gap between `mean_predicted` and `observed`, weighted by `counts`."""
    brier_score: float | None
    log_loss: float | None
    mean_predicted: list[float]
    observed: list[float]
    """The positive share of the bin's rows."""
    counts: list[float]
    """The bin's rows, or their weight."""


def calibration_curve(
    scored: Scored,
    bins: int = 10,
    strategy: Binning = "uniform",
    ci: Confidence | None = None,
    threads: int = 1,
) -> CalibrationCurve:
    scores, weight = scored.scores, scored.weight
    if scores.min() < 0 or scores.max() > 1:
        raise InvalidInput("Calibration needs probabilities, but y_score has values outside 0 to 1.")
    edges = np.linspace(0, 1, bins + 1)[1:-1]
    if strategy == "quantile" and scored.tallies.given_weights is None:
        edges = np.quantile(scores, edges)
    elif strategy == "quantile":
        edges = np.quantile(scores, edges, weights=weight, method="inverted_cdf")
    bin_of_row = np.searchsorted(edges, scores)
    sums = [np.bincount(bin_of_row, weight * part) for part in (1, scores, scored.outcomes.y)]
    counts, predicted, observed = np.array(sums)[:, sums[0] > 0]
    losses = [find_metric("brier_score"), find_metric("log_loss")]
    values, intervals, findings = measure(losses, scored.tallies, ci, threads)
    return CalibrationCurve(
        expected_calibration_error=np.abs(predicted - observed).sum() / counts.sum(),
        brier_score=values["brier_score"],
        log_loss=values["log_loss"],
        mean_predicted=(predicted / counts).tolist(),
        observed=(observed / counts).tolist(),
        counts=counts.tolist(),
        positive_label=scored.positive_label,
        intervals=intervals,
        warnings=findings,
    )
