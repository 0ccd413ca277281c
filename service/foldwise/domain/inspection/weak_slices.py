"""Search a job's held-out losses for the slices on which its model does worst.

A shallow tree proposes slices on one half of the rows, and the other half tests them. The scores are thus
free of selection bias, and Holm's correction over the few proposals bounds the chance of any false find.
"""

from collections.abc import Sequence
from math import inf, sqrt
from typing import NamedTuple

import numpy as np
from scipy.special import stdtr

from foldwise.domain.core.arrays import Codes, Flags, Floats, Rows
from foldwise.domain.core.table import Column, Table, columns_at
from foldwise.domain.evaluation.estimates.out_of_fold import OutOfFold
from foldwise.domain.inspection.held_out_rows import independent_units
from foldwise.domain.inspection.loss_tree import can_split_losses, fit_loss_tree, random_half
from foldwise.domain.inspection.row_losses import RowLosses, row_losses
from foldwise.domain.inspection.slices import CellFilter, Slice, members, short_threshold
from foldwise.domain.metrics.metric import Metric
from foldwise.domain.trees.tree import Tree

SIGNIFICANCE = 0.05
MIN_ROWS = 80
_MAX_CONDITIONS = 3
_MAX_PROPOSALS = 5
_MAX_SEARCHED_ROWS = 50_000
_MIN_SLICE_ROWS = 20
_MIN_SLICE_SHARE = 0.02
_MIN_UNITS = 5
# On a large table a trifling excess is significant, so the loss must also be this many times the expected.
_MIN_LOSS_RATIO = 1.25


class WeakSlice(NamedTuple):
    filters: Slice
    loss_ratio: float
    """The slice's loss on the scoring rows, divided by the loss that is expected of those rows."""


class SliceSearch(NamedTuple):
    slices: list[WeakSlice]
    """Worst first."""
    is_scored: Flags
    """Which of the predictions were kept from the search, to score its slices."""


class _Part(NamedTuple):
    """Some of the held-out predictions."""

    rows: Rows
    units: Codes
    weight: Floats
    losses: RowLosses

    def at(self, where: Flags) -> "_Part":
        losses = RowLosses(self.losses.observed[where], self.losses.expected[where])
        return _Part(self.rows[where], self.units[where], self.weight[where], losses)

    def loss_ratio(self, inside: Flags) -> float:
        weight = self.weight[inside]
        expected = float(weight @ self.losses.expected[inside])
        return float(weight @ self.losses.observed[inside]) / expected if expected > 0 else 0.0


def find_weak_slices(record: OutOfFold, table: Table, names: Sequence[str], metric: Metric) -> SliceSearch:
    """Search the columns `names`. `metric` is the job's first."""
    rows = record.fold_index.rows
    weight = np.ones(len(rows)) if record.weight is None else record.weight / record.weight.max()
    held_out = _Part(rows, independent_units(record, table), weight, row_losses(record, metric))
    is_searched = random_half(held_out.units, _MAX_SEARCHED_ROWS * round(record.fold_index.tests_per_row))
    searched = held_out.at(is_searched & (weight > 0))
    scored = held_out.at(~is_searched & (weight > 0))
    columns = [column for column in map(table.column, names) if can_split_losses(column)]
    if not columns or len(np.unique(searched.rows)) < MIN_ROWS // 2:
        return SliceSearch([], ~is_searched)

    proposals = _propose(columns, searched)
    insides = [members(filters, scored.rows) for filters in proposals]
    p_values = [_p_value(scored, inside) for inside in insides]
    found = []
    for rank, position in enumerate(np.argsort(p_values).tolist()):
        if p_values[position] > SIGNIFICANCE / (len(proposals) - rank):
            break
        if (ratio := scored.loss_ratio(insides[position])) >= _MIN_LOSS_RATIO:
            found.append(WeakSlice(proposals[position], ratio))
    return SliceSearch(sorted(found, key=lambda weak: -weak.loss_ratio), ~is_searched)


