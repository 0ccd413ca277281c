"""Which columns a model leans on."""

from collections.abc import Mapping

from matplotlib.figure import Figure

from foldwise.domain.core.figures import number
from foldwise.render.conditions import one_line
from foldwise.render.plots.canvas import BLUE, INK, MUTED, new_plot, notice, shortened

_MOST_BARS = 15


def importance_plot(importances: Mapping[str, float], measure: str = "Importance") -> Figure:
    used = sorted((name for name in importances if importances[name] > 0), key=lambda n: -importances[n])
    if not used:
        return notice(measure, "The model uses no column.")
    shown = used[:_MOST_BARS]
    values = [importances[name] for name in shown]
    title = measure if shown == used else f"{measure}: the first {len(shown)} of {len(used):,}"
    figure, axes = new_plot(title, height=0.7 + 0.24 * len(shown))
    bars = axes.barh(range(len(shown)), values, 0.7, color=BLUE)
    axes.bar_label(bars, [number(value) for value in values], padding=3, color=MUTED)
    axes.set_yticks(range(len(shown)), [shortened(one_line(name)) for name in shown], color=INK)
    axes.set(xticks=[], xlim=(0, values[0] * 1.3), ylim=(len(shown) - 0.5, -0.5))
    axes.tick_params(length=0)
    axes.grid(visible=False)
    axes.spines["bottom"].set_visible(False)
    return figure
