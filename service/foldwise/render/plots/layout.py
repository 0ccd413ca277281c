"""Set a figure's margins so that its labels fit.

matplotlib's constrained layout does this by laying out every label three times, which takes longer than the
drawing itself. Our figures are a single column of axes, whose margins follow from the widths of their texts.
All lengths are in points.
"""

from math import cos, radians, sin
from typing import NamedTuple

from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.transforms import ScaledTranslation

from foldwise.render.plots.text import text_width

POINTS_PER_INCH = 72

_PADDING = 6
_TITLE_HEIGHT = 25
_LINE_HEIGHT = 12
_TICK_GAP = 4
_LABEL_GAP = 5


class _TickLabel(NamedTuple):
    position: float
    """Along its axis, from 0 to 1."""
    width: float
    height: float


def fit_margins(figure: Figure) -> None:
    """Position the subplots and their axis labels. Axes that were placed by hand stay where they are."""
    column = [axes for axes in figure.axes if axes.get_subplotspec() is not None]
    if not column:
        return
    width, height = figure.get_size_inches() * POINTS_PER_INCH
    y_labels_width = max((label.width for axes in column for label in _tick_labels(axes.yaxis)), default=0)
    left = _PADDING + _TICK_GAP + y_labels_width
    for axes in column:
        _move_label(axes, axes.yaxis, _TICK_GAP + y_labels_width + _LABEL_GAP)
    if any(axes.get_ylabel() for axes in column):
        left += _LABEL_GAP + _LINE_HEIGHT
    right: float = _PADDING

    spaces_below = []
    for axes in column:
        labels = _tick_labels(axes.xaxis)
        space = _TICK_GAP + max((label.height for label in labels), default=0)
        _move_label(axes, axes.xaxis, space + _LABEL_GAP)
        has_label = axes.get_xlabel() or axes.xaxis.get_major_formatter().get_offset()
        spaces_below.append(space + _PADDING + (_LABEL_GAP + _LINE_HEIGHT if has_label else 0))
        # A slanted label ends at its tick, and any other is centred on it.
        is_slanted = bool(labels) and axes.xaxis.majorTicks[0].label1.get_rotation() % 90 > 0
        for label in labels:
            before = label.width if is_slanted else label.width / 2
            inner_width = width - left - right
            left = max(left, _overhang(before, label.position, inner_width))
            right = max(right, _overhang(label.width - before, 1 - label.position, inner_width))

    bottom = _footer_height(figure)
    inner_height = (height - _TITLE_HEIGHT - bottom - sum(spaces_below)) / len(column)
    for axes, space in zip(reversed(column), reversed(spaces_below), strict=True):
        bottom += space
        axes.set_position((left / width, bottom / height, 1 - (left + right) / width, inner_height / height))
        bottom += inner_height


def _overhang(length: float, position: float, inner_width: float) -> float:
    """Return the margin that a label needs, if it reaches `length` outward from a tick at `position`."""
    return _PADDING + length - position * (inner_width - length)


def _tick_labels(axis: Axis) -> list[_TickLabel]:
    if not axis.axes.axison:
        return []
    ends = axis.get_view_interval()
    scale = axis.get_transform()
    start, end = scale.transform(ends)
    labels = []
    for label in axis.get_majorticklabels():
        value = label.get_position()[axis is axis.axes.yaxis]
        position = (scale.transform([value])[0] - start) / (end - start)
        if -1e-9 <= position <= 1 + 1e-9:
            lines = label.get_text().split("\n")
            length = max(map(text_width, lines))
            thickness = _LINE_HEIGHT * len(lines)
            angle = radians(label.get_rotation())
            width = length * cos(angle) + thickness * sin(angle)
            labels.append(_TickLabel(position, width, length * sin(angle) + thickness * cos(angle)))
    return labels


def _move_label(axes: Axes, axis: Axis, distance: float) -> None:
    """Fix the label's distance from the axes, which matplotlib would otherwise measure at each drawing."""
    inches = -distance / POINTS_PER_INCH
    is_below = axis is axes.xaxis
    x, y = (0.5, 0) if is_below else (0, 0.5)
    shift = ScaledTranslation(
        0 if is_below else inches, inches if is_below else 0, axes.figure.dpi_scale_trans
    )
    axis.set_label_coords(x, y, axes.transAxes + shift)


def _footer_height(figure: Figure) -> float:
    """Return the room for a legend or a note at the bottom of the figure."""
    if figure.legends:
        return float(figure.legends[0].get_window_extent().y1 / figure.dpi * POINTS_PER_INCH)
    return _LINE_HEIGHT + _PADDING if figure.get_supxlabel() else 0
