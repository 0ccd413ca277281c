"""Validation curves, the learning curve and the cost-complexity pruning path."""

from collections.abc import Mapping, Sequence
from math import ceil
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullLocator
from numpy.typing import ArrayLike

from foldwise.domain.core.arrays import Floats
from foldwise.domain.core.figures import setting
from foldwise.domain.evaluation.result import LearningCurve
from foldwise.domain.metrics.registry import find_metric
from foldwise.render.conditions import one_line
from foldwise.render.plots.canvas import (
    BLUE,
    INK,
    ORANGE,
    add_legend,
    new_figure,
    new_plot,
    notice,
    plain_numbers,
)
from foldwise.render.plots.text import shortened, text_width

_TRAINING: dict[str, Any] = {"color": ORANGE, "marker": "s", "linestyle": "--", "label": "Training"}
_TEST: dict[str, Any] = {"color": BLUE, "marker": "o", "label": "Test"}
_MAX_PANELS = 6
_MAX_DOTS = 600
_AXIS_WIDTH = 230


def grid_plot(params: Sequence[Mapping[str, Any]], metric: str, test: Floats, train: Floats) -> Figure:
    """Draw a panel for each searched parameter, with the best score at each of its values.

    The first candidate is the winner, which after `one_se` need not have the best score.
    """
    best_first = np.argsort(-test if find_metric(metric).higher_is_better else test, kind="stable").tolist()
    names = dict.fromkeys(name for candidate in params for name in candidate)
    panels = {name: by_value for name in names if len(by_value := _by_value(params, best_first, name)) > 1}
    searched = list(panels)[:_MAX_PANELS]
    title = "The best score at each value" if len(panels) > 1 else "Training and test scores"
    figure = new_figure(title, 0.9 + (1.75 * len(searched) if len(searched) > 1 else 3.1))
    column = figure.subplots(len(searched) or 1, sharey=True, squeeze=False)[:, 0]
    for axes, name in zip(column, searched or [""], strict=True):
        axes.set(xlabel=name, ylabel=metric)
        _draw_panel(axes, panels.get(name, {"the best candidate": [0]}), test, train)
    add_legend(figure, columns=4)
    return figure


def _by_value(params: Sequence[Mapping[str, Any]], order: list[int], name: str) -> dict[str, list[int]]:
    """Group the candidates by a parameter's value, each group in `order`. Numbers come first, sorted."""
    groups: dict[str, list[int]] = {}
    sizes: dict[str, float] = {}
    for number in order:
        if name in params[number]:
            value = params[number][name]
            is_number = type(value) in (int, float)
            words = f"{value:.6g}" if is_number else setting(value)
            groups.setdefault(words, []).append(number)
            sizes[words] = value if is_number else np.inf
    return {words: groups[words] for words in sorted(groups, key=lambda words: (sizes[words], words))}


def _draw_panel(axes: Axes, by_value: dict[str, list[int]], test: Floats, train: Floats) -> None:
    best = [members[0] for members in by_value.values()]
    size = 4.5 if len(best) <= 30 else 0
    if not np.isnan(train).all():
        axes.plot(train[best], markersize=size, **_TRAINING)
    axes.plot(test[best], markersize=size, **_TEST)
    others = [(place, n) for place, members in enumerate(by_value.values()) for n in members[1:]]
    if others:
        places, numbers = np.transpose(others[:: ceil(len(others) / _MAX_DOTS)])
        axes.plot(places, test[numbers], "_", color=BLUE, alpha=0.25, zorder=1, label="Others")
    for place, members in enumerate(by_value.values()):
        if 0 in members:
            axes.plot(place, test[0], "o", color=INK, markersize=11, fillstyle="none", label="Winner")

    labels = [shortened(one_line(words), 110, by_value) for words in by_value]
    widest = max(map(text_width, labels)) + 6
    slanted = widest > 45 and widest * len(labels) > _AXIS_WIDTH
    step = ceil((22 if slanted else widest) * len(labels) / _AXIS_WIDTH)
    slant: dict[str, Any] = {"rotation": 35, "ha": "right", "rotation_mode": "anchor"} if slanted else {}
    axes.set_xticks(range(0, len(labels), step), labels[::step], **slant)
    axes.set_xlim(-0.5, len(labels) - 0.5)
    axes.margins(y=0.1)
    axes.yaxis.set(major_locator=MaxNLocator(4, steps=[1, 2, 2.5, 5, 10]), major_formatter=plain_numbers())


def learning_curve_plot(curve: LearningCurve) -> Figure:
    rows, train, test, spread = np.array(
        [(point.n_train, point.train, point.test, point.test_std) for point in curve.points], np.float64
    ).T
    figure, axes = new_plot("Learning curve", "Training rows", curve.metric)
    axes.plot(rows, train, markersize=4.5, **_TRAINING)
    (line,) = axes.plot(rows, test, markersize=4.5, **_TEST)
    if not np.isnan(spread).all():
        line.set_label("Test ± 1 SD over folds")
        axes.fill_between(rows, test - spread, test + spread, color=BLUE, alpha=0.12, linewidth=0)
    axes.xaxis.set(major_locator=MaxNLocator(5, integer=True), major_formatter=plain_numbers())
    axes.yaxis.set_major_formatter(plain_numbers())
    add_legend(figure, columns=2)
    return figure


def pruning_path_plot(alphas: Floats, impurities: Floats, n_leaves: ArrayLike) -> Figure:
    if alphas[-1] <= 0:
        return notice("Pruning path", "No split lowers the impurity.")
    # A logarithmic axis has no zero, so the unpruned tree is drawn from a little below the first alpha.
    positive_alphas = alphas[alphas > 0]
    start = max(positive_alphas[0] / 3, positive_alphas[-1] * 1e-9)
    steps = np.append(alphas.clip(start), positive_alphas[-1] * 3)
    figure = new_figure("Pruning path", 4.6)
    top, bottom = figure.subplots(2, sharex=True)
    for axes, values, label in ((top, n_leaves, "Leaves"), (bottom, impurities, "Impurity of the leaves")):
        axes.plot(steps, np.pad(values, (0, 1), "edge"), color=BLUE, drawstyle="steps-post")
        axes.set(ylabel=label, ylim=(0, None))
        axes.yaxis.set(major_locator=MaxNLocator(5, integer=axes is top), major_formatter=plain_numbers())
    bottom.set(xlabel="ccp_alpha", xscale="log", xlim=(start, steps[-1]))
    powers = range(ceil(np.log10(start)), int(np.floor(np.log10(steps[-1]))) + 1)
    ticks = [10.0**power for power in powers[:: ceil(len(powers) / 5) or 1]]
    ticks = (
        ticks
        if len(ticks) > 1
        else sorted(
            {positive_alphas[0], positive_alphas[-1]}
            if positive_alphas[-1] > 2 * positive_alphas[0]
            else {positive_alphas[0]}
        )
    )
    bottom.set_xticks(ticks, [f"{tick:.3g}" for tick in ticks])
    bottom.xaxis.set_minor_locator(NullLocator())
    return figure
