"""Where predictions go wrong: the confusion matrix and the residuals."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from foldwise.domain.core.arrays import Codes, Floats
from foldwise.domain.core.figures import number
from foldwise.domain.core.schema import Label
from foldwise.render.conditions import label_words, one_line
from foldwise.render.plots.canvas import (
    BLUE,
    FONT_SIZE,
    GUIDE,
    INK,
    POINTS_AN_INCH,
    WIDTH,
    new_figure,
    new_plot,
    plain_numbers,
    shortened,
    text_width,
)

_MOST_CLASSES = 24
_MOST_DOTS = 5_000
_FARTHEST = 200


def confusion_plot(
    classes: Sequence[Label], truth: Codes, predicted: Codes, weight: Floats | None = None
) -> Figure:
    """Past `_MOST_CLASSES`, those with the fewest errors share one row and one column."""
    names = [shortened(label_words(label)) for label in classes]
    n_others = len(names) - _MOST_CLASSES + 1
    if n_others > 1:
        wrong = truth != predicted
        errors = np.bincount(np.append(truth[wrong], predicted[wrong]), minlength=len(names))
        kept = np.sort(np.argsort(-errors, kind="stable")[: _MOST_CLASSES - 1])
        place = np.full(len(names), len(kept))
        place[kept] = np.arange(len(kept))
        truth, predicted = place[truth], place[predicted]
        names = [*(names[position] for position in kept), f"({n_others:,} others)"]
    size = len(names)
    counts = np.bincount(truth * size + predicted, weight, size**2).reshape(size, size).astype(np.float64)
    cells = {
        (row, column): f"{count:,.0f}" if count.is_integer() else number(count)
        for (row, column), count in np.ndenumerate(counts)
        if count or size <= 5
    }
    if n_others > 1:
        # It would add right answers to wrong ones, and its many digits would widen every cell.
        cells[size - 1, size - 1] = "…"
    return _matrix(names, counts, cells, "Confusion matrix" + (", weighted" if weight is not None else ""))


def _matrix(names: list[str], counts: Floats, cells: dict[tuple[int, int], str], title: str) -> Figure:
    size = len(names)
    margin = max(map(text_width, names))
    room = WIDTH * POINTS_AN_INCH - 45 - margin
    cell = max(room / size, max(map(text_width, cells.values()), default=0) + 4, 17)
    upright = margin > cell - 4
    cell_height = min(cell, max(17, 200 / size))
    width = (cell * size + margin + 45) / POINTS_AN_INCH
    height = (cell_height * size + (margin if upright else FONT_SIZE) + 70) / POINTS_AN_INCH

    figure = new_figure(title, height, width)
    axes = figure.add_subplot(xlabel="Predicted", ylabel="True")
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), np.finfo(np.float64).tiny)
    places = np.arange(size)
    axes.pcolormesh(places, places, shares, cmap="Blues", vmin=0, vmax=1, edgecolor="white", linewidth=0.6)
    for (row, column), text in cells.items():
        colour = "white" if shares[row, column] > 0.6 else INK
        axes.text(column, row, text, color=colour, ha="center", va="center", in_layout=False)
    axes.set_xticks(places, names, color=INK, rotation=90 if upright else 0)
    axes.set_yticks(places, names, color=INK)
    axes.tick_params(length=0)
    axes.invert_yaxis()
    axes.grid(visible=False)
    axes.spines[:].set_visible(False)
    return figure


def residuals_plot(target: str, truth: Floats, predicted: Floats) -> Figure:
    """Of many rows, a sample and those that are farthest out."""
    residuals = truth - predicted
    shown = np.arange(len(truth))
    title = "Residuals"
    if len(shown) > _MOST_DOTS:
        sample = np.random.default_rng(0).choice(len(shown), _MOST_DOTS - _FARTHEST, replace=False)
        shown = np.union1d(sample, np.argpartition(-np.abs(residuals), _FARTHEST)[:_FARTHEST])
        title = "Residuals: a sample, and the largest"
    figure, axes = new_plot(title, f"Predicted {one_line(target)}", "True less predicted")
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
    axes.axhline(0, **GUIDE)
    axes.xaxis.set(major_locator=MaxNLocator(2 if abs(predicted).max() > 1e7 else 4))
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(plain_numbers())
    return figure
