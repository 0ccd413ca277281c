"""A tree as one Python function with no imports. Its nodes are a table, since Python cannot nest 100 ifs."""

from math import inf

from foldwise.domain.core.schema import Label
from foldwise.domain.core.target import TIE, Target
from foldwise.domain.trees.tree import Feature, Rule, Tree
from foldwise.render.conditions import listed_codes

_FUNCTION = '''\
def predict(row):
    """The prediction for {{column: value}}. None, NaN, an absent key and an unseen category are missing."""
    # (column, type, categories, what stands in a missing cell)
    features = (
{features}
    )
    # A leaf is (value,). A split is (rules, first child, each child's share of a row that no rule answers).
    # A rule is (feature, threshold, the branch up to it) or (feature, each branch's categories, the others').
    nodes = (
{nodes}
    )
{seconds}
    def branch_of(feature, test, branch):
        column, kind, categories, fill = features[feature]
        cell = row.get(column)
        if cell is None or cell != cell or (kind == "categorical" and cell not in categories):
            if fill is None:
                return None
            cell = fill
        elif kind == "categorical":
            cell = categories.index(cell)
        else:
            cell = {number}
        if kind == "categorical":
            return next((i for i, codes in enumerate(test) if cell in codes), branch)
        return branch if cell <= test else 1 - branch

    total = [0.0] * {width}
    stack = [(0, 1.0)]
    while stack:
        node, share = stack.pop()
        if len(nodes[node]) == 1:
            total = [so_far + share * value for so_far, value in zip(total, nodes[node][0])]
            continue
        rules, first_child, shares = nodes[node]
        answers = (branch_of(*rule) for rule in rules)
        branch = next((answer for answer in answers if answer is not None), None)
        if branch is None:
            stack += [(first_child + i, share * part) for i, part in enumerate(shares) if part][::-1]
        else:
            stack.append((first_child + branch, share))
{decision}
'''

_SECONDS = '''
    def seconds(moment):
        """Since 1970 in UTC, from a date, a datetime or ISO 8601 text."""
        text = str(moment).rstrip("Z")
        year, month, day = int(text[:4]), int(text[5:7]), int(text[8:10])
        year, month = (year, month - 3) if month > 2 else (year - 1, month + 9)
        days = 365 * year + year // 4 - year // 100 + year // 400 + (153 * month + 2) // 5 + day - 719469
        clock, sign, zone = text[11:].partition("-" if "-" in text[11:] else "+")
        local, offset = (
            sum(float(part) * unit for part, unit in zip(time.split(":"), (3600, 60, 1)) if part)
            for time in (clock, zone)
        )
        return days * 86400 + (offset if sign == "-" else -offset) + local
'''


def as_python(tree: Tree) -> str:
    used = [tree.features[position] for position in tree.tested]
    renumbered = {position: number for number, position in enumerate(tree.tested)}
    has_dates = any(feature.type == "date" for feature in used)
    weights = tree.structure.nodes["weight"].tolist()
    nodes = []
    for node in map(tree.node, range(tree.n_nodes)):
        if not node.children:
            nodes.append(repr((node.value,)))
            continue
        parts = [
            weights[child] if node.missing is None else int(branch == node.missing)
            for branch, child in enumerate(node.children)
        ]
        whole = sum(parts)
        rules = "".join(_rule(rule, renumbered[rule.feature], len(parts)) for rule in node.rules)
        nodes.append(f"(({rules}), {node.children[0]}, {tuple(part / whole for part in parts)})")
    return _FUNCTION.format(
        features="\n".join(f"        {_feature(feature)!r}," for feature in used),
        nodes="\n".join(f"        {node}," for node in nodes),
        seconds=_SECONDS if has_dates else "",
        number='seconds(cell) if kind == "date" else float(cell)' if has_dates else "float(cell)",
        width=tree.structure.values.shape[1],
        decision="\n".join(f"    {line}" for line in _decision(tree.target)),
    )


def _feature(feature: Feature) -> tuple[str, str, tuple[Label, ...], float | None]:
    return feature.name, feature.type, feature.categories, feature.fill


def _rule(rule: Rule, feature: int, n_branches: int) -> str:
    if rule.threshold is None:
        return f"({feature}, {tuple(map(tuple, listed_codes(rule, n_branches)))}, {rule.other}),"
    return f"({feature}, {'1e999' if rule.threshold == inf else rule.threshold}, {rule.low_branch}),"


def _decision(target: Target) -> list[str]:
    if target.task == "regression":
        return ["return total[0]"]
    classes = f"classes = {target.classes!r}"
    if target.threshold is not None and target.positive is not None:
        positive, negative = target.positive, 1 - target.positive
        return [
            classes,
            f"return classes[{positive} if total[{positive}] >= {target.threshold} else {negative}]",
        ]
    merit = ["merit = total"]
    if target.costs is not None:
        merit = [
            f"costs_of_predicting = {tuple(map(tuple, target.costs.T.tolist()))}",
            "expected = [sum(p * cost for p, cost in zip(total, costs)) for costs in costs_of_predicting]",
            f"merit = [-cost / {float(target.costs.max()) or 1.0} for cost in expected]",
        ]
    return [
        classes,
        *merit,
        f"good_enough = max(merit) - {TIE}",
        "return next(label for label, value in zip(classes, merit) if value >= good_enough)",
    ]
