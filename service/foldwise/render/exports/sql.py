"""A tree as one CASE expression."""

from collections.abc import Iterable
from decimal import Decimal
from math import floor, inf, ulp

from foldwise.domain.core.errors import InvalidInput, quoted
from foldwise.domain.core.schema import Label
from foldwise.domain.core.table import date_text
from foldwise.domain.trees.tree import Feature, Node, Rule, Tree
from foldwise.render.conditions import answer, prediction_of

# SQLite's parser overflows at about 15 nested CASEs. Deeper ones are written as ANDs instead.
MAX_NESTING = 8
MAX_SQLITE_BYTES = 1_000_000_000


def as_sql(tree: Tree) -> str:
    """A node's largest branch continues in the same CASE, so nesting grows only as the log of the size."""
    _refuse_names_that_clash(tree)
    if tree.n_nodes == 1:
        return f"CASE WHEN 1 = 1 THEN {_literal(prediction_of(tree, 0))} END\n"
    sizes = _subtree_sizes(tree)
    lines = ["CASE"]
    # An item is a finished line, or (node, nesting level, the tests that lead to it within its CASE).
    stack: list[str | tuple[int, int, tuple[str, ...]]] = ["END", (0, 1, ())]
    while stack:
        entry = stack.pop()
        if isinstance(entry, str):
            lines.append(entry)
            continue
        number, level, guards = entry
        indent = "  " * level
        opening = f"{indent}WHEN {' AND '.join(guards)} THEN" if guards else f"{indent}ELSE"
        if sizes[number] == 1:
            lines.append(f"{opening} {_literal(prediction_of(tree, number))}")
        elif guards and level < MAX_NESTING:
            lines.append(f"{opening} CASE")
            stack += [f"{indent}END", (number, level + 1, ())]
        else:
            node = tree.node(number)
            largest = max(reversed(node.children), key=sizes.__getitem__)
            stack.append((largest, level, guards))
            stack += [
                (child, level, (*guards, _branch_test(tree, node, node.children.index(child))))
                for child in reversed(node.children)
                if child != largest
            ]
    sql = "\n".join([*lines, ""])
    if len(sql.encode()) > MAX_SQLITE_BYTES:
        raise InvalidInput("The SQL would be past SQLite's limit of 1 GB: export python or json instead.")
    return sql


def _subtree_sizes(tree: Tree) -> list[int]:
    parents = tree.structure.nodes["parent"].tolist()
    sizes = [1] * len(parents)
    for number in range(len(parents) - 1, 0, -1):
        sizes[parents[number]] += sizes[number]
    return sizes


def _refuse_names_that_clash(tree: Tree) -> None:
    seen: dict[bytes, str] = {}
    for name in (tree.features[position].name for position in tree.tested):
        if (earlier := seen.setdefault(name.encode().lower(), name)) != name:
            raise InvalidInput(
                f"SQLite cannot tell the columns {quoted(earlier)} and {quoted(name)} apart: "
                "rename one, or export python or json instead."
            )


def _branch_test(tree: Tree, node: Node, branch: int) -> str:
    if node.missing is None:
        _refuse_divided_rows(tree, node)
    if len(node.rules) == 1:
        rule = node.rules[0]
        return _rule_test(tree.features[rule.feature], rule, branch, node.missing)
    whens = (
        f"WHEN {_rule_test(tree.features[rule.feature], rule, option, None)} THEN {option}"
        for rule in node.rules
        for option in range(len(node.children))
    )
    return f"CASE {' '.join(whens)} ELSE {node.missing or 0} END = {branch}"


def _refuse_divided_rows(tree: Tree, node: Node) -> None:
    rule = node.rules[0]
    feature = tree.features[rule.feature]
    unlisted = rule.other is None and len(rule.branches) < len(feature.categories)
    if unlisted or answer(rule, feature.fill) is None:
        raise InvalidInput(
            f"A row with no {quoted(feature.name)} goes down every branch by weight, which one CASE "
            "expression cannot do: train with preprocess.impute or cart, or export python or json instead."
        )


def _rule_test(feature: Feature, rule: Rule, branch: int, unanswered: int | None) -> str:
    """Write the SQL test for `branch`. Cells that the rule cannot place take the branch `unanswered`."""

    def takes_branch(cell: float | None) -> bool:
        found = answer(rule, cell)
        return branch == (unanswered if found is None else found)

    column = '"' + feature.name.replace('"', '""') + '"'
    takes_missing = takes_branch(feature.fill)
    if rule.threshold is None:
        # An unseen category counts as missing, so the branch of missing cells lists what it does not take.
        unlisted_differ = takes_branch(-1) != takes_missing
        codes = range(len(feature.categories)) if unlisted_differ else sorted(rule.branches)
        labels = (
            feature.categories[code]
            for code in codes
            if code < len(feature.categories) and takes_branch(code) != takes_missing
        )
        test = _membership(column, labels, takes_missing)
    else:
        test = _comparison(column, feature, rule.threshold, branch == rule.low_branch)
    return f"({test} OR {column} IS NULL)" if takes_missing else test


def _membership(column: str, labels: Iterable[Label], negated: bool) -> str:
    listed = ", ".join(map(_literal, labels))
    if not listed:
        return f"1 = {int(negated)}"
    return f"{column} {'NOT IN' if negated else 'IN'} ({listed})"


def _comparison(column: str, feature: Feature, threshold: float, is_low: bool) -> str:
    if threshold == inf:
        return f"{column} IS NOT NULL" if is_low else "1 = 0"
    operator = "<=" if is_low else ">"
    if feature.type == "date":
        # As text, "2024-01-02T09:00" would sort after "2024-01-02 12:00". SQLite counts in milliseconds.
        moment = date_text(floor(round(threshold * 1000, 3)) / 1000)
        return f"julianday({column}) {operator} julianday('{moment}')"
    return f"{column} {operator} {_literal(threshold)}"


def _literal(label: Label) -> str:
    if isinstance(label, str):
        return "'" + label.replace("'", "''") + "'"
    if isinstance(label, float) and abs(Decimal(repr(label)) - Decimal(label)) > 0.45 * ulp(label):
        # SQLite can read a short decimal that lies nearly halfway between two floats as the wrong one.
        return f"{label:.17e}"
    return str(label).upper()
