"""The calibration curve: predicted probabilities against observed frequencies."""

from typing import Any, Literal, TypeAlias

import numpy as np
from scipy import special

from foldwise.domain.core.arrays import Floats
from foldwise.domain.core.errors import InvalidInput
from foldwise.domain.core.schema import Finding
from foldwise.domain.metrics.curves.logistic import fit_logistic
from foldwise.domain.metrics.curves.scored import Curve, Scored, Sweep
from foldwise.domain.metrics.intervals.confidence import Confidence
from foldwise.domain.metrics.measurement import measure
from foldwise.domain.metrics.registry import find_metric

Binning: TypeAlias = Literal["uniform", "quantile"]

# A probability of 0 or 1 has no log-odds, so it is moved in by this much.
_LEAST_PROBABILITY = 1e-12


class CalibrationCurve(Curve):
    """The lists have one entry for each bin that holds rows."""

    expected_calibration_error: float
    """The mean gap between `mean_predicted` and `observed`, weighted by `counts`."""
    brier_score: float | None
    log_loss: float | None
    slope: float | None = None
    """Of the logistic regression of the truth on the log-odds. 1 is ideal, and less is overconfident."""
    intercept: float | None = None
    """Of the same regression. 0 is ideal."""
    calibration_in_the_large: float | None = None
    """The intercept with the slope held at 1. Below 0, the probabilities are too high on the whole."""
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
    if strategy == "quantile":
        edges = _quantile_edges(scored, edges)
    bin_of_row = np.searchsorted(edges, scores)
    sums = [np.bincount(bin_of_row, weight * part) for part in (1, scores, scored.outcomes.y)]
    counts, predicted, observed = np.array(sums)[:, sums[0] > 0]
    losses = [find_metric("brier_score"), find_metric("log_loss")]
    values, intervals, findings = measure(losses, scored.tallies, ci, threads)
    line, caveats = _calibration_line(scored.sweep)
    return CalibrationCurve(
        **line,
        expected_calibration_error=np.abs(predicted - observed).sum() / counts.sum(),
        brier_score=values["brier_score"],
        log_loss=values["log_loss"],
        mean_predicted=(predicted / counts).tolist(),
        observed=(observed / counts).tolist(),
        counts=counts.tolist(),
        positive_label=scored.positive_label,
        intervals=intervals,
        warnings=findings + caveats,
    )


def _quantile_edges(scored: Scored, shares: Floats) -> Floats:
    """Return the upper ends of all bins but the last.

    A probability that fills several bins, as 1 does for a deep tree, gets a bin to itself. Otherwise the rows
    below it would vanish into its bin.
    """
    scores, weight = scored.scores, scored.weight
    if scored.tallies.given_weights is None:
        edges = np.quantile(scores, shares)
    else:
        edges = np.quantile(scores, shares, weights=weight, method="inverted_cdf")
    is_repeated = edges == np.append(edges, scores[weight > 0].max())[1:]
    return np.where(is_repeated, np.nextafter(edges, -1), edges)


def _calibration_line(sweep: Sweep) -> tuple[dict[str, Any], list[Finding]]:
    """Fit Cox's calibration model to the distinct probabilities."""
    if not sweep.has_both_classes:
        return {}, [_undefined("the rows hold only one class")]
    probabilities = sweep.thresholds[1:]
    log_odds = special.logit(probabilities.clip(_LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY))
    positives = np.diff(sweep.tp)
    negatives = np.diff(sweep.fp)
    line = {"calibration_in_the_large": fit_logistic(log_odds, positives, negatives, slope=1).intercept}
    of_positives = log_odds[positives > 0]
    of_negatives = log_odds[negatives > 0]
    if of_positives.min() >= of_negatives.max() or of_negatives.min() >= of_positives.max():
        return line, [_undefined("the probabilities are all equal, or separate the classes completely")]
    fit = fit_logistic(log_odds, positives, negatives)
    line |= {"slope": fit.slope, "intercept": fit.intercept}
    if not (positives[probabilities == 0].any() or negatives[probabilities == 1].any()):
        return line, []
    message = (
        "Some rows had a probability of 0 for their true class. For the slope and the intercepts it is taken "
        f"as {_LEAST_PROBABILITY:g}, and these rows pull the slope towards 0."
    )
    return line, [Finding(code="certain_and_wrong", message=message)]


def _undefined(reason: str) -> Finding:
    return Finding(code="undefined_metric", message=f"slope and intercept are undefined, because {reason}.")
