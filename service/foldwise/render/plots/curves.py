"""ROC, precision-recall, cost, calibration, gains and decision curves."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from foldwise.domain.core.figures import number, span
from foldwise.domain.metrics.curves.calibration import CalibrationCurve
from foldwise.domain.metrics.curves.cost import CostCurve
from foldwise.domain.metrics.curves.gains import GainsCurve
from foldwise.domain.metrics.curves.precision_recall import PrecisionRecallCurve
from foldwise.domain.metrics.curves.roc import RocCurve
from foldwise.domain.metrics.curves.scored import Curve
from foldwise.render.conditions import label_words
from foldwise.render.plots.canvas import (
    BLUE,
    FAINT,
    GRID,
    ORANGE,
    PALETTE,
    REFERENCE_LINE,
    add_legend,
    new_plot,
    notice,
)
from foldwise.render.plots.text import shortened

MAX_POINTS = 1_000

_MAX_NAMED = 4
_DASHES = ("-", "--", "-.", ":")
_UNIT = (-0.02, 1.02)
_QUARTER_LINES = [[(0, at), (1, at)] for at in (0.25, 0.75)] + [[(at, 0), (at, 1)] for at in (0.25, 0.75)]
_ONE_CLASS = "Undefined, because the rows hold only one class."


class _Line(NamedTuple):
    x: Sequence[float]
    y: Sequence[float]
    area: float
    label: str


def roc_plot(curves: Sequence[RocCurve]) -> Figure:
    """One curve, or one for each class against the rest."""
    lines = [_Line(c.fpr, c.tpr, c.auc, _summary(c, "AUC", "auc")) for c in curves if c.auc is not None]
    if not lines:
        return notice("ROC curve", _ONE_CLASS)
    figure, axes = _unit_plot("ROC curve", "False positive rate", "True positive rate", len(lines))
    _draw_lines(axes, lines, "default")
    axes.plot([0, 1], [0, 1], label="Chance: AUC 0.5", **REFERENCE_LINE)
    add_legend(figure)
    return figure


def precision_recall_plot(curves: Sequence[PrecisionRecallCurve]) -> Figure:
    """Draw the curve in steps, as average precision sums it, since straight lines would overstate it."""
    lines = [
        _Line([0, *c.recall], [c.precision[0], *c.precision], area, _summary(c, "AP", "average_precision"))
        for c in curves
        if c.recall and (area := c.average_precision) is not None
    ]
    if not lines:
        return notice("Precision and recall", _ONE_CLASS)
    figure, axes = _unit_plot("Precision and recall", "Recall", "Precision", len(lines))
    _draw_lines(axes, lines, "steps-pre")
    if len(curves) == 1:
        prevalence = curves[0].prevalence
        axes.plot([0, 1], [prevalence] * 2, label=f"Chance: {number(prevalence)}", **REFERENCE_LINE)
    add_legend(figure)
    return figure


def cost_plot(curve: CostCurve) -> Figure:
    if (here := curve.operating_point) is None:
        return notice("Cost curve", _ONE_CLASS)
    figure, axes = _unit_plot("Cost curve", "Probability cost of a positive", "Normalised expected cost")
    axes.plot(
        curve.probability_cost, curve.normalized_cost, color=BLUE, label=_summary(curve, "area", "area")
    )
    axes.plot([0, 0.5, 1], [0, 0.5, 0], label="The best constant answer", **REFERENCE_LINE)
    label = f"These rows and costs: {number(here.normalized_cost)}"
    axes.plot(here.probability_cost, here.normalized_cost, "o", color=ORANGE, label=label)
    axes.set_ylim(-0.01, 0.53)
    add_legend(figure)
    return figure


def calibration_plot(curve: CalibrationCurve) -> Figure:
    figure, axes = _unit_plot("Calibration", "Predicted probability", "Observed share")
    label = _summary(curve, "mean gap", "expected_calibration_error")
    if curve.slope is not None:
        label += f", slope {number(curve.slope, 2)}"
    elif len(curve.counts) == 1:
        label += f"; every row has a probability of {number(curve.mean_predicted[0], 2)}"
    axes.plot(curve.mean_predicted, curve.observed, color=BLUE, linewidth=1.2, label=label)
    areas = 8 + 140 * np.divide(curve.counts, max(curve.counts))
    axes.scatter(curve.mean_predicted, curve.observed, areas, BLUE, zorder=3, clip_on=False)
    # The probabilities of a rare class are all small, and would hide in one corner of the unit square.
    top = min(1.1 * max(*curve.mean_predicted, *curve.observed), 1) or 1
    axes.set(xlim=np.multiply(_UNIT, top), ylim=np.multiply(_UNIT, top))
    axes.plot([0, top], [0, top], label="Perfect (a dot's area shows its rows)", **REFERENCE_LINE)
    add_legend(figure)
    return figure


def gains_plot(curve: GainsCurve) -> Figure:
    if curve.gini is None:
        return notice("Cumulative gains", _ONE_CLASS)
    figure, axes = _unit_plot("Cumulative gains", "Share of rows, highest scores first", "Share of positives")
    label = f"{_summary(curve, 'Gini', 'gini')}, KS {number(curve.ks)}"
    axes.plot([0, *curve.share_of_rows], [0, *curve.gains], ".-", color=BLUE, label=label)
    axes.plot([0, curve.prevalence, 1], [0, 1, 1], ":", color=ORANGE, label="Perfect")
    axes.plot([0, 1], [0, 1], label="Chance", **REFERENCE_LINE)
    add_legend(figure)
    return figure


def net_benefit_plot(curve: GainsCurve) -> Figure:
    if curve.gini is None:
        return notice("Net benefit", _ONE_CLASS)
    figure, axes = new_plot("Net benefit", "Threshold probability", "Net true positives for each row")
    axes.plot(curve.thresholds, curve.net_benefit, color=BLUE, label="Act on the model's positives")
    axes.plot(curve.thresholds, curve.net_benefit_of_all, ":", color=ORANGE, label="Act on every row")
    axes.plot([0, 1], [0, 0], label="Act on none", **REFERENCE_LINE)
    axes.set(xlim=_UNIT, ylim=(-0.25 * curve.prevalence, 1.05 * curve.prevalence))
    axes.locator_params(nbins=4)
    add_legend(figure)
    return figure


def _unit_plot(title: str, x_label: str, y_label: str, n_lines: int = 1) -> tuple[Figure, Axes]:
    figure, axes = new_plot(title, x_label, y_label, height=4 + 0.2 * min(n_lines, _MAX_NAMED + 1))
    # Ticks take most of the time of a plot, so the grid lines at the quarters have none.
    axes.set(xlim=_UNIT, ylim=_UNIT, xticks=(0, 0.5, 1), yticks=(0, 0.5, 1))
    axes.add_collection(LineCollection(_QUARTER_LINES, colors=GRID, linewidths=0.8, zorder=0), autolim=False)
    return figure, axes


def _summary(curve: Curve, title: str, field: str) -> str:
    interval = (curve.intervals or {}).get(field)
    words = f"{title} {number(getattr(curve, field))}" + (f" ({span(interval)})" if interval else "")
    if curve.positive_label is None:
        return words[0].upper() + words[1:]
    kind = "" if isinstance(curve.positive_label, str) else "Class "
    return f"{kind}{shortened(label_words(curve.positive_label), 135)}: {words}"


def _draw_lines(axes: Axes, lines: list[_Line], style: str) -> None:
    """Where the classes are many, those with the smallest areas are named and the others are grey."""
    lines = sorted(lines, key=lambda line: line.area)
    n_named = len(lines) if len(lines) <= _MAX_NAMED else _MAX_NAMED - 1
    for line, colour, dashes in zip(lines[:n_named], PALETTE, _DASHES, strict=False):
        axes.plot(*_thinned(line), dashes, color=colour, drawstyle=style, label=line.label, zorder=3)
    if others := lines[n_named:]:
        for line in others:
            (drawn,) = axes.plot(*_thinned(line), color=FAINT, linewidth=0.8, drawstyle=style)
        drawn.set_label(f"{len(others):,} other classes: {span((others[0].area, others[-1].area))}")


def _thinned(line: _Line) -> tuple[Sequence[float], Sequence[float]]:
    if len(line.x) <= MAX_POINTS:
        return line.x, line.y
    travelled = np.hypot(np.diff(line.x, prepend=0), np.diff(line.y, prepend=0)).cumsum()
    reached = np.searchsorted(travelled, np.linspace(0, travelled[-1], MAX_POINTS // 2))
    # Keeping the point before each as well preserves the corner where a long step begins.
    kept = np.union1d(reached, (reached - 1).clip(0))
    return np.take(line.x, kept).tolist(), np.take(line.y, kept).tolist()
