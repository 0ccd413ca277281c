"""Plot a tree as boxes and edges: top to bottom if it is narrow enough, and otherwise left to right."""

from collections import Counter
from dataclasses import dataclass
from itertools import accumulate

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.patches import FancyBboxPatch

from foldwise.domain.core.arrays import Floats
from foldwise.domain.core.figures import counted
from foldwise.domain.trees.tree import Tree
from foldwise.render.conditions import one_line
from foldwise.render.plots.canvas import FAINT, MUTED, PALETTE, TITLE_SCALE
from foldwise.render.plots.layout import POINTS_PER_INCH
from foldwise.render.plots.text import shortened, text_width
from foldwise.render.plots.tree_boxes import Box, boxes_by_level

# Lengths are in points.
_LINE = 12.5
_PADDING = 6
_GAP = 9
_ELBOW = 10
_MARGIN = 10
_MAX_WIDTH = 860
_BOLD_SCALE = 1.14


@dataclass(frozen=True)
class _Layout:
    """The positions of the boxes. `along` is the direction from root to leaves, and `across` the other."""

    downward: bool
    level_starts: list[float]
    """Where each level's edges leave the one before."""
    box_starts: list[float]
    """Where each level's boxes begin."""
    centres: dict[Box, float]
    breadth: float

    @classmethod
    def of(cls, levels: list[list[Box]], downward: bool) -> "_Layout":
        along, across = (1, 0) if downward else (0, 1)
        labels = [max(_label_size(box)[along] for box in level) + 2 * _ELBOW for level in levels]
        labels[0] = 0
        boxes = [max(_box_size(box)[along] for box in level) + _ELBOW for level in levels]
        level_starts = [0.0, *accumulate(map(sum, zip(labels, boxes, strict=True)))]
        box_starts = [start + label for start, label in zip(level_starts, labels, strict=False)]
        centres, (low, high) = _place_subtree(levels[0][0], across)
        shifted = {box: centre - min(low) for box, centre in centres.items()}
        return cls(downward, level_starts, box_starts, shifted, max(high) - min(low))

    def point(self, along: float, across: float) -> tuple[float, float]:
        return (across, along) if self.downward else (along, across)

    def length(self, box: Box) -> float:
        return _box_size(box)[self.downward]


def _place_subtree(box: Box, across: int) -> tuple[dict[Box, float], tuple[list[float], list[float]]]:
    """Return the centres of a subtree's boxes, and its two contours with one value for each level.

    As in Reingold and Tilford's layout (1981), sibling subtrees are moved together until their contours meet.
    """
    centres: dict[Box, float] = {}
    low: list[float] = []
    high: list[float] = []
    for child in box.children:
        inner, (child_low, child_high) = _place_subtree(child, across)
        shift = max((end + _GAP - start for end, start in zip(high, child_low, strict=False)), default=0)
        centres |= {member: centre + shift for member, centre in inner.items()}
        low += [edge + shift for edge in child_low[len(low) :]]
        high[: len(child_high)] = [edge + shift for edge in child_high]
    middle = (centres[box.children[0]] + centres[box.children[-1]]) / 2 if box.children else 0
    half = max(_box_size(box)[across], _label_size(box)[across]) / 2
    return centres | {box: middle}, ([middle - half, *low], [middle + half, *high])


def _box_size(box: Box) -> tuple[float, float]:
    widths = [text_width(box.lines[0]) * _BOLD_SCALE, *map(text_width, box.lines[1:])]
    return max(widths) + 2 * _PADDING, len(box.lines) * _LINE + _PADDING


def _label_size(box: Box) -> tuple[float, float]:
    return max(map(text_width, box.branch), default=0), len(box.branch) * _LINE


def _fitting_layout(levels: list[list[Box]]) -> _Layout:
    layout = _Layout.of(levels, downward=True)
    return layout if layout.breadth <= _MAX_WIDTH else _Layout.of(levels, downward=False)


def depth_that_fits(tree: Tree) -> int:
    """Return the most levels below the root with which the plot is narrow enough for a report."""
    depth = len(boxes_by_level(tree, None)) - 1
    while depth > 1:
        layout = _fitting_layout(boxes_by_level(tree, depth))
        if layout.downward or layout.level_starts[-1] <= _MAX_WIDTH:
            break
        depth -= 1
    return depth


