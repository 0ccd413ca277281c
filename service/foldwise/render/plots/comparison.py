"""A comparison of models: Demšar's critical-difference diagram, or each pair's difference."""

from collections.abc import Iterator, Sequence

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from foldwise.domain.core.figures import number
from foldwise.domain.metrics.compare.answer import Comparison
from foldwise.render.conditions import one_line
from foldwise.render.plots.canvas import (
    BLUE,
    INK,
    MUTED,
    ORANGE,
    REFERENCE_LINE,
    new_figure,
    new_plot,
    plain_numbers,
)
from foldwise.render.plots.layout import POINTS_PER_INCH
from foldwise.render.plots.text import shortened, text_width

_MAX_PAIRS = 30
_ROW_INCHES = 0.24
_SCALE_WIDTH = 240


def comparison_plot(comparison: Comparison) -> Figure:
    if comparison.mean_ranks is None or comparison.critical_difference is None:
        return _differences(comparison)
    any_differ = any(pair.winner is not None for pair in comparison.pairs)
    return _critical_difference(comparison.mean_ranks, comparison.critical_difference, any_differ)


def _critical_difference(mean_ranks: dict[str, float], critical: float, any_differ: bool) -> Figure:
    names = sorted(mean_ranks, key=mean_ranks.__getitem__)
    ranks = [mean_ranks[name] for name in names]
    labels = [f"{shortened(one_line(name), among=names)} ({mean_ranks[name]:.2f})" for name in names]
    # Where Friedman's test finds nothing, even a gap past the critical difference does not count.
    bars = list(indistinguishable_groups(ranks, critical)) if any_differ else [(ranks[0], ranks[-1])]
    n_models = len(names)
    n_left = (n_models + 1) // 2
    first_row = 1 + 0.4 * len(bars)
    n_rows = first_row + n_left
    last = max(n_models, 1 + critical)
    margin = max(map(text_width, labels)) + 24
    ranks_per_point = (last - 1) / _SCALE_WIDTH
    width = (_SCALE_WIDTH + 2 * margin) / POINTS_PER_INCH + 0.2

    figure = new_figure("Mean rank (1 is the best)", 1.3 + _ROW_INCHES * n_rows, width)
    figure.supxlabel("A bar joins models whose gap could be chance.", color=MUTED, size="medium")
    axes = figure.add_subplot(
        xlim=(1 - margin * ranks_per_point, last + margin * ranks_per_point), ylim=(n_rows, -2.8)
    )
    axes.set_axis_off()
    axes.plot([1, 1 + critical], [-1.7] * 2, "|-", color=BLUE)
    axes.text(1, -2.1, f"Critical difference {number(critical)}", color=BLUE)
    ticks = range(1, n_models + 1, 1 + n_models // 13)
    axes.plot([*ticks, n_models], [0] * (len(ticks) + 1), "|-", color=INK, linewidth=1)
    for tick in ticks:
        axes.text(tick, -0.4, str(tick), ha="center")
    for place, (rank, label) in enumerate(zip(ranks, labels, strict=True)):
        is_left = place < n_left
        row = first_row + (place if is_left else n_models - 1 - place)
        edge, outward = (1, -ranks_per_point) if is_left else (n_models, ranks_per_point)
        axes.plot([rank, rank, edge + 8 * outward], [0, row, row], color=MUTED, linewidth=1)
        axes.text(edge + 12 * outward, row, label, ha="right" if is_left else "left", va="center")
    for level, (low, high) in enumerate(bars):
        ends = [low - 2 * ranks_per_point, high + 2 * ranks_per_point]
        axes.plot(ends, [0.55 + 0.4 * level] * 2, color=ORANGE, linewidth=3.5, solid_capstyle="round")
    return figure


def indistinguishable_groups(ranks: Sequence[float], critical: float) -> Iterator[tuple[float, float]]:
    """Yield the lowest and highest rank of each maximal group within the critical difference.

    `ranks` must be sorted. A group holds models that Nemenyi's test cannot tell apart.
    """
    covered = 0
    for first, low in enumerate(ranks):
        last = max(place for place, rank in enumerate(ranks) if rank - low <= critical)
        if last > max(first, covered):
            covered = last
            yield low, ranks[last]


def _differences(comparison: Comparison) -> Figure:
    pairs = sorted(comparison.pairs, key=lambda pair: pair.p_value)[:_MAX_PAIRS]
    title = "Differences" if len(pairs) == len(comparison.pairs) else f"The {len(pairs)} clearest differences"
    figure, axes = new_plot(title, one_line(comparison.metric), height=1.6 + 0.42 * len(pairs))
    figure.supxlabel("A hollow dot could be chance.", color=MUTED, size="medium")
    for row, pair in enumerate(pairs):
        if pair.ci:
            axes.plot(pair.ci, [row, row], "|-", color=BLUE)
        axes.plot(pair.difference, row, "o", color=BLUE, markerfacecolor=BLUE if pair.winner else "white")
    axes.axvline(0, **REFERENCE_LINE)
    models = {one_line(name) for pair in pairs for name in (pair.a, pair.b)}
    names = ["\n− ".join(shortened(one_line(name), 135, models) for name in (p.a, p.b)) for p in pairs]
    axes.set_yticks(range(len(pairs)), names, color=INK)
    axes.set_ylim(len(pairs) - 0.5, -0.5)
    axes.xaxis.set(major_locator=MaxNLocator(3), major_formatter=plain_numbers())
    return figure
