"""Rewrite a tree in the user's terms: categories in place of ranks, and values in the target's own unit."""

from dataclasses import replace

import numpy as np

from foldwise.domain.core.arrays import Codes, Floats
from foldwise.domain.core.schema import Label
from foldwise.domain.learners.preprocessing.steps import Steps
from foldwise.domain.trees.structure import Structure
from foldwise.domain.trees.tree import Feature, Rule, Tree


def readable_tree(tree: Tree, steps: Steps) -> Tree:
    """Every row reaches the same leaves as in `tree`. Impurities and gains stay on the scale of the fit."""
    features = list(tree.features)
    rules = tree.structure.rules.copy()
    categories = tree.structure.categories
    for position, order in _orders(tree, steps).items():
        ranked = tree.features[position]
        features[position] = _categorical(ranked, order)
        at = np.flatnonzero(rules["feature"] == position)
        branches = _branches(ranked, order, rules["threshold"][at], rules["low_branch"][at])
        n_codes = branches.shape[1]
        rules["threshold"][at] = np.nan
        rules["low_branch"][at] = 0
        rules["first_category"][at] = len(categories) + n_codes * np.arange(len(at))
        rules["n_categories"][at] = n_codes
        rules["other"][at] = -1
        pairs = np.column_stack([np.tile(np.arange(n_codes), len(at)), branches.ravel()])
        categories = np.concatenate([categories, pairs], dtype=np.int32)
    structure = Structure(tree.structure.nodes, steps.finish_values(tree.structure.values), rules, categories)
    return replace(tree, features=tuple(features), structure=structure)


def readable_rule(rule: Rule, tree: Tree, steps: Steps) -> Rule:
    """Rewrite a rule on one of the features of `tree`, as `readable_tree` rewrites the tree's own."""
    order = _orders(tree, steps).get(rule.feature)
    if order is None:
        return rule
    ranked = tree.features[rule.feature]
    (branches,) = _branches(ranked, order, np.array([rule.threshold]), np.array([rule.low_branch]))
    return Rule(rule.feature, branches=dict(enumerate(branches.tolist())), agreement=rule.agreement)


def _orders(tree: Tree, steps: Steps) -> dict[int, tuple[Label, ...]]:
    orders = {column.name: column.order for column in steps.columns if column.kind == "rank"}
    return {i: orders[feature.name] for i, feature in enumerate(tree.features) if feature.name in orders}


def _categorical(ranked: Feature, order: tuple[Label, ...]) -> Feature:
    """An imputed rank may lie between two categories, so missing cells become a category of their own."""
    return Feature(
        ranked.name, "categorical", tuple(sorted(order)), None if ranked.fill is None else len(order)
    )


def _branches(ranked: Feature, order: tuple[Label, ...], thresholds: Floats, low_branches: Codes) -> Codes:
    """Give the branch of each code of `_categorical` under each threshold."""
    rank_of_code: list[float] = [*sorted(range(len(order)), key=order.__getitem__)]
    if ranked.fill is not None:
        rank_of_code.append(ranked.fill)
    is_low = np.array(rank_of_code) <= thresholds[:, None]
    return np.where(is_low, low_branches[:, None], 1 - low_branches[:, None])
