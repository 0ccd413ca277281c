"""Exact Shapley values of a sum of trees: path-dependent TreeSHAP (Lundberg and others, 2020).

The players are the user's columns. Where a node tests a column that is present, the row takes its own branch.
Where the column is absent, the row takes every branch, by its share of the training weight. Call the product
of a column's shares along a path `present` in the first case and `absent` in the second. With the factor
f(t) = absent + (present - absent) t, a leaf adds this to the Shapley value of column i:

    leaf value * integral from 0 to 1 of (present_i - absent_i) / f_i(t) * product of all columns' f(t) dt

As in Linear TreeShap (Yu and others, 2022), the polynomials are kept as their values at a few points, and are
summed up the tree, so that each branch is visited once. The points are those of Gauss-Legendre quadrature,
which is exact for them. Every factor is positive there, so deep trees lose no precision. A block of rows goes
through the tree together, and the innermost loops run over those rows, which lets them use SIMD instructions.
"""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from foldwise.domain.core.arrays import Codes, Floats, Rows
from foldwise.domain.core.jit import for_kernel
from foldwise.domain.core.table import Table
from foldwise.domain.trees.data.blocks import for_each_block
from foldwise.domain.trees.jit import inlined, kernel
from foldwise.domain.trees.prediction.predict import feature_matrix
from foldwise.domain.trees.prediction.routing import NO_ANSWER, FeatureMatrix, choose_branch
from foldwise.domain.trees.structure import Structure
from foldwise.domain.trees.tree import Tree

_ROWS_PER_BLOCK = 64
# A very deep tree gets fewer rows a block, so that each array of the stack has at most this many numbers.
_MAX_STACK_CELLS = 2**20
# Below this many visits of a row to a node, starting threads takes longer than the work.
_MIN_VISITS_PER_THREAD = 50_000
# A branch with no training weight gets this share, which keeps every factor and its square above 0.
_LEAST_SHARE = 1e-100


class TreeSum(NamedTuple):
    """Trees whose leaf values are added up. Their nodes lie in one structure."""

    structure: Structure
    roots: Codes
    players: Codes
    """For each feature that the rules test, the user's column that is credited with it."""


class _Stack(NamedTuple):
    """The state of a depth-first traversal. Unless more is said, the axes are the depth and the row."""

    points: Floats
    """The quadrature points."""
    present: Floats
    """By player and row, for the path to the current node, as is `absent`."""
    absent: Floats
    node: Codes
    """By depth, as are `next_branch`, `children_weight` and `cover`."""
    next_branch: Codes
    children_weight: Floats
    cover: Floats
    """The share of the training weight that reaches the node."""
    branch: Codes
    player: Codes
    """The column that decides the row's branch. It is a surrogate's column if the first rule cannot."""
    present_before: Floats
    """The player's product above the node, as is `absent_before`."""
    absent_before: Floats
    product: Floats
    """By depth, point and row, as are the next two: the quadrature weight times all players' factors."""
    subtree_sum: Floats
    """The sum of product * leaf value over the leaves that have been visited below the node."""
    gain: Floats
    """How much the branch being visited changes (present - absent) / factor for the node's player."""
    scratch: Floats
    """Two numbers for each row."""


def tree_shapley_values(tree: Tree, table: Table, outputs: Codes, threads: int = 1) -> tuple[Floats, Floats]:
    """Return each row's base value, and its Shapley values of shape (rows, features)."""
    n_features = len(tree.features)
    base = np.zeros(table.n_rows)
    values = np.zeros((table.n_rows, n_features))
    trees = TreeSum(tree.structure, np.zeros(1, np.int32), np.arange(n_features, dtype=np.int32))
    rows = np.arange(table.n_rows, dtype=np.int32)
    add_shapley_values(trees, feature_matrix(tree, table), rows, outputs, base, values, threads)
    return base, values


