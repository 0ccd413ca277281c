from itertools import combinations

import pytest

from foldwise.domain.core.target import Target
from foldwise.domain.trees.tree import Feature, Node, Rule, Tree
from foldwise.render.plots import canvas
from foldwise.render.plots.tree import depth_that_fits, tree_plot
from foldwise.render.plots.tree_boxes import boxes_by_level
from tests.render.plots.legibility import assert_legible

TARGET = Target("好瓜", "classification", ("否", "是"), positive=1)
X = Feature("密度", "numeric")


def leaf(rows=2, share=1.0):
    return Node(rows, rows, 0, (1 - share, share))


def split(children, rule, missing=None):
    return Node(8, 8, 0.375, (0.25, 0.75), children, [rule], missing)


def full_tree(depth):
    splits = [split([2 * n + 1, 2 * n + 2], Rule(0, 0.3815), missing=1) for n in range(2**depth - 1)]
    return Tree.from_nodes([X], TARGET, "gini", splits + [leaf(share=n % 2) for n in range(2**depth)])


def multiway_tree(n_branches):
    feature = Feature("纹理", "categorical", tuple(f"清晰 {code}" for code in range(n_branches)))
    root = split(range(1, n_branches + 1), Rule(0, branches={code: code for code in range(n_branches)}))
    return Tree.from_nodes([feature], TARGET, "entropy", [root, *map(leaf, range(n_branches))])


def test_a_node_says_its_split_answer_rows_and_impurity():
    (root,), (low, high) = boxes_by_level(full_tree(1), None)
    assert root.lines == ["密度?", "是 (75%)", "8 rows", "gini 0.375"]
    assert (low.branch, low.lines) == (["≤ 0.3815"], ["否 (100%)", "2 rows", "gini 0"])
    assert high.branch == ["> 0.3815*"]


@pytest.mark.parametrize(("max_depth", "shown"), [(None, 3), (0, 0), (5, 5), (10**9, 7)])
def test_a_large_tree_is_folded(max_depth, shown):
    levels = boxes_by_level(full_tree(10), max_depth)
    assert [len(level) for level in levels] == [2**depth for depth in range(shown + 1)]
    assert all(box.folded == (box.depth == shown) for level in levels for box in level)


def test_a_split_with_thousands_of_branches_shows_the_largest():
    _, branches = boxes_by_level(multiway_tree(3_000), None)
    assert [box.branch for box in branches[:15]] == [[f"= 清晰 {code}"] for code in range(2_985, 3_000)]
    assert branches[15].lines == ["2,985 more branches", f"{2_984 * 2_985 // 2:,} rows"]


@pytest.mark.parametrize(
    "tree", [full_tree(0), full_tree(3), full_tree(5), multiway_tree(4), multiway_tree(40)]
)
def test_nothing_overlaps(tree):
    figure = tree_plot(tree, max_depth=4)
    assert "好瓜" in assert_legible(figure)
    boxes = [patch.get_window_extent() for patch in figure.axes[0].patches]
    assert not any(one.overlaps(other) for one, other in combinations(boxes, 2))


def test_a_chain_of_thousands_of_nodes_is_drawn():
    chain = [node for n in range(0, 6_000, 2) for node in (split([n + 1, n + 2], Rule(0, n)), leaf())]
    figure = tree_plot(Tree.from_nodes([X], TARGET, "gini", [*chain, leaf()]), max_depth=3_000)
    assert b"the rest of 3,001 leaves" in canvas.image(figure, "svg")


def test_leaves_far_from_zero_can_be_told_apart():
    low, high = Node(1, 1, 0, (2020.125,)), Node(1, 1, 0, (2020.375,))
    root = Node(2, 2, 0.125**2, (2020.25,), [1, 2], [Rule(0, 0.5)])
    tree = Tree.from_nodes([X], Target("year", "regression"), "squared_error", [root, low, high])
    assert [float(box.lines[0]) for box in boxes_by_level(tree, None)[1]] == [2020.125, 2020.375]


def test_a_report_shows_only_the_levels_that_fit_its_width():
    splits = [node for n in range(11) for node in (split([2 * n + 1, 2 * n + 2], Rule(0, 0.5)), leaf())]
    feature = Feature("a rather long name of a column", "numeric")
    tree = Tree.from_nodes([feature], TARGET, "gini", [*splits, leaf()])
    depth = depth_that_fits(tree)
    assert tree_plot(tree, depth).get_figwidth() < 12.3 < tree_plot(tree, depth + 1).get_figwidth()
