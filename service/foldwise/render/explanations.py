"""Explain a tree's prediction for a row by the conditions on its decision path."""

from functools import cache, partial
from itertools import pairwise

import numpy as np

from foldwise.domain.core.arrays import Codes, Rows
from foldwise.domain.core.errors import InvalidInput
from foldwise.domain.core.table import Table
from foldwise.domain.trees.prediction.predict import paths
from foldwise.domain.trees.prediction.routing import NO_ANSWER
from foldwise.domain.trees.tree import Tree
from foldwise.render.conditions import branches_of, one_line, rule_conditions, value_words

MAX_STEPS = 2_000_000
_MAX_CATEGORIES = 20


def explain(tree: Tree, table: Table) -> list[list[str]]:
    """Return, for each row, one phrase for each split on its path."""
    node_at = cache(tree.node)
    branches_at = cache(partial(branches_of, tree))

    def phrase(number: int, rule: int, branch: int, is_missing: int) -> str:
        node = node_at(number)
        feature = tree.features[node.rules[0].feature]
        cause = f"{one_line(feature.name)} is {'missing' if is_missing else 'a category not seen here'}"
        if branch == NO_ANSWER:
            return f"{cause}, so every branch counts by its weight"
        taken = branches_at(number)[branch][1].words(_MAX_CATEGORIES)
        if rule > 0:
            surrogate = node.rules[rule]
            conditions = rule_conditions(tree.features[surrogate.feature], surrogate, len(node.children))
            return f"{cause}, so {conditions[branch].words(_MAX_CATEGORIES)} stands in for {taken}"
        if taken == cause or (rule == 0 and not is_missing):
            return taken
        if rule == 0 and feature.fill is not None and value_words(feature, feature.fill) != "missing":
            return f"{cause} and counts as {value_words(feature, feature.fill)}: {taken}"
        return f"{cause}, which goes with {taken}"

    rows, steps = _steps_at_splits(tree, table)
    # Rows share most of their steps, so each distinct one is worded once.
    shifted = steps - NO_ANSWER
    keys = np.ravel_multi_index(tuple(shifted), shifted.max(axis=1, initial=0) + 1)
    _, firsts, kinds = np.unique(keys, return_index=True, return_inverse=True)
    phrases = np.array([phrase(*step) for step in steps.T[firsts].tolist()], object)[kinds].tolist()
    return [phrases[start:end] for start, end in pairwise(rows.searchsorted(np.arange(table.n_rows + 1)))]


def _steps_at_splits(tree: Tree, table: Table) -> tuple[Rows, Codes]:
    """Return each step's row, and an array of its node, rule, branch and whether its cell is missing."""
    taken = paths(tree, table, MAX_STEPS)
    records = tree.structure.nodes
    if (n_rows := np.count_nonzero(taken.nodes == 0)) < table.n_rows:
        raise InvalidInput(
            f"explain gives at most {MAX_STEPS:,} steps a request: send at most {n_rows:,} rows."
        )
    at_split = records["n_children"][taken.nodes] > 0
    rows, nodes, rules, branches = (array[at_split] for array in taken)
    missing = np.zeros((len(tree.tested), table.n_rows), np.bool_)
    for flags, position in zip(missing, tree.tested, strict=True):
        flags[:] = table.column(tree.features[position].name).missing
    tested = np.searchsorted(tree.tested, tree.structure.rules["feature"])[records["first_rule"][nodes]]
    return rows, np.stack([nodes, rules, branches, missing[tested, rows]])
