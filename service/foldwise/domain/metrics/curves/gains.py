"""Cumulative gains and lift, the Kolmogorov-Smirnov statistic, Gini's coefficient, and net benefit."""

from collections.abc import Sequence

import numpy as np
from pydantic import Field

from foldwise.domain.core.arrays import Floats
from foldwise.domain.core.schema import Finding
from foldwise.domain.metrics.curves.scored import Curve, Scored, Sweep
from foldwise.domain.metrics.intervals.confidence import Confidence
from foldwise.domain.metrics.measurement import measure
from foldwise.domain.metrics.registry import find_metric

_EVERY_PERCENT = np.arange(1, 100) / 100
# Sums of weights are rounded, which must not move the end of a bin on to the next score.
_ROUNDING = 1e-12
_NO_NET_BENEFIT = Finding(
    code="undefined_metric",
    message="net_benefit is undefined, because it needs probabilities and y_score has values outside 0 to 1.",
)


class GainsCurve(Curve):
    """The rows are sorted by falling score, and cut into bins of equal size or weight."""

    ks: float | None = None
    """The Kolmogorov-Smirnov statistic: the largest gap between the two classes' score distributions."""
    ks_threshold: float | None = None
    """The score at which that gap is reached."""
    gini: float | None = None
    """Twice the AUC, minus 1."""
    prevalence: float
    """The positive share of the rows."""
    share_of_rows: list[float] = Field(default_factory=list)
    """The share of the rows in each bin and those before it."""
    lowest_scores: list[float] = Field(default_factory=list)
    gains: list[float] = Field(default_factory=list)
    """The share of all positives that lies in each bin and those before it."""
    lift: list[float] = Field(default_factory=list)
    """`gains` divided by `share_of_rows`."""
    bin_lift: list[float] = Field(default_factory=list)
    """The positive share of each bin alone, divided by `prevalence`."""
    thresholds: list[float] = Field(default_factory=list)
    """The probabilities at which the net benefit is given."""
    net_benefit: list[float] = Field(default_factory=list)
    """For each row: the true positives, less the false positives times the odds of the threshold."""
    net_benefit_of_all: list[float] = Field(default_factory=list)
    """The net benefit of calling every row positive. That of calling none positive is 0."""


def gains_curve(
    scored: Scored, bins: int = 10, thresholds: Sequence[float] | None = None, ci: Confidence | None = None
) -> GainsCurve:
    sweep = scored.sweep
    values, intervals, findings = measure([find_metric("auc")], scored.tallies, ci, threads=1)
    curve = GainsCurve(
        prevalence=sweep.positives / (sweep.positives + sweep.negatives),
        positive_label=scored.positive_label,
        warnings=findings,
    )
    if intervals is not None:
        of_auc = intervals["auc"]
        curve = curve.model_copy(update={"intervals": {"gini": of_auc and tuple(map(_gini, of_auc))}})
    if values["auc"] is not None:
        curve = curve.model_copy(update={"gini": _gini(values["auc"]), **_ks(sweep), **_gains(sweep, bins)})
    if scored.scores.min() < 0 or scored.scores.max() > 1:
        return curve.model_copy(update={"warnings": [*findings, _NO_NET_BENEFIT]})
    probabilities = _EVERY_PERCENT if thresholds is None else np.array(thresholds)
    return curve.model_copy(update=_decision_curve(sweep, probabilities))


def _gini(auc: float) -> float:
    return 2 * auc - 1


def _ks(sweep: Sweep) -> dict[str, float]:
    gaps = np.abs(sweep.tpr - sweep.fpr)[1:]
    return {"ks": float(gaps.max()), "ks_threshold": float(sweep.thresholds[1:][gaps.argmax()])}


def _gains(sweep: Sweep, bins: int) -> dict[str, list[float]]:
    called = (sweep.tp + sweep.fp) / (sweep.positives + sweep.negatives)
    shares = np.arange(1, bins + 1) / bins
    # A bin that ends among tied scores takes its share of their positives, whatever the order of the rows.
    gains = np.interp(shares, called, sweep.tpr)
    return {
        "share_of_rows": shares.tolist(),
        "lowest_scores": sweep.thresholds[np.searchsorted(called, shares - _ROUNDING)].tolist(),
        "gains": gains.tolist(),
        "lift": (gains / shares).tolist(),
        "bin_lift": (np.diff(gains, prepend=0) * bins).tolist(),
    }


def _decision_curve(sweep: Sweep, thresholds: Floats) -> dict[str, list[float]]:
    """Compute Vickers and Elkin's net benefit. A row is positive if its score is at least the threshold."""
    points = np.searchsorted(-sweep.thresholds, -thresholds, side="right") - 1
    odds = thresholds / (1 - thresholds)
    total = sweep.positives + sweep.negatives
    return {
        "thresholds": thresholds.tolist(),
        "net_benefit": ((sweep.tp[points] - odds * sweep.fp[points]) / total).tolist(),
        "net_benefit_of_all": ((sweep.positives - odds * sweep.negatives) / total).tolist(),
    }
