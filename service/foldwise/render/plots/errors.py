"""Where predictions go wrong: the confusion matrix and the residuals."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from foldwise.domain.core.arrays import Floats
from foldwise.render.conditions import one_line
from foldwise.render.confusion import ConfusionTable
from foldwise.render.plots.canvas import (
    BLUE,
    INK,
    MUTED,
    REFERENCE_LINE,
    WIDTH,
    new_figure,
    new_plot,
    plain_numbers,
)
from foldwise.render.plots.layout import POINTS_PER_INCH
from foldwise.render.plots.text import FONT_SIZE, shortened, text_width

_MAX_DOTS = 5_000
_N_LARGEST = 200
# These lengths are in points. The margins hold the title and the axis labels.
_MIN_CELL = 17
_SIDE_MARGINS = 45
_TOP_AND_BOTTOM_MARGINS = 70
_NOTE_HEIGHT = 18


def confusion_plot(table: ConfusionTable) -> Figure:
    names = [shortened(name, among=table.names) for name in table.names]
    size = len(names)
    name_width = max(map(text_width, names))
    widest_count = max(text_width(text) for row in table.texts for text in row)
    room = WIDTH * POINTS_PER_INCH - _SIDE_MARGINS - name_width
    cell_width = max(room / size, widest_count + 4, _MIN_CELL)
    cell_height = min(cell_width, max(_MIN_CELL, 200 / size))
    rotates_names = name_width > cell_width - 4
    width = cell_width * size + name_width + _SIDE_MARGINS
    height = cell_height * size + (name_width if rotates_names else FONT_SIZE) + _TOP_AND_BOTTOM_MARGINS
    if table.repeats_note:
        height += _NOTE_HEIGHT

    title = "Confusion matrix" + (", weighted" if table.is_weighted else "")
    figure = new_figure(title, height / POINTS_PER_INCH, width / POINTS_PER_INCH)
    if table.repeats_note:
        figure.supxlabel(table.repeats_note, color=MUTED, size="medium")
    axes = figure.add_subplot(xlabel="Predicted", ylabel="True")
    positions = np.arange(size)
    shares = table.shares
    axes.pcolormesh(positions, positions, shares, cmap="Blues", vmin=0, vmax=1, ec="white", linewidth=0.6)
    for (row, column), share in np.ndenumerate(shares):
        if text := table.texts[row][column]:
            axes.text(column, row, text, color="white" if share > 0.6 else INK, ha="center", va="center")
    axes.set_xticks(positions, names, color=INK, rotation=90 if rotates_names else 0)
    axes.set_yticks(positions, names, color=INK)
    axes.invert_yaxis()
    axes.grid(visible=False)
    axes.spines[:].set_visible(False)
    return figure


def residuals_plot(target: str, truth: Floats, predicted: Floats) -> Figure:
    """Where the rows are many, a random sample is drawn together with the largest residuals."""
    residuals = truth - predicted
    shown = np.arange(len(truth))
    title = "Residuals"
    if len(shown) > _MAX_DOTS:
        sample = np.random.default_rng(0).choice(len(shown), _MAX_DOTS - _N_LARGEST, replace=False)
        shown = np.union1d(sample, np.argpartition(-np.abs(residuals), _N_LARGEST)[:_N_LARGEST])
        title = "Residuals: a sample, and the largest"
    figure, axes = new_plot(title, f"Predicted {one_line(target)}", "True minus predicted")
    few = len(shown) < 200
    axes.plot(
        predicted[shown],
        residuals[shown],
        "o",
        color=BLUE,
        markersize=6 if few else 3.5,
        markeredgewidth=0,
        alpha=0.8 if few else 0.35,
        rasterized=not few,
    )
    axes.axhline(0, **REFERENCE_LINE)
    axes.xaxis.set(major_locator=MaxNLocator(2 if abs(predicted).max() > 1e7 else 4))
    axes.locator_params("y", nbins=5)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(plain_numbers())
    return figure
