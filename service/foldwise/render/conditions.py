"""Describe a tree's conditions and predictions in words, for nodes, explanations, exports and plots."""

import json
from math import inf
from typing import NamedTuple

from foldwise.domain.core.schema import Label
from foldwise.domain.core.table import date_text, plain_number
from foldwise.domain.trees.tree import Feature, Node, Rule, Tree

MISSING = "missing"
_SET_MARKS = frozenset(',{}"*')


class Condition(NamedTuple):
    """The cells of one feature that take a branch."""

    feature: Feature
    above: float = -inf
    up_to: float = inf
    codes: frozenset[int] = frozenset()
    all_but: bool = True
    """The condition holds for every category except `codes`, rather than for `codes` alone."""
    takes_missing: bool = False

    def merged(self, other: "Condition") -> "Condition":
        """Return the condition for the cells that meet both conditions."""
        if self.all_but:
            codes = self.codes | other.codes if other.all_but else other.codes - self.codes
        else:
            codes = self.codes - other.codes if other.all_but else self.codes & other.codes
        return Condition(
            self.feature,
            max(self.above, other.above),
            min(self.up_to, other.up_to),
            codes,
            self.all_but and other.all_but,
            self.takes_missing and other.takes_missing,
        )

    def words(self, most: int | None = None) -> str:
        """Return text such as `6.5 < Age <= 40` or `Port in {C, Q}`, naming at most `most` categories."""
        subject = one_line(self.feature.name)
        if -inf < self.above < self.up_to < inf:
            subject = f"{value_words(self.feature, self.above)} < {subject}"
        return f"{subject} {self.test(most)}"

    def test(self, most: int | None = None) -> str:
        """Return the text that follows the feature's name, such as `<= 6.5`."""
        if self.feature.type == "categorical":
            return self._category_test(most)
        if self.above >= self.up_to:
            return f"is {MISSING}"
        if self.up_to < inf:
            return f"<= {value_words(self.feature, self.up_to)}"
        return f"> {value_words(self.feature, self.above)}" if self.above > -inf else f"is not {MISSING}"

    def _category_test(self, most: int | None) -> str:
        if self.codes <= {len(self.feature.categories)}:
            return f"is not {MISSING}" if self.all_but else f"is {MISSING}"
        shown = [value_words(self.feature, code) for code in sorted(self.codes)[:most]]
        if len(self.codes) == 1:
            return f"{'!=' if self.all_but else '='} {shown[0]}"
        if len(shown) < len(self.codes):
            shown.append(f"… {len(self.codes) - len(shown):,} more")
        return f"{'not in' if self.all_but else 'in'} {{{', '.join(shown)}}}"


def branch_conditions(tree: Tree, node: Node) -> list[Condition]:
    """Return the condition that leads to each child of an internal node."""
    rule = node.rules[0]
    return rule_conditions(tree.features[rule.feature], rule, len(node.children), missing_branch(tree, node))


def branches_of(tree: Tree, number: int) -> list[tuple[int, Condition]]:
    """Return a node's children, each with the condition that leads to it."""
    # Half of all nodes are leaves, and this check is faster than building a Node.
    if not tree.structure.nodes["n_children"].item(number):
        return []
    node = tree.node(number)
    return list(zip(node.children, branch_conditions(tree, node), strict=True))


def rule_conditions(
    feature: Feature, rule: Rule, n_branches: int = 2, missing: int | None = None
) -> list[Condition]:
    if rule.threshold is not None:
        low = Condition(feature, up_to=rule.threshold, takes_missing=missing == rule.low_branch)
        high = Condition(feature, above=rule.threshold, takes_missing=missing == 1 - rule.low_branch)
        return [high, low] if rule.low_branch else [low, high]
    conditions = []
    for branch, codes in enumerate(listed_codes(rule, n_branches)):
        is_rest = branch == rule.other
        named = frozenset(rule.branches.keys() - codes if is_rest else codes)
        conditions.append(Condition(feature, codes=named, all_but=is_rest, takes_missing=branch == missing))
    return conditions


def listed_codes(rule: Rule, n_branches: int) -> list[list[int]]:
    """Return the category codes that a rule lists for each branch."""
    codes: list[list[int]] = [[] for _ in range(n_branches)]
    for code, branch in rule.branches.items():
        codes[branch].append(code)
    return codes


def answer(rule: Rule, cell: float | None) -> int | None:
    """Return the branch to which a rule sends a number or a code, or None if it has no answer."""
    if cell is None:
        return None
    if rule.threshold is None:
        return rule.branches.get(int(cell), rule.other)
    return rule.low_branch if cell <= rule.threshold else 1 - rule.low_branch


def missing_branch(tree: Tree, node: Node) -> int | None:
    """Return the branch of a missing value, or None if surrogates decide or the row takes every branch."""
    rule = node.rules[0]
    filled = answer(rule, tree.features[rule.feature].fill)
    return node.missing if filled is None and len(node.rules) == 1 else filled


def prediction_of(tree: Tree, node: int) -> Label:
    if tree.target.task == "regression":
        return float(tree.structure.values[node, 0])
    return tree.target.classes[int(tree.decisions[node])]


def answer_words(tree: Tree, node: int) -> str:
    """Describe a node's prediction, as in `yes (14 rows, 64.3%)` or `57.5 (2 rows)`."""
    n_samples = tree.structure.nodes["n_samples"].item(node)
    values = tree.structure.values
    rows = f"{n_samples:,.2f}".rstrip("0").removesuffix(".") + (" row" if n_samples == 1 else " rows")
    if tree.target.task == "regression":
        return f"{values.item(node, 0):.12g} ({rows})"
    decided = tree.decisions.item(node)
    share = f"{values.item(node, decided):.1%}{weighting_note(tree)}"
    return f"{label_words(tree.target.classes[decided])} ({rows}, {share})"


def weighting_note(tree: Tree) -> str:
    """Return the words that follow a class's share, so that a weighted one is not read as a share of rows."""
    return " by weight" if tree.is_weighted else ""


def value_words(feature: Feature, value: float) -> str:
    if feature.type == "categorical":
        return label_words(feature.categories[int(value)]) if value < len(feature.categories) else MISSING
    return date_text(value) if feature.type == "date" else repr(plain_number(value))


def shown_threshold(feature: Feature, threshold: float | None) -> float | str | None:
    """Return a threshold as JSON answers give it. A split of known values from missing ones has none."""
    if threshold is None or threshold == inf:
        return None
    return date_text(threshold) if feature.type == "date" else threshold


def label_words(label: Label) -> str:
    """Write a label, in quotes only where it could be misread."""
    if not isinstance(label, str):
        return str(label).lower()
    if label == MISSING or not _SET_MARKS.isdisjoint(label):
        return _in_quotes(label)
    return one_line(label)


def one_line(text: str) -> str:
    return text if text and text.isprintable() and text == text.strip() else _in_quotes(text)


def _in_quotes(text: str) -> str:
    escaped = json.dumps(text, ensure_ascii=False)
    return "".join(sign if sign.isprintable() else ascii(sign)[1:-1] for sign in escaped)
