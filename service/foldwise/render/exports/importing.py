"""Build a tree from a JSON document. The kernels check no bounds, so everything is checked here."""

from collections.abc import Sequence
from datetime import datetime
from itertools import pairwise
from math import inf, isclose

import numpy as np

from foldwise.domain.core.errors import InvalidInput, quoted
from foldwise.domain.core.limits import Limits
from foldwise.domain.core.schema import Label
from foldwise.domain.core.table import EPOCH
from foldwise.domain.core.target import Target, class_position
from foldwise.domain.trees.tree import Feature, Node, Rule, Tree
from foldwise.render.exports.document import FeatureEntry, NodeEntry, RuleEntry, TargetEntry, TreeDocument

# Importances and the pruning path add these up, and the sums must stay finite.
_LARGEST_RISK = 1e290
_FIRST_DATE = (datetime.min - EPOCH).total_seconds()
_LAST_DATE = (datetime.max.replace(microsecond=0) - EPOCH).total_seconds()


def read_document(document: TreeDocument, limits: Limits) -> Tree:
    features, target = read_columns(document.features, document.target, limits)
    if (document.criterion == "squared_error") != (document.target.task == "regression"):
        raise InvalidInput(f"The criterion {document.criterion} is not one for {document.target.task}.")
    _check_links(document.nodes)
    reader = _NodeReader(document, features, target)
    nodes = []
    for number, entry in enumerate(document.nodes):
        try:
            nodes.append(reader.node(entry))
        except InvalidInput as fault:
            raise InvalidInput(f"Node {number} is not valid: {fault}") from None
    return Tree.from_nodes(
        reader.features, reader.target, document.criterion, nodes, document.leaves_before_pruning
    )


def read_columns(
    entries: Sequence[FeatureEntry], target: TargetEntry, limits: Limits
) -> tuple[tuple[Feature, ...], Target]:
    """The features and the target of any imported model."""
    limits.check("max_columns", len(entries), f"The model has {len(entries):,} features")
    limits.check("max_classes", len(target.classes), f"The model has {len(target.classes):,} classes")
    if len({target.name, *(entry.name for entry in entries)}) <= len(entries):
        raise InvalidInput("The features and the target must all have different names.")
    return tuple(map(_feature, entries)), _target(target)


def _check_links(nodes: Sequence[NodeEntry]) -> None:
    order, reached = [0], {0}
    for parent in order:
        for child in nodes[parent].children:
            if child >= len(nodes):
                raise InvalidInput(f"Node {parent} has a dangling child: there is no node {child}.")
            if child in reached:
                raise InvalidInput(f"Node {parent} leads to node {child} again: a cycle or a shared child.")
            reached.add(child)
            order.append(child)
    if len(reached) < len(nodes):
        raise InvalidInput(f"Node {min(set(range(len(nodes))) - reached)} cannot be reached from the root.")


