"""Trees that Weka and rpart made of public data."""

import pytest

from foldwise.domain.trees.splitting.scores import competing_splits
from tests.domain.trees.fitting import fit
from tests.shared_files import reference
from tests.tables import shared_frame, shared_table


def fit_as(known, name, algorithm, **params):
    task = "classification" if "classes" in known else "regression"
    spec = {"target": known["target"], "features": known["features"], "task": task}
    return fit(shared_table(name), algorithm, spec, **params)


def assert_same_as_weka(fitted, expected, number=0):
    node = fitted.tree.node(number)
    assert node.weight == pytest.approx(expected["weight"], abs=1e-6)
    assert len(node.children) == len(expected.get("children", ()))
    if not node.children:
        label = fitted.tree.target.classes[fitted.tree.decisions[number]]
        assert node.weight == 0 or label == expected["label"]
        return
    assert fitted.split(number) == (expected["attribute"], pytest.approx(expected.get("threshold"), abs=2e-6))
    names = fitted.tree.features[node.rules[0].feature].categories or ("<=", ">")
    for name, child in zip(names, node.children, strict=True):
        assert_same_as_weka(fitted, expected["children"][name], child)


@pytest.mark.parametrize(("kind", "pruning"), [("pruned", "error_based"), ("unpruned", "none")])
@pytest.mark.parametrize(
    "name", ["play_tennis", "vote", "soybean", "labor", "credit-g", "diabetes", "hypothyroid"]
)
def test_c45_is_j48(name, kind, pruning):
    known = reference("j48")["datasets"][name]
    fitted = fit_as(known, name, "c45", pruning=pruning)
    assert (fitted.tree.n_leaves, fitted.tree.n_nodes) == (known[kind]["leaves"], known[kind]["size"])
    assert fitted.labels() == known[kind]["predictions"]
    assert fitted.tree.leaves_before_pruning == (known["unpruned"]["leaves"] if kind == "pruned" else None)
    assert_same_as_weka(fitted, known[kind]["tree"])


def with_row_counts(node, rows):
    """Weka's Id3 reports no weights, so count the rows that its tree sends to each node."""
    children = {
        value: with_row_counts(child, rows[rows[node["attribute"]] == value])
        for value, child in node.get("children", {}).items()
    }
    return node | {"weight": len(rows), "children": children}


@pytest.mark.parametrize("name", ["play_tennis", "watermelon2"])
def test_id3_is_wekas(name):
    known = reference("id3")["datasets"][name]
    fitted = fit_as(known, name, "id3")
    assert fitted.labels() == known["predictions"]
    assert_same_as_weka(fitted, with_row_counts(known["tree"], shared_frame(name)))


def fit_as_rpart(name):
    known = reference("rpart")["datasets"][name]
    train = sorted(set(range(known["rows"])) - set(known["dropped_rows"]))
    params = {"missing": "surrogate", "min_samples_split": 20, "min_samples_leaf": 7, "max_depth": 3}
    return known, train, fit_as(known, name, "cart", train=train, **params)


def rpart_left_branch(tree, rule, expected):
    """Which of our branches is rpart's left, once the rules are seen to part the rows alike."""
    feature = tree.features[rule.feature]
    assert feature.name == expected["feature"]
    if "threshold" in expected:
        assert rule.threshold == pytest.approx(expected["threshold"])
        return rule.low_branch ^ (expected["left_if"] == ">=")
    sides = [
        [feature.categories[code] for code, branch in rule.branches.items() if branch == side]
        for side in (0, 1)
    ]
    assert sorted(sides) == sorted([expected["left"], expected["right"]])
    return sides.index(expected["left"])


RPART_DATA = ["titanic", "credit-g", "vote", "house_prices"]


@pytest.mark.parametrize("name", RPART_DATA)
def test_cart_has_rparts_top_splits(name):
    known, _, fitted = fit_as_rpart(name)
    ours = {1: 0}
    for expected in known["top_splits"]:
        node = fitted.tree.node(ours[expected["node"]])
        assert node.n_samples == expected["n"]
        scale = 1 if "classes" in known else expected["risk"]
        assert node.gain / scale == pytest.approx(expected["split"]["improve"])
        left = rpart_left_branch(fitted.tree, node.rules[0], expected["split"])
        ours[2 * expected["node"]], ours[2 * expected["node"] + 1] = (
            node.children[left],
            node.children[1 - left],
        )


@pytest.mark.parametrize("name", RPART_DATA)
def test_cart_has_rparts_surrogates(name):
    known, _, fitted = fit_as_rpart(name)
    split, *surrogates = fitted.tree.node(0).rules
    left = rpart_left_branch(fitted.tree, split, known["top_splits"][0]["split"])
    for rule, expected in zip(surrogates, known["root_surrogates"], strict=True):
        assert rpart_left_branch(fitted.tree, rule, expected) == left
        assert rule.agreement == pytest.approx(expected["agree"])


@pytest.mark.parametrize("name", RPART_DATA)
def test_competing_splits_are_rparts(name):
    known, train, fitted = fit_as_rpart(name)
    winner, *others = competing_splits(fitted.task, train, fitted.params, fitted.tree, 0)
    assert winner.rule == fitted.tree.node(0).rules[0]
    best = known["top_splits"][0]["split"]["improve"]
    for ours, expected in zip(others[:4], known["root_competitors"], strict=True):
        rpart_left_branch(fitted.tree, ours.rule, expected)
        assert ours.gain / winner.gain == pytest.approx(expected["improve"] / best)
