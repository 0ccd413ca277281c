"""A bar chart of feature importances."""

from collections.abc import Mapping

from matplotlib.figure import Figure

from foldwise.domain.core.figures import number
from foldwise.render.conditions import one_line
from foldwise.render.importances import top_importances
from foldwise.render.plots.canvas import BLUE, INK, MUTED, new_plot, notice
from foldwise.render.plots.text import shortened


def importance_plot(importances: Mapping[str, float], measure: str = "Importance") -> Figure:
    title, shown = top_importances(importances, measure)
    if not shown:
        return notice(measure, "The model uses no column.")
    values = list(shown.values())
    all_names = [one_line(name) for name in importances]
    labels = [shortened(one_line(name), among=all_names) for name in shown]
    figure, axes = new_plot(title, height=0.7 + 0.24 * len(shown))
    bars = axes.barh(range(len(shown)), values, 0.7, color=BLUE)
    axes.bar_label(bars, [number(value) for value in values], padding=3, color=MUTED)
    axes.set_yticks(range(len(shown)), labels, color=INK)
    axes.set(xticks=[], xlim=(0, values[0] * 1.3), ylim=(len(shown) - 0.5, -0.5))
    axes.grid(visible=False)
    axes.spines["bottom"].set_visible(False)
    return figure