class _NodeReader:
    def __init__(self, document: TreeDocument, features: Sequence[Feature], target: Target) -> None:
        self.entries = document.nodes
        self.target = target
        self.features = features
        self.positions = {feature.name: position for position, feature in enumerate(self.features)}
        self.quoted_names = [quoted(feature.name) for feature in self.features]
        self.codes = [
            {label: code for code, label in enumerate(entry.categories + (None,) * entry.missing_is_category)}
            for entry in document.features
        ]

    def node(self, entry: NodeEntry) -> Node:
        self._check_value(entry.value)
        n_branches = len(entry.children)
        if bool(entry.rules) != bool(n_branches):
            raise InvalidInput("a split has both rules and children, and a leaf has neither.")
        if n_branches == 1:
            raise InvalidInput("a split needs at least two children.")
        if n_branches and entry.rules[0].low_branch:
            raise InvalidInput("low values take the first child of a split, so low_branch is for surrogates.")
        if entry.missing is not None and entry.missing >= n_branches:
            raise InvalidInput(f"missing names branch {entry.missing}, but it has {n_branches} branches.")
        if n_branches and entry.missing is None and not any(self.entries[i].weight for i in entry.children):
            raise InvalidInput("it divides a row by its children's weights, and they have none.")
        if entry.weight * entry.impurity > _LARGEST_RISK:
            raise InvalidInput(f"its weight times its impurity is past {_LARGEST_RISK:g}.")
        fields = vars(entry).copy()
        fields["rules"] = [self._rule(rule, n_branches) for rule in entry.rules]
        return Node(**fields)

    def _check_value(self, value: tuple[float, ...]) -> None:
        if self.target.task == "regression":
            if len(value) != 1:
                raise InvalidInput("its value must be one number.")
        elif (
            len(value) != len(self.target.classes)
            or min(value) < 0
            or not isclose(sum(value), 1, rel_tol=1e-6)
        ):
            raise InvalidInput("its value must be one probability for each class, adding up to 1.")

    def _rule(self, entry: RuleEntry, n_branches: int) -> Rule:
        position = self.positions.get(entry.feature)
        if position is None:
            raise InvalidInput(f"it tests {quoted(entry.feature)}, which is not one of the features.")
        feature, name = self.features[position], self.quoted_names[position]
        if feature.type != "categorical":
            if n_branches != 2 or entry.branches is not None or entry.other is not None:
                raise InvalidInput(f"{name} is {feature.type}, so it is split in two by a threshold.")
            threshold = (
                inf if entry.threshold is None else _number(entry.threshold, feature.name, feature.type)
            )
            return Rule(position, threshold, entry.low_branch, agreement=entry.agreement)
        if entry.threshold is not None or entry.branches is None or len(entry.branches) != n_branches:
            raise InvalidInput(f"{name} is categorical, so its rule lists the categories of each branch.")
        if entry.other is not None and entry.other >= n_branches:
            raise InvalidInput(f"other names branch {entry.other}, but it has {n_branches} branches.")
        branches: dict[int, int] = {}
        for branch, labels in enumerate(entry.branches):
            for label in labels:
                code = self.codes[position].get(label)
                if code is None or code in branches:
                    raise InvalidInput(f"{quoted(label)} is not a category of {name}, or is listed twice.")
                branches[code] = branch
        return Rule(position, branches=branches, other=entry.other, agreement=entry.agreement)


def _target(entry: TargetEntry) -> Target:
    if entry.task == "regression":
        if entry != TargetEntry(name=entry.name, task=entry.task):
            raise InvalidInput("A regression target has no classes, positive_label, costs or threshold.")
        return Target(entry.name, entry.task)
    n_classes = len(entry.classes)
    _check_sorted(entry.classes, "target.classes")
    if n_classes < 2:
        raise InvalidInput("target.classes must list at least two classes.")
    if (entry.positive_label is not None) != (n_classes == 2):
        raise InvalidInput("target.positive_label must be given for two classes, and only then.")
    if entry.threshold is not None and n_classes > 2:
        raise InvalidInput("target.threshold is for two classes.")
    if entry.costs is not None and [len(row) for row in entry.costs] != [n_classes] * n_classes:
        raise InvalidInput("target.costs must have a row and a column for each class.")
    label = entry.positive_label
    positive = None if label is None else class_position(entry.classes, label, "target.positive_label")
    costs = None if entry.costs is None else np.array(entry.costs, dtype=np.float64)
    return Target(entry.name, entry.task, entry.classes, positive, costs, entry.threshold)


def _feature(entry: FeatureEntry) -> Feature:
    name = quoted(entry.name)
    if entry.type != "categorical":
        if entry.categories or entry.missing_is_category:
            raise InvalidInput(f"{name} is {entry.type}, so it has no categories.")
        fill = None if entry.fill is None else _number(entry.fill, entry.name, entry.type)
        return Feature(entry.name, entry.type, fill=fill)
    _check_sorted(entry.categories, f"The categories of {name}")
    if entry.fill is None:
        fill = len(entry.categories) if entry.missing_is_category else None
    elif entry.fill in entry.categories and not entry.missing_is_category:
        fill = entry.categories.index(entry.fill)
    else:
        raise InvalidInput(f"The fill of {name} must be one of its categories, without missing_is_category.")
    return Feature(entry.name, entry.type, entry.categories, fill)


def _number(value: Label, name: str, column_type: str) -> float:
    if isinstance(value, str | bool) or (column_type == "date" and not _FIRST_DATE <= value <= _LAST_DATE):
        raise InvalidInput(f"{quoted(value)} is not a value of the {column_type} feature {quoted(name)}.")
    return float(value)


def _check_sorted(labels: Sequence[Label], what: str) -> None:
    kinds = {float if type(label) is int else type(label) for label in labels}
    if len(kinds) > 1 or not all(low < high for low, high in pairwise(labels)):  # type: ignore[operator]
        raise InvalidInput(f"{what} must be sorted, distinct and all of one kind.")
