"""The cost curve of Drummond and Holte: what the best threshold costs, whatever the costs and class sizes."""

from typing import NamedTuple

import numpy as np
from pydantic import Field
from scipy.optimize import isotonic_regression

from foldwise.domain.core.arrays import Floats
from foldwise.domain.core.errors import InvalidInput
from foldwise.domain.core.schema import Schema
from foldwise.domain.metrics.curves.scored import Curve, Scored, Sweep, with_nulls
from foldwise.domain.metrics.intervals.confidence import Confidence
from foldwise.domain.metrics.intervals.wilson import wilson
from foldwise.domain.metrics.measurement import measure
from foldwise.domain.metrics.metric import Interval, Metric, defined
from foldwise.domain.metrics.sample import Sample, effective_size
from foldwise.domain.metrics.tallies import Tallies

_CHANCE_AREA = 0.25


class CostPoint(Schema):
    probability_cost: float
    normalized_cost: float
    threshold: float | None


class CostCurve(Curve):
    area: float | None
    """The normalised cost averaged over all conditions: 0 is perfect, and 0.25 no better than chance."""
    probability_cost: list[float] = Field(default_factory=list)
    """The share of the greatest possible cost that comes from missed positives."""
    normalized_cost: list[float] = Field(default_factory=list)
    """The least expected cost, as a share of the greatest possible."""
    thresholds: list[float | None] = Field(default_factory=list)
    """The best threshold between each point and the next. `null` calls no row positive."""
    operating_point: CostPoint | None = None
    """Where these rows' class sizes and `costs` lie on the curve."""


class _LowerEnvelope(NamedTuple):
    x: Floats
    y: Floats
    thresholds: Floats


def _lower_envelope(sweep: Sweep) -> _LowerEnvelope:
    # The blocks of the isotonic regression of the positive share end at the corners of the ROC convex hull.
    new_positives = np.diff(sweep.tp)
    # A weight can vanish beside a far larger total.
    new_rows = np.maximum(new_positives + np.diff(sweep.fp), np.finfo(np.float64).tiny)
    corners = isotonic_regression(new_positives / new_rows, weights=new_rows, increasing=False).blocks
    fpr, tpr = sweep.fpr[corners], sweep.tpr[corners]
    # Each corner is a line in cost space. It is the lowest between its crossings with its two neighbours.
    run = np.diff(fpr)
    with np.errstate(invalid="ignore"):
        crossings = np.fmax.accumulate(np.concatenate([[0], run / (run + np.diff(tpr)), [1]]))
    lowest = np.diff(crossings) > 0
    x = crossings[:-1][lowest]
    y = x * (1 - tpr[lowest]) + (1 - x) * fpr[lowest]
    return _LowerEnvelope(np.append(x, 1), np.append(y, 0), sweep.thresholds[corners][lowest])


def _area(tallies: Tallies) -> Floats:
    areas = np.full(tallies.batch, np.nan)
    for member, weight in enumerate(tallies.weights):
        if (sweep := Sweep.of(tallies.outcomes, weight)).has_both_classes:
            x, y, _ = _lower_envelope(sweep)
            areas[member] = np.trapezoid(y, x)
    return areas


def _area_interval(metric: Metric, sample: Sample, value: float, level: float) -> Interval:
    """Treat the area's share of its maximum as a proportion, whose error has a part from each class."""
    sizes = [effective_size(sample.weight[sample.outcomes.truth == label]) for label in (0, 1)]
    n = 1 / sum(1 / size for size in sizes)
    share = value / _CHANCE_AREA
    # The thresholds are fitted on these rows, so the area is too low by about this much (as in Mallows's Cp).
    n_thresholds = len(_lower_envelope(Sweep.of(sample.outcomes, sample.weight)).thresholds)
    optimism = share * n_thresholds / (2 * n)
    low, _ = wilson(share, n, level)
    _, high = wilson(min(share + optimism, 1), n, level)
    return low * _CHANCE_AREA, high * _CHANCE_AREA


_AREA = Metric(
    "area",
    "the area under the cost curve",
    _area,
    higher_is_better=False,
    bounds=(0, _CHANCE_AREA),
    undefined_when="the rows hold only one class",
    interval=_area_interval,
)


def cost_curve(scored: Scored, ci: Confidence | None = None, threads: int = 1) -> CostCurve:
    (true_negative, false_alarm), (miss, hit) = scored.costs
    if miss <= hit or false_alarm <= true_negative:
        raise InvalidInput("For a cost curve, costs must make each error more costly than the right answer.")
    values, intervals, findings = measure([_AREA], scored.tallies, ci, threads)
    summary = CostCurve(
        area=values["area"], positive_label=scored.positive_label, intervals=intervals, warnings=findings
    )
    if not (sweep := scored.sweep).has_both_classes:
        return summary
    x, y, thresholds = _lower_envelope(sweep)
    greatest_costs = sweep.positives * (miss - hit), sweep.negatives * (false_alarm - true_negative)
    here = greatest_costs[0] / sum(greatest_costs)
    curve = {
        "probability_cost": x.tolist(),
        "normalized_cost": y.tolist(),
        "thresholds": with_nulls(thresholds),
        "operating_point": CostPoint(
            probability_cost=here,
            normalized_cost=np.interp(here, x, y),
            threshold=defined(thresholds[np.searchsorted(x[1:-1], here)]),
        ),
    }
    return summary.model_copy(update=curve)
