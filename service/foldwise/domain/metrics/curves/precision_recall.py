"""The precision-recall curve."""

import numpy as np
from pydantic import Field

from foldwise.domain.metrics.curves.scored import MAX_POINTS, Curve, Scored
from foldwise.domain.metrics.intervals.confidence import Confidence
from foldwise.domain.metrics.measurement import measure
from foldwise.domain.metrics.registry import find_metric


class PrecisionRecallCurve(Curve):
    average_precision: float | None
    prevalence: float
    """The positive share of the rows: the precision of a random score."""
    break_even: float | None = None
    """Precision and recall where they are equal: when the predicted positives equal the true in number."""
    break_even_threshold: float | None = None
    precision: list[float] = Field(default_factory=list)
    recall: list[float] = Field(default_factory=list)
    thresholds: list[float] = Field(default_factory=list)
    """In descending order. A row is called positive when its score is at least the threshold."""


def precision_recall_curve(
    scored: Scored, ci: Confidence | None = None, max_points: int = MAX_POINTS, threads: int = 1
) -> PrecisionRecallCurve:
    sweep = scored.sweep
    values, intervals, findings = measure([find_metric("average_precision")], scored.tallies, ci, threads)
    summary = PrecisionRecallCurve(
        average_precision=values["average_precision"],
        prevalence=sweep.positives / (sweep.positives + sweep.negatives),
        positive_label=scored.positive_label,
        intervals=intervals,
        warnings=findings,
    )
    if not sweep.has_both_classes:
        return summary
    called = sweep.tp + sweep.fp
    points, thinning = sweep.thinned(max_points)
    # Calling no row positive has no precision.
    listed = points[1:]
    curve = {
        # Among tied scores the count is reached by calling rows at random, so true positives rise evenly.
        "break_even": float(np.interp(sweep.positives, called, sweep.tpr)),
        "break_even_threshold": float(sweep.thresholds[np.searchsorted(called, sweep.positives)]),
        "precision": (sweep.tp[listed] / called[listed]).tolist(),
        "recall": sweep.tpr[listed].tolist(),
        "thresholds": sweep.thresholds[listed].tolist(),
        "warnings": findings + thinning,
    }
    return summary.model_copy(update=curve)