def add_shapley_values(
    trees: TreeSum,
    matrix: FeatureMatrix,
    rows: Rows,
    outputs: Codes,
    base: Floats,
    values: Floats,
    threads: int = 1,
) -> None:
    """Add the trees' mean to `base`, and the Shapley values to `values`, at each of `rows`.

    `outputs` gives the column of the leaf values to explain. It, `base` and `values` span the whole table.
    """
    structure = trees.structure
    depth = int(structure.nodes["depth"].max())
    n_players = len(np.unique(trees.players[structure.rules["feature"]]))
    # A path's polynomial has a degree below its number of players, and n points integrate degree 2n - 1.
    n_points = max(1, (min(depth, n_players) + 1) // 2)
    rows = for_kernel(rows, np.int32)
    outputs = for_kernel(outputs, np.int32)

    def add_rows(start: int, end: int) -> None:
        stack = _new_stack(depth, n_points, values.shape[1], end - start)
        _add_blocks(trees, matrix, rows[start:end], outputs, stack, base, values)

    threads = max(1, min(threads, len(rows) * len(structure.nodes) // _MIN_VISITS_PER_THREAD))
    for_each_block(add_rows, len(rows), max(1, -(-len(rows) // threads)), threads)


@lru_cache(maxsize=64)
def _gauss_legendre(n_points: int) -> tuple[Floats, Floats]:
    """Return the points and weights for the interval from 0 to 1."""
    points, weights = np.polynomial.legendre.leggauss(n_points)
    return (points + 1) / 2, weights / 2


def _new_stack(depth: int, n_points: int, n_players: int, n_rows: int) -> _Stack:
    levels = depth + 1
    block = max(1, min(n_rows, _ROWS_PER_BLOCK, _MAX_STACK_CELLS // (levels * n_points)))
    points, weights = _gauss_legendre(n_points)
    product = np.empty((levels, n_points, block))
    product[0] = weights[:, None]
    return _Stack(
        points=points,
        present=np.ones((n_players, block)),
        absent=np.ones((n_players, block)),
        node=np.empty(levels, np.int32),
        next_branch=np.empty(levels, np.int32),
        children_weight=np.empty(levels),
        cover=np.ones(levels),
        branch=np.empty((levels, block), np.int32),
        player=np.empty((levels, block), np.int32),
        present_before=np.empty((levels, block)),
        absent_before=np.empty((levels, block)),
        product=product,
        subtree_sum=np.empty_like(product),
        gain=np.empty_like(product),
        scratch=np.empty((2, block)),
    )


@kernel
def _add_blocks(
    trees: TreeSum,
    matrix: FeatureMatrix,
    all_rows: Rows,
    outputs: Codes,
    stack: _Stack,
    base: Floats,
    values: Floats,
) -> None:
    structure = trees.structure
    block = stack.scratch.shape[1]
    for root in trees.roots:
        for start in range(0, len(all_rows), block):
            rows = all_rows[start : start + block]
            depth = 0
            stack.node[0] = root
            stack.next_branch[0] = 0
            while depth >= 0:
                node = structure.nodes[stack.node[depth]]
                if node.n_children == 0:
                    _visit_leaf(structure.values[stack.node[depth]], rows, outputs, stack, depth, base)
                elif stack.next_branch[depth] == 0:
                    _route_rows(trees, node, matrix, rows, stack, depth)
                if stack.next_branch[depth] < node.n_children:
                    _enter_branch(structure, node, len(rows), stack, depth)
                    depth += 1
                else:
                    depth -= 1
                    if depth >= 0:
                        _leave_branch(rows, stack, depth, values)


@inlined
def _visit_leaf(leaf: Floats, rows: Rows, outputs: Codes, stack: _Stack, depth: int, base: Floats) -> None:
    value = stack.scratch[0]
    cover = stack.cover[depth]
    for i in range(len(rows)):
        row = np.uint32(rows[i])
        value[i] = leaf[np.uint32(outputs[row])]
        base[row] += cover * value[i]
    for point in range(len(stack.points)):
        product = stack.product[depth, point]
        subtree_sum = stack.subtree_sum[depth, point]
        for i in range(len(rows)):
            subtree_sum[i] = product[i] * value[i]


@inlined
def _route_rows(
    trees: TreeSum, node: Any, matrix: FeatureMatrix, rows: Rows, stack: _Stack, depth: int
) -> None:
    """Find each row's branch and player at an internal node."""
    structure = trees.structure
    weight = 0.0
    for branch in range(node.n_children):
        weight += structure.nodes[node.first_child + branch].weight
    stack.children_weight[depth] = weight
    branches = stack.branch[depth]
    players = stack.player[depth]
    present = stack.present_before[depth]
    absent = stack.absent_before[depth]
    for i in range(len(rows)):
        branch, deciding = choose_branch(structure, node, matrix, rows[i])
        rule = structure.rules[np.uint32(node.first_rule + max(deciding, 0))]
        player = np.uint32(trees.players[np.uint32(rule.feature)])
        branches[i] = branch
        players[i] = player
        present[i] = stack.present[player, i]
        absent[i] = stack.absent[player, i]
    for point in range(len(stack.points)):
        subtree_sum = stack.subtree_sum[depth, point]
        for i in range(len(rows)):
            subtree_sum[i] = 0.0


@inlined
def _enter_branch(structure: Structure, node: Any, n_rows: int, stack: _Stack, depth: int) -> None:
    """Go down the node's next branch, which replaces the factor of each row's player."""
    branch = stack.next_branch[depth]
    child = node.first_child + branch
    weight = stack.children_weight[depth]
    share = structure.nodes[child].weight / weight if weight > 0 else 1 / node.n_children
    stack.next_branch[depth] += 1
    stack.next_branch[depth + 1] = 0
    stack.node[depth + 1] = child
    stack.cover[depth + 1] = stack.cover[depth] * share

    branches = stack.branch[depth]
    players = stack.player[depth]
    present_before = stack.present_before[depth]
    absent_before = stack.absent_before[depth]
    present = stack.scratch[0]
    absent = stack.scratch[1]
    for i in range(n_rows):
        # A row that no rule can route is divided among the branches, even if the column is present.
        taken = np.float64(branches[i] == branch) + share * np.float64(branches[i] == NO_ANSWER)
        present[i] = present_before[i] * taken
        absent[i] = max(absent_before[i] * share, _LEAST_SHARE)
    if structure.nodes[child].n_children:
        for i in range(n_rows):
            stack.present[np.uint32(players[i]), i] = present[i]
            stack.absent[np.uint32(players[i]), i] = absent[i]

    for point in range(len(stack.points)):
        t = stack.points[point]
        product_before = stack.product[depth, point]
        product = stack.product[depth + 1, point]
        gain = stack.gain[depth, point]
        for i in range(n_rows):
            factor_before = absent_before[i] * (1 - t) + present_before[i] * t
            factor = absent[i] * (1 - t) + present[i] * t
            inverse = 1 / (factor * factor_before)
            change = present[i] * absent_before[i] - present_before[i] * absent[i]
            product[i] = product_before[i] * (factor * factor * inverse)
            gain[i] = change * inverse


@inlined
def _leave_branch(rows: Rows, stack: _Stack, depth: int, values: Floats) -> None:
    """Credit the node's player with the branch's leaves, and restore the player's products."""
    credit = stack.scratch[0]
    for i in range(len(rows)):
        credit[i] = 0.0
    for point in range(len(stack.points)):
        below = stack.subtree_sum[depth + 1, point]
        subtree_sum = stack.subtree_sum[depth, point]
        gain = stack.gain[depth, point]
        for i in range(len(rows)):
            credit[i] += gain[i] * below[i]
            subtree_sum[i] += below[i]
    players = stack.player[depth]
    present = stack.present_before[depth]
    absent = stack.absent_before[depth]
    for i in range(len(rows)):
        player = np.uint32(players[i])
        values[np.uint32(rows[i]), player] += credit[i]
        stack.present[player, i] = present[i]
        stack.absent[player, i] = absent[i]
