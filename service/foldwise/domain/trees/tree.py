"""A fitted tree: all that is needed to predict with it, read it and store it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from math import isnan
from typing import Self

import numpy as np

from foldwise.domain.core.arrays import Codes, Floats
from foldwise.domain.core.schema import Label
from foldwise.domain.core.table import ColumnType
from foldwise.domain.core.target import Target
from foldwise.domain.trees.algorithms import Criterion
from foldwise.domain.trees.structure import NODE, RULE, Structure, cost_decreases, internal_nodes


@dataclass(frozen=True)
class Feature:
    name: str
    type: ColumnType
    categories: tuple[Label, ...] = ()
    """The categories seen in training, sorted. A code indexes them, and any other label counts as missing."""
    fill: float | None = None
    """The number or code that replaces a missing cell. The code `len(categories)` is a category for them."""

    @cached_property
    def codes(self) -> dict[Label, int]:
        return {label: code for code, label in enumerate(self.categories)}


@dataclass(frozen=True)
class Rule:
    """A test of one feature that sends a cell down a branch. It has no answer for a missing cell."""

    feature: int
    threshold: float | None = None
    """The threshold of a number or a date. Infinity separates the known cells from the missing ones."""
    low_branch: int = 0
    """The branch of `x <= threshold`; the rest take the other. It is 1 only in a surrogate."""
    branches: Mapping[int, int] = field(default_factory=dict)
    """The branch of each category code that the rule lists."""
    other: int | None = None
    """The branch of a code that is not listed, or None if the rule has no answer for such a code."""
    agreement: float = 1.0
    """The share of the weight that a surrogate sends the same way as the primary split."""


@dataclass(frozen=True)
class Node:
    n_samples: float
    """The number of training rows. A row that was divided among branches counts in part."""
    weight: float
    impurity: float
    value: tuple[float, ...]
    """Each class's probability, or the mean. A node that no training row reached has its parent's value."""
    children: Sequence[int] = ()
    """One node for each branch."""
    rules: Sequence[Rule] = ()
    """The primary split, then its surrogates. The first that has an answer decides."""
    missing: int | None = None
    """The branch taken when no rule has an answer. With None, the row is divided among all by weight."""
    gain: float = 0.0
    """The decrease in weight times impurity by which the split was chosen."""


@dataclass(frozen=True, eq=False)
class Tree:
    """Nodes are numbered level by level, so the children of one node are consecutive."""

    features: tuple[Feature, ...]
    target: Target
    criterion: Criterion
    structure: Structure
    leaves_before_pruning: int | None = None
    ccp_alpha: float | None = None
    """The alpha that it was pruned at, whether given or chosen."""
    fitted_with_weights: bool = False
    """The training rows are known to have had unequal weights. Read `is_weighted` instead."""

    @property
    def n_nodes(self) -> int:
        return len(self.structure.nodes)

    @property
    def n_leaves(self) -> int:
        return int(np.count_nonzero(self.structure.nodes["n_children"] == 0))

    @property
    def depth(self) -> int:
        return int(self.structure.nodes["depth"].max())

    @cached_property
    def tested(self) -> list[int]:
        """The features that some rule reads, surrogates included."""
        return [int(feature) for feature in np.unique(self.structure.rules["feature"])]

    @cached_property
    def decisions(self) -> Codes:
        """The class that each node of a classification tree predicts."""
        return self.target.decide(self.structure.values)

    @cached_property
    def is_weighted(self) -> bool:
        """Whether the nodes' values are weighted, so that a class's probability is not its share of the rows.

        An imported tree, or one stored by an earlier release, shows that only in its nodes' weights.
        """
        nodes = self.structure.nodes
        reached = nodes["n_samples"] > 0
        return self.fitted_with_weights or are_unequal(nodes["weight"][reached] / nodes["n_samples"][reached])

    def parent(self, node: int) -> int | None:
        return _or_none(int(self.structure.nodes["parent"][node]))

    def node(self, node: int) -> Node:
        record = self.structure.nodes.item(node)
        first_child, n_children, first_rule, n_rules, missing, _, _, n_samples, weight, impurity, gain = (
            record
        )
        return Node(
            n_samples,
            weight,
            impurity,
            tuple(self.structure.values[node].tolist()),
            range(first_child, first_child + n_children),
            [read_rule(self.structure, rule) for rule in range(first_rule, first_rule + n_rules)],
            _or_none(missing),
            gain,
        )

    def importances(self) -> Floats:
        """Return each feature's share of the total decrease in impurity, or zeros if there is none."""
        nodes = self.structure.nodes
        decreases = cost_decreases(self.structure, nodes["weight"] * nodes["impurity"])
        splits = internal_nodes(self.structure)
        features = self.structure.rules["feature"][nodes["first_rule"][splits]]
        totals = np.bincount(features, decreases[splits].clip(0), len(self.features))
        return np.asarray(totals / (totals.sum() or 1.0), dtype=np.float64)

    @classmethod
    def from_nodes(
        cls,
        features: Sequence[Feature],
        target: Target,
        criterion: Criterion,
        nodes: Sequence[Node],
        leaves_before_pruning: int | None = None,
    ) -> Self:
        """Build a tree whose root is the first node. The nodes must be valid: the kernels check no bounds."""
        # Each item is (index in `nodes`, parent, depth). The list grows as the loop walks it breadth first.
        order = [(0, -1, 0)]
        records: list[tuple[float, ...]] = []
        rules: list[tuple[float, ...]] = []
        categories: list[tuple[int, int]] = []
        for number, (source, parent, depth) in enumerate(order):
            node = nodes[source]
            links = len(order), len(node.children), len(rules), len(node.rules), _or_minus_one(node.missing)
            records.append((*links, parent, depth, node.n_samples, node.weight, node.impurity, node.gain))
            order.extend((child, number, depth + 1) for child in node.children)
            for rule in node.rules:
                threshold = np.nan if rule.threshold is None else rule.threshold
                listed = len(categories), len(rule.branches), _or_minus_one(rule.other)
                rules.append((threshold, rule.feature, rule.low_branch, *listed, rule.agreement))
                categories.extend(sorted(rule.branches.items()))
        structure = Structure(
            np.array(records, NODE),
            np.array([nodes[source].value for source, _, _ in order], np.float64),
            np.array(rules, RULE),
            np.array(categories, np.int32).reshape(-1, 2),
        )
        return cls(tuple(features), target, criterion, structure, leaves_before_pruning)


def are_unequal(weights: Floats) -> bool:
    """Tell whether the weights differ by more than rounding."""
    return len(weights) > 0 and bool(weights.min() < weights.max() * (1 - 1e-9))


def read_rule(structure: Structure, rule: int) -> Rule:
    threshold, feature, low_branch, first, n_categories, other, agreement = structure.rules.item(rule)
    branches = dict(structure.categories[first : first + n_categories].tolist()) if n_categories else {}
    return Rule(
        feature, None if isnan(threshold) else threshold, low_branch, branches, _or_none(other), agreement
    )


def _or_none(number: int) -> int | None:
    return None if number < 0 else number


def _or_minus_one(number: int | None) -> int:
    return -1 if number is None else number
