"""What a report shows of a tree: its top levels, and the rules of its largest leaves."""

from typing import NamedTuple

import numpy as np

from foldwise.domain.core.figures import counted
from foldwise.domain.trees.tree import Tree
from foldwise.render.conditions import Condition, branch_conditions
from foldwise.render.exports.text import footnotes
from foldwise.render.pages.pictures import Picture
from foldwise.render.plots.tree import depth_that_fits, tree_plot
from foldwise.render.plots.tree_boxes import Box, boxes_by_level, prediction_text

_MAX_RULES = 15
_MAX_CATEGORIES_PER_CONDITION = 12


class LeafRule(NamedTuple):
    """The path to a leaf and its prediction, in words."""

    conditions: list[str]
    prediction: str
    rows: str


class TreeSection(NamedTuple):
    tree: Tree
    picture: Picture
    outline: list[Box]
    """The root of the same levels, which a phone shows as a nested list."""
    rules: list[LeafRule]
    footnotes: list[str]


def tree_section(tree: Tree) -> TreeSection:
    depth = depth_that_fits(tree)
    picture = Picture.of(tree_plot(tree, depth), "The top of the tree")
    return TreeSection(tree, picture, boxes_by_level(tree, depth)[0], _largest_rules(tree), footnotes(tree))


def _largest_rules(tree: Tree) -> list[LeafRule]:
    nodes = tree.structure.nodes
    leaves = np.flatnonzero(nodes["n_children"] == 0)
    largest = leaves[np.argsort(-nodes["n_samples"][leaves], kind="stable")[:_MAX_RULES]]
    return [_rule_of(tree, leaf) for leaf in largest.tolist()]


def _rule_of(tree: Tree, leaf: int) -> LeafRule:
    """Conditions on one feature are merged into one. A star marks one that missing values also meet."""
    path = []
    child = leaf
    while (parent := tree.parent(child)) is not None:
        split = tree.node(parent)
        path.append(branch_conditions(tree, split)[split.children.index(child)])
        child = parent
    merged: dict[str, Condition] = {}
    for condition in reversed(path):
        name = condition.feature.name
        merged[name] = merged[name].merged(condition) if name in merged else condition
    conditions = [
        condition.words(_MAX_CATEGORIES_PER_CONDITION) + ("*" if condition.takes_missing else "")
        for condition in merged.values()
    ]
    return LeafRule(conditions, prediction_text(tree, leaf), counted(tree.node(leaf).n_samples, "row"))
