"""Why a tree gave a row its prediction."""

from functools import cache, partial

from foldwise.domain.errors import InvalidInput
from foldwise.domain.table import Table
from foldwise.domain.trees.predict import Step, paths
from foldwise.domain.trees.tree import Tree
from foldwise.render.conditions import branches_of, one_line, rule_conditions, value_words

MAX_STEPS = 2_000_000
_MAX_CATEGORIES = 20


def explain(tree: Tree, table: Table) -> list[list[str]]:
    """For each row, one phrase for each split on its way down."""
    node_at, branches_at = cache(tree.node), cache(partial(branches_of, tree))

    @cache
    def phrase(step: Step, is_missing: bool) -> str:
        node = node_at(step.node)
        feature = tree.features[node.rules[0].feature]
        cause = f"{one_line(feature.name)} is {'missing' if is_missing else 'a category not seen here'}"
        if step.branch is None:
            return f"{cause}, so every branch counts by its weight"
        taken = branches_at(step.node)[step.branch][1].words(_MAX_CATEGORIES)
        if step.rule:
            surrogate = node.rules[step.rule]
            stand_in = rule_conditions(tree.features[surrogate.feature], surrogate, len(node.children))[
                step.branch
            ]
            return f"{cause}, so {stand_in.words(_MAX_CATEGORIES)} stands in for {taken}"
        if taken == cause or (step.rule == 0 and not is_missing):
            return taken
        if step.rule == 0 and feature.fill is not None and value_words(feature, feature.fill) != "missing":
            return f"{cause} and counts as {value_words(feature, feature.fill)}: {taken}"
        return f"{cause}, which goes with {taken}"

    missing = {position: table.column(tree.features[position].name).missing for position in tree.tested}
    explained, n_steps = [], 0
    for row, steps in enumerate(paths(tree, table)):
        n_steps += len(steps)
        if n_steps > MAX_STEPS:
            raise InvalidInput(
                f"explain gives at most {MAX_STEPS:,} steps a request: send at most {row:,} rows."
            )
        splits = ((step, rules[0]) for step in steps if (rules := node_at(step.node).rules))
        explained.append([phrase(step, bool(missing[rule.feature][row])) for step, rule in splits])
    return explained
