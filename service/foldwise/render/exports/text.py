"""Export a tree as an indented outline, or as one rule for each leaf."""

from collections.abc import Iterator

from foldwise.domain.trees.tree import Tree
from foldwise.render.conditions import (
    Condition,
    answer_words,
    branches_of,
    label_words,
    one_line,
    value_words,
)

# Indenting a chain of n nodes in full would take n² characters.
MAX_INDENT = 40


def as_text(tree: Tree) -> str:
    return _page(_outline(tree), tree)


def as_rules(tree: Tree) -> str:
    return _page(rule_lines(tree), tree)


def _page(lines: Iterator[str], tree: Tree) -> str:
    notes = footnotes(tree)
    return "\n".join([*lines, *([""] if notes else []), *notes, ""])


def _outline(tree: Tree) -> Iterator[str]:
    stack = [(0, 0, one_line(tree.target.name))]
    while stack:
        number, depth, words = stack.pop()
        branches = branches_of(tree, number)
        indent = "|   " * min(depth - 1, MAX_INDENT) + (f"[depth {depth}] " if depth - 1 > MAX_INDENT else "")
        yield f"{indent}{words}" if number and branches else f"{indent}{words}: {answer_words(tree, number)}"
        for child, condition in reversed(branches):
            stack.append((child, depth + 1, starred(condition)))


def rule_lines(tree: Tree) -> Iterator[str]:
    """Yield one IF-THEN rule for each leaf, in which the conditions on the same column are merged."""
    target = one_line(tree.target.name)
    stack: list[tuple[int, dict[str, tuple[Condition, str]]]] = [(0, {})]
    while stack:
        number, path = stack.pop()
        branches = branches_of(tree, number)
        if not branches:
            premise = f"IF {' AND '.join([words for _, words in path.values()])} THEN" if path else "ALWAYS"
            yield f"{premise} {target} = {answer_words(tree, number)}"
        for child, condition in reversed(branches):
            name = condition.feature.name
            merged = path[name][0].merged(condition) if name in path else condition
            stack.append((child, path | {name: (merged, starred(merged))}))


def starred(condition: Condition) -> str:
    return condition.words() + "*" * condition.takes_missing


def footnotes(tree: Tree) -> list[str]:
    """Return notes on what the conditions do not show: where missing values go, and how a class is chosen."""
    nodes = tree.structure.nodes
    splits = nodes[nodes["n_children"] > 0]
    filled = [tree.features[position] for position in tree.tested if tree.features[position].fill is not None]
    notes = []
    if filled or ((splits["missing"] >= 0) & (splits["n_rules"] == 1)).any():
        notes.append("* Also takes a missing value, or a category that the split did not see.")
    notes += [
        f"A missing {one_line(feature.name)} counts as {value_words(feature, feature.fill)}."
        for feature in filled
        if feature.fill is not None
        and (feature.type != "categorical" or feature.fill < len(feature.categories))
    ]
    if (splits["n_rules"] > 1).any():
        notes.append("Where no branch is starred, a missing value follows the node's surrogate splits.")
    if len(filled) < len(tree.tested) and (splits["missing"] < 0).any():
        notes.append("A missing value goes down every branch, by the branch's share of the training weight.")
    target = tree.target
    if target.threshold is not None and target.positive is not None:
        positive = label_words(target.classes[target.positive])
        notes.append(f"The answer is {positive} where its probability is at least {target.threshold:.15g}.")
    elif target.costs is not None:
        notes.append("The answer is the class with the lowest expected cost.")
    return notes
