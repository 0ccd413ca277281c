"""Choose the nodes that a plot of a tree shows, and the text of each."""

from dataclasses import dataclass, field
from math import ceil, log10, sqrt

from foldwise.domain.core.figures import counted, number, percent
from foldwise.domain.trees.tree import Node, Tree
from foldwise.render.conditions import (
    Condition,
    branch_conditions,
    label_words,
    one_line,
    prediction_of,
    weighting_note,
)
from foldwise.render.plots.text import shortened

_DEFAULT_BOXES = 24
_MAX_BOXES = 300
_MAX_LEVELS = 20
_MAX_BRANCHES = 16
_CATEGORIES_PER_LABEL = 6
_LABEL_WIDTH = 135
_CRITERIA = {"squared_error": "mse", "gain_ratio": "entropy"}


@dataclass(eq=False)
class Box:
    node: int | None
    """This is None for the box that stands for all of a split's smallest branches."""
    depth: int
    branch: list[str]
    """The lines of the label on the edge that leads here."""
    lines: list[str]
    folded: bool = False
    takes_missing: bool = False
    children: list["Box"] = field(default_factory=list)


def boxes_by_level(tree: Tree, max_depth: int | None) -> list[list[Box]]:
    """Return as many whole levels as are asked for and fit. The root's branches always fit."""
    max_boxes = _DEFAULT_BOXES if max_depth is None else _MAX_BOXES
    counts = tree.structure.nodes["n_children"]
    levels = [[_box(tree, 0, 0, None)]]
    for _ in range(_MAX_LEVELS if max_depth is None else min(max_depth, _MAX_LEVELS)):
        splits = [(box, box.node) for box in levels[-1] if box.node is not None and counts[box.node]]
        n_next = sum(min(int(counts[node]), _MAX_BRANCHES) for _, node in splits)
        if not splits or sum(map(len, levels)) + n_next > max_boxes:
            break
        for box, node in splits:
            box.children = _children(tree, tree.node(node), box.depth + 1)
            box.folded = False
        levels.append([child for box, _ in splits for child in box.children])
    return levels


def _children(tree: Tree, node: Node, depth: int) -> list[Box]:
    branches = dict(zip(node.children, branch_conditions(tree, node), strict=True))
    if len(branches) <= _MAX_BRANCHES:
        return [_box(tree, child, depth, condition) for child, condition in branches.items()]
    rows = tree.structure.nodes["n_samples"]
    by_size = sorted(branches, key=lambda child: -rows[child])
    shown, rest = sorted(by_size[: _MAX_BRANCHES - 1]), by_size[_MAX_BRANCHES - 1 :]
    lines = [f"{len(rest):,} more branches", counted(rows[rest].sum(), "row")]
    return [
        *(_box(tree, child, depth, branches[child]) for child in shown),
        Box(None, depth, [], lines, True),
    ]


def _box(tree: Tree, position: int, depth: int, condition: Condition | None) -> Box:
    node = tree.node(position)
    lines = [prediction_text(tree, position), counted(node.n_samples, "row")]
    if node.n_samples:
        lines.append(f"{_CRITERIA.get(tree.criterion, tree.criterion)} {number(node.impurity)}")
    if node.children:
        name = one_line(tree.features[node.rules[0].feature].name)
        names = (one_line(feature.name) for feature in tree.features)
        lines.insert(0, f"{shortened(name, among=names)}?")
    if condition is None:
        return Box(position, depth, [], lines, bool(node.children))
    return Box(position, depth, _label(condition), lines, bool(node.children), condition.takes_missing)


def prediction_text(tree: Tree, position: int) -> str:
    """Describe a node's prediction, as in `57.50` or `yes (64%)`. An empty branch has no share to show."""
    node = tree.node(position)
    if tree.target.task == "regression":
        return number(node.value[0], _digits(tree))
    classes = map(label_words, tree.target.classes)
    label = shortened(label_words(prediction_of(tree, position)), among=classes)
    share = percent(node.value[tree.decisions[position]]) + weighting_note(tree)
    return f"{label} ({share})" if node.n_samples else label


def _digits(tree: Tree) -> int:
    """Return four significant digits, or more if the target varies little for its size, as a year does."""
    root = tree.node(0)
    mean_over_std = abs(root.value[0]) / sqrt(root.impurity) if root.impurity > 0 else 0
    return 3 + ceil(log10(min(max(mean_over_std, 10), 1e12)))


def _label(condition: Condition) -> list[str]:
    test = condition.test(_CATEGORIES_PER_LABEL)
    if condition.feature.type != "categorical":
        test = test.replace("<=", "≤")
    lines: list[str] = []
    for part in test.split(", ", _CATEGORIES_PER_LABEL):
        if lines and shortened(joined := f"{lines[-1]} {part},", _LABEL_WIDTH * 0.7) == joined:
            lines[-1] = joined
        else:
            categories = map(label_words, condition.feature.categories)
            lines.append(f"{shortened(part, _LABEL_WIDTH + 15, categories)},")
    lines[-1] = lines[-1][:-1] + "*" * condition.takes_missing
    return lines
