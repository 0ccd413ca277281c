"""A tree as a JSON document: a released format, so a change to it needs a new `version`."""

from math import inf
from typing import Annotated, Literal, TypeAlias

import orjson
from pydantic import Field, StrictBool

from foldwise.domain.core.schema import Count, Label, Schema, TaskType, Text
from foldwise.domain.core.table import ColumnType
from foldwise.domain.core.target import Target
from foldwise.domain.learners.preprocessing.steps import Steps
from foldwise.domain.trees.algorithms import Criterion
from foldwise.domain.trees.tree import Feature, Rule, Tree
from foldwise.render.conditions import listed_codes

NodeStatistic: TypeAlias = Annotated[float, Field(ge=0, le=1e200)]
Proportion: TypeAlias = Annotated[float, Field(ge=0, le=1)]


class TargetEntry(Schema):
    name: Text
    task: TaskType
    classes: tuple[Label, ...] = ()
    positive_label: Label | None = None
    costs: list[list[Annotated[float, Field(ge=0, le=1e100)]]] | None = None
    """One row for each true class, one column for each predicted class."""
    threshold: Proportion | None = None


class FeatureEntry(Schema):
    name: Text
    type: ColumnType
    categories: tuple[Label, ...] = ()
    """Sorted. Any other category counts as missing."""
    fill: float | Label | None = None
    """The imputed value: a category, a number, or for a date seconds since 1970 (UTC)."""
    missing_is_category: StrictBool = False
    """Missing cells are a category of their own, which `branches` lists as null."""


class RuleEntry(Schema):
    feature: Text
    threshold: float | None = None
    """For numbers and dates (seconds since 1970, UTC). Absent: any known value takes `low_branch`."""
    low_branch: Literal[0, 1] = 0
    """The branch of values up to the threshold; the higher ones take the other. 1 is for surrogates."""
    branches: list[list[Label | None]] | None = None
    """For categories: those of each branch."""
    other: Count | None = None
    """The branch of the categories that `branches` does not list. Absent: the next rule decides."""
    agreement: NodeStatistic = 1.0
    """For a surrogate: the share of the weight that it sends down the same branch as the first rule."""


class NodeEntry(Schema):
    value: tuple[Annotated[float, Field(ge=-1e100, le=1e100)], ...]
    """Each class's probability, or the mean."""
    n_samples: NodeStatistic
    weight: NodeStatistic
    impurity: NodeStatistic
    children: tuple[Count, ...] = ()
    """Positions in `nodes`, one for each branch."""
    rules: tuple[RuleEntry, ...] = ()
    """The split, then its surrogates. The first that can place a row decides its branch."""
    missing: Count | None = None
    """The branch taken when no rule can place a row. Absent: every branch, by its share of the weight."""
    gain: float = 0.0


class TreeDocument(Schema):
    format: Literal["foldwise-tree"]
    version: Literal[1, 2]
    """Version 2 adds `preprocess`. A tree that needs none is written as version 1."""
    criterion: Criterion
    target: TargetEntry
    features: Annotated[list[FeatureEntry], Field(min_length=1)]
    nodes: Annotated[list[NodeEntry], Field(min_length=1)]
    """A flat list with the root first."""
    leaves_before_pruning: Count | None = None
    preprocess: Steps | None = None
    """How some of `features` are computed from the user's columns, and how `value` becomes a prediction."""


def as_json(tree: Tree, steps: Steps | None = None) -> str:
    document = {
        "format": "foldwise-tree",
        "version": 1,
        "criterion": tree.criterion,
        "target": _written(target_entry(tree.target)),
        "features": [_written(feature_entry(feature)) for feature in tree.features],
        "nodes": [_written(_node_entry(tree, number)) for number in range(tree.n_nodes)],
        "leaves_before_pruning": tree.leaves_before_pruning,
    }
    if steps is not None and steps != Steps():
        document |= {"version": 2, "preprocess": _written(steps)}
    return orjson.dumps(document).decode()


def _written(entry: Schema) -> orjson.Fragment:
    """Each entry becomes text at once: holding them all would double the time in garbage collection."""
    return orjson.Fragment(entry.model_dump_json(exclude_defaults=True))


def target_entry(target: Target) -> TargetEntry:
    return TargetEntry(
        name=target.name,
        task=target.task,
        classes=target.classes,
        positive_label=None if target.positive is None else target.classes[target.positive],
        costs=None if target.costs is None else target.costs.tolist(),
        threshold=target.threshold,
    )


def feature_entry(feature: Feature) -> FeatureEntry:
    fill: Label | None = feature.fill
    if feature.type == "categorical" and feature.fill is not None:
        fill = _category(feature, int(feature.fill))
    return FeatureEntry(
        name=feature.name,
        type=feature.type,
        categories=feature.categories,
        fill=fill,
        missing_is_category=fill is None and feature.fill is not None,
    )


def _node_entry(tree: Tree, number: int) -> NodeEntry:
    node = tree.node(number)
    rules = tuple(_rule_entry(tree.features[rule.feature], rule, len(node.children)) for rule in node.rules)
    return NodeEntry(**vars(node) | {"rules": rules})


def _rule_entry(feature: Feature, rule: Rule, n_branches: int) -> RuleEntry:
    branches = None
    if rule.threshold is None:
        branches = [[_category(feature, code) for code in codes] for codes in listed_codes(rule, n_branches)]
    threshold = None if rule.threshold == inf else rule.threshold
    return RuleEntry(**vars(rule) | {"feature": feature.name, "threshold": threshold, "branches": branches})


def _category(feature: Feature, code: int) -> Label | None:
    return feature.categories[code] if code < len(feature.categories) else None