def tree_plot(tree: Tree, max_depth: int | None = None) -> Figure:
    levels = boxes_by_level(tree, max_depth)
    boxes = [box for level in levels for box in level]
    layout = _fitting_layout(levels)

    title = shortened(one_line(tree.target.name), 300)
    notes = _notes(tree, boxes)
    width, height = layout.point(layout.level_starts[-1], layout.breadth)
    full_width = max(width, text_width(title) * TITLE_SCALE, *map(text_width, notes))
    left = (width - full_width) / 2
    top = -(len(notes) + 2) * _LINE
    size = np.array([full_width, height - top]) + 2 * _MARGIN
    figure = Figure(tuple(size / POINTS_PER_INCH))
    axes = figure.add_axes((0, 0, 1, 1))
    axes.set_axis_off()
    axes.set(xlim=(left - _MARGIN, left + full_width + _MARGIN), ylim=(height + _MARGIN, top - _MARGIN))
    axes.text(left, top + 9, title, size=11, weight="bold")
    for row, note in enumerate(notes):
        axes.text(left, top + 11 + (row + 1) * _LINE, note, color=MUTED)

    edges = [_edge(layout, box, child) for box in boxes for child in box.children]
    axes.add_collection(LineCollection(edges, colors=MUTED, linewidths=0.8, zorder=0), autolim=False)
    for box, fill in zip(boxes, _fills(tree, boxes), strict=True):
        _draw_box(axes, layout, box, fill)
    return figure


def _notes(tree: Tree, boxes: list[Box]) -> list[str]:
    is_class = tree.target.task == "classification"
    notes = [f"A deeper colour is a {'surer class' if is_class else 'higher value'}."]
    if any(box.takes_missing for box in boxes):
        notes.append("* Also takes a missing value.")
    if any(box.folded for box in boxes):
        notes.append(f"Dashed boxes fold the rest of {counted(tree.n_leaves, 'leaf', 'leaves')}.")
    return notes


def _edge(layout: _Layout, parent: Box, child: Box) -> list[tuple[float, float]]:
    source = layout.centres[parent]
    goal = layout.centres[child]
    bend = layout.level_starts[child.depth]
    corners = [(layout.box_starts[parent.depth], source), (bend, source), (bend, goal)]
    return [layout.point(*corner) for corner in (*corners, (layout.box_starts[child.depth], goal))]


def _draw_box(axes: Axes, layout: _Layout, box: Box, fill: Floats) -> None:
    box_start, centre = layout.box_starts[box.depth], layout.centres[box]
    width, height = _box_size(box)
    x, y = layout.point(box_start + layout.length(box) / 2, centre)
    axes.add_artist(
        FancyBboxPatch(
            (x - width / 2, y - height / 2),
            width,
            height,
            "round,pad=0,rounding_size=4",
            facecolor=tuple(fill),
            edgecolor=MUTED,
            linewidth=1.1 if box.folded else 0.6,
            linestyle="--" if box.folded else "-",
        )
    )
    for row, line in enumerate(box.lines):
        baseline = y - height / 2 + (row + 1) * _LINE
        axes.text(x, baseline, line, ha="center", weight="normal" if row else "bold")
    if box.branch:
        x, y = layout.point((layout.level_starts[box.depth] + box_start) / 2, centre)
        backing = {"facecolor": "white", "linewidth": 0, "pad": 2.5}
        axes.text(x, y, "\n".join(box.branch), ha="center", va="center", bbox=backing)


def _fills(tree: Tree, boxes: list[Box]) -> Floats:
    """Return each box's colour, light enough for dark text. Classes beyond the palette's size are grey."""
    nodes = np.array([box.node or 0 for box in boxes])
    values = tree.structure.values[nodes]
    if tree.target.task == "regression":
        shares = (values[:, 0] - values.min()) / (np.ptp(values) or 1)
        fills: Floats = colormaps["Blues"](0.03 + 0.47 * shares)[:, :3]
    else:
        decided = tree.decisions[nodes].tolist()
        n_classes = values.shape[1]
        commonest = [decision for decision, _ in Counter(decided).most_common()]
        colours = dict(
            zip(range(n_classes) if n_classes <= len(PALETTE) else commonest, PALETTE, strict=False)
        )
        pure = np.array([to_rgb(colours.get(decision, FAINT)) for decision in decided])
        confidence = (values[np.arange(len(nodes)), decided] * n_classes - 1) / max(n_classes - 1, 1)
        fills = 1 - (1 - pure) * (0.06 + 0.44 * confidence.clip(0))[:, None]
    empty = tree.structure.nodes["n_samples"][nodes] == 0
    fills[empty | np.array([box.node is None for box in boxes])] = 1
    return fills