def _propose(columns: Sequence[Column], searched: _Part) -> list[Slice]:
    """Return the nodes of a loss tree that stand out most, and that share no row."""
    # A row that several folds tested counts once, with its mean loss.
    rows, row_of_prediction = np.unique(searched.rows, return_inverse=True)
    weight = np.bincount(row_of_prediction, searched.weight).astype(np.float64)
    excess = np.bincount(row_of_prediction, searched.weight * searched.losses.excess) / weight
    tree = fit_loss_tree(
        columns_at(columns, rows),
        excess,
        None if np.ptp(weight) == 0 else weight,
        max_depth=_MAX_CONDITIONS,
        min_samples_leaf=max(_MIN_SLICE_ROWS, round(_MIN_SLICE_SHARE * len(rows))),
    )
    nodes, means = tree.structure.nodes[1:], tree.structure.values[:, 0]
    shares = nodes["n_samples"] / len(rows)
    # This is in proportion to the z statistic of a node against all other rows.
    prominence = (means[1:] - means[0]) * np.sqrt(shares / (1 - shares))
    slices = _slices_of_nodes(tree, columns, rows)[1:]
    proposals: list[Slice] = []
    is_taken = np.zeros(len(searched.rows), np.bool_)
    for node in np.argsort(-prominence, kind="stable").tolist():
        inside = members(slices[node], searched.rows)
        if not is_taken[inside].any() and searched.loss_ratio(inside) >= _MIN_LOSS_RATIO:
            proposals.append(slices[node])
            is_taken |= inside
    return proposals[:_MAX_PROPOSALS]


def _slices_of_nodes(tree: Tree, columns: Sequence[Column], rows: Rows) -> list[Slice]:
    """Describe each node by at most one filter a column. Parents come before their children."""
    by_node: dict[int, dict[int, CellFilter]] = {0: {}}
    for number in range(tree.n_nodes):
        node = tree.node(number)
        for branch, child in enumerate(node.children):
            feature = node.rules[0].feature
            added = _branch_filter(tree, number, branch, columns[feature], rows)
            filters = by_node[child] = dict(by_node[number])
            filters[feature] = filters[feature].intersection(added) if feature in filters else added
    return [list(by_node[number].values()) for number in range(tree.n_nodes)]


def _branch_filter(tree: Tree, number: int, branch: int, column: Column, rows: Rows) -> CellFilter:
    node = tree.node(number)
    rule = node.rules[0]
    takes_missing = node.missing == branch and bool(column.missing[rows].any())
    if rule.threshold is None:
        codes = tree.features[rule.feature].codes
        among = frozenset(
            float(position)
            for position, label in enumerate(column.categories)
            if label in codes and rule.branches.get(codes[label], rule.other) == branch
        )
        return CellFilter(column, among=among, takes_missing=takes_missing)
    known = column.values[rows]
    threshold = short_threshold(column, np.sort(known[~np.isnan(known)]), rule.threshold)
    above, up_to = (-inf, threshold) if branch == rule.low_branch else (threshold, inf)
    return CellFilter(column, above, up_to, takes_missing=takes_missing)


def _p_value(scored: _Part, inside: Flags) -> float:
    """Test whether the excess loss is higher inside than outside: one-sided, clustered by unit."""
    n_units = min(len(np.unique(scored.units[side])) for side in (inside, ~inside))
    if n_units < _MIN_UNITS:
        return 1.0
    weight, excess = scored.weight, scored.losses.excess
    share = weight / np.where(inside, weight[inside].sum(), -weight[~inside].sum())
    difference = float(share @ excess)
    # Residuals round the common mean give a score test, which holds for a slice with no spread of its own.
    residuals = excess - np.average(excess, weights=weight)
    variance = float(np.square(np.bincount(scored.units, share * residuals)).sum())
    return float(stdtr(n_units - 1, -difference / sqrt(variance))) if variance > 0 else 1.0
