"""The partial dependence of a model on one feature."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure

from foldwise.domain.core.arrays import Floats
from foldwise.domain.inspection.partial_dependence import Effect
from foldwise.render.conditions import label_words, one_line
from foldwise.render.plots.canvas import INK, PALETTE, add_legend, new_plot, plain_numbers
from foldwise.render.plots.text import shortened

_MAX_CATEGORIES = 20
_MAX_TICKS = 5


def effect_plot(effect: Effect) -> Figure:
    """Of many classes or categories, those whose predictions stand out most are drawn."""
    means = np.array(effect.predictions).reshape(len(effect.values), -1)
    classes = [label_words(label) for label in effect.classes or ()]
    shown = np.sort(np.argsort(-np.ptp(means, axis=0), kind="stable")[: len(PALETTE)])
    measure = f"mean predicted {one_line(effect.target)}"
    if classes:
        measure = f"mean probability of {classes[0]}" if len(classes) == 1 else "mean probability"
    title = f"Effect of {one_line(effect.feature)}"
    if effect.type == "categorical":
        figure, axes = _dots(effect, means[:, shown], title, measure)
    else:
        figure, axes = _lines(effect, means[:, shown], title, measure)
    if len(classes) > 1:
        for line, position in zip(axes.lines, shown, strict=True):
            line.set_label(shortened(classes[position], 110, classes))
        add_legend(figure, columns=2)
    return figure


def _lines(effect: Effect, means: Floats, title: str, measure: str) -> tuple[Figure, Axes]:
    figure, axes = new_plot(title, one_line(effect.feature), measure, height=3 + 0.1 * means.shape[1])
    values = np.array(effect.values, "datetime64[ms]" if effect.type == "date" else np.float64)
    for curve, colour in zip(means.T, PALETTE, strict=False):
        axes.plot(values, curve, marker="o", markersize=3, color=colour)
    if effect.type == "date":
        locator = AutoDateLocator(minticks=2, maxticks=_MAX_TICKS)  # type: ignore[no-untyped-call]
        axes.xaxis.set_major_locator(locator)
        axes.xaxis.set_major_formatter(ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]
    else:
        axes.locator_params("x", nbins=_MAX_TICKS)
        axes.xaxis.set_major_formatter(plain_numbers())
    axes.locator_params("y", nbins=4)
    axes.yaxis.set_major_formatter(plain_numbers())
    return figure, axes


def _dots(effect: Effect, means: Floats, title: str, measure: str) -> tuple[Figure, Axes]:
    order = np.argsort(-means[:, 0], kind="stable")
    if len(order) > _MAX_CATEGORIES:
        title += f": {_MAX_CATEGORIES} of {len(order)}"
        order = np.concatenate([order[: _MAX_CATEGORIES // 2], order[-_MAX_CATEGORIES // 2 :]])
    figure, axes = new_plot(title, measure, height=1.2 + 0.24 * len(order) + 0.1 * means.shape[1])
    places = np.arange(len(order))
    for curve, colour in zip(means[order].T, PALETTE, strict=False):
        axes.plot(curve, places, "o", color=colour)
    categories = [label_words(value) for value in effect.values]
    names = [shortened(categories[position], 110, categories) for position in order]
    axes.set_yticks(places, names, color=INK)
    axes.set_ylim(len(order) - 0.5, -0.5)
    axes.locator_params("x", nbins=3)
    axes.xaxis.set_major_formatter(plain_numbers())
    return figure, axes
