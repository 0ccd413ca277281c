"""The ROC curve, and the thresholds that do best along it."""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, with_config

from foldwise.domain.core.arrays import Floats
from foldwise.domain.core.schema import Finding, Schema
from foldwise.domain.metrics.classification import f_score, precision
from foldwise.domain.metrics.curves.scored import MAX_POINTS, Curve, Scored, with_nulls
from foldwise.domain.metrics.intervals.confidence import Confidence
from foldwise.domain.metrics.measurement import measure
from foldwise.domain.metrics.registry import find_metric

# Thresholds whose scores are this close, relative to the best, do equally well.
_TIE = 1e-12


# A curve lists thousands of points, and a dataclass is several times quicker to build than a Schema.
@with_config(Schema.model_config)
@dataclass(slots=True)
class OperatingPoint:
    """What follows from calling a row positive when its score is at least `threshold`."""

    threshold: float | None
    """`null` calls no row positive."""
    tp: float
    fp: float
    tn: float
    fn: float
    tpr: float
    fpr: float
    precision: float | None
    f1: float
    youden: float
    """tpr - fpr."""
    cost: float
    """The mean cost of a row. Without `costs`, the error rate."""


class BestThresholds(Schema):
    """Of thresholds that do equally well, the highest."""

    f1: OperatingPoint
    youden: OperatingPoint
    cost: OperatingPoint


class RocCurve(Curve):
    auc: float | None
    fpr: list[float] = Field(default_factory=list)
    tpr: list[float] = Field(default_factory=list)
    thresholds: list[float | None] | None = None
    """In descending order. The first, `null`, calls no row positive. A curve given as points has none."""
    best: BestThresholds | None = None
    table: list[OperatingPoint] | None = None
    """One entry for each point."""


def roc_curve(scored: Scored, ci: Confidence | None = None, max_points: int = MAX_POINTS) -> RocCurve:
    values, intervals, findings = measure([find_metric("auc")], scored.tallies, ci, threads=1)
    auc = values["auc"]
    summary = RocCurve(auc=auc, intervals=intervals, positive_label=scored.positive_label, warnings=findings)
    if auc is None:
        return summary
    columns = _columns(scored)
    listed, thinning = scored.sweep.thinned(max_points)
    best = [_first_best(merit) for merit in (columns["f1"], columns["youden"], -columns["cost"])]
    f1, youden, cost = _points(columns, np.array(best))
    curve = {
        "fpr": columns["fpr"][listed].tolist(),
        "tpr": columns["tpr"][listed].tolist(),
        "thresholds": with_nulls(columns["threshold"][listed]),
        "best": BestThresholds(f1=f1, youden=youden, cost=cost),
        "table": _points(columns, listed),
        "warnings": findings + thinning,
    }
    return summary.model_copy(update=curve)


def _columns(scored: Scored) -> dict[str, Floats]:
    sweep = scored.sweep
    confusion, tpr, fpr = sweep.confusion, sweep.tpr, sweep.fpr
    with np.errstate(invalid="ignore"):
        return {
            "threshold": sweep.thresholds,
            **confusion._asdict(),
            "tn": sweep.negatives - sweep.fp,
            "tpr": tpr,
            "fpr": fpr,
            "precision": precision(confusion),
            "f1": f_score(confusion),
            "youden": tpr - fpr,
            "cost": sweep.mean_cost(scored.costs),
        }


def _first_best(merit: Floats) -> int:
    best = merit.max()
    return int((merit >= best - _TIE * abs(best)).argmax())


def _points(columns: dict[str, Floats], positions: NDArray[np.intp]) -> list[OperatingPoint]:
    listed: list[list[Any]] = [with_nulls(columns[field.name][positions]) for field in fields(OperatingPoint)]
    return list(map(OperatingPoint, *listed))


def roc_of_points(fpr: Floats, tpr: Floats) -> RocCurve:
    """The points, in any order, are joined by straight lines from (0, 0) to (1, 1)."""
    order = np.lexsort((tpr, fpr))
    fpr, tpr = fpr[order], tpr[order]
    findings = []
    for corner in (0, 1):
        if not fpr[-corner] == tpr[-corner] == corner:
            fpr, tpr = (np.insert(rate, corner * len(rate), corner) for rate in (fpr, tpr))
            message = f"The point ({corner}, {corner}), which every ROC curve has, was added."
            findings.append(Finding(code="point_added", message=message))
    if (np.diff(tpr) < 0).any():
        message = "tpr falls as fpr rises, which the ROC curve of one score cannot do."
        findings.append(Finding(code="falling_curve", message=message))
    return RocCurve(auc=float(np.trapezoid(tpr, fpr)), fpr=fpr.tolist(), tpr=tpr.tolist(), warnings=findings)
