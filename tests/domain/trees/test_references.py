"""Our trees equal those of Weka and rpart, whose answers `references/make.py` recorded."""

import io
import re
from collections import defaultdict

import numpy as np
import pandas as pd
import pytest

from foldwise.domain.trees.prediction.predict import paths
from tests.domain.trees.fitting import fit
from tests.domain.trees.references.cases import CLASSIFICATION, REGRESSION, answers_of, frame_of

# Weka prints one branch on a line, such as `|   age <= 41: good (12.5/2.0)`.
WEKA_BRANCH = re.compile(r"((?:\| +)*)(.+) (=|<=|>) ([^:]+)(?:: (\S+)(?: \(([\d.]+).*\))?)?")


def fit_case(case, algorithm, **params):
    frame = frame_of(case)
    spec = {"task": "regression" if case in REGRESSION else "classification"}
    return fit(frame, algorithm, spec | {"weight": "w" if "w" in frame else None}, **params)


def branches_of(tree, number=0, depth=0):
    """Yield (depth, feature, operator, value, child) in the order in which Weka prints them."""
    node = tree.node(number)
    if node.children:
        rule = node.rules[0]
        feature = tree.features[rule.feature]
        tests = [("=", one) for one in feature.categories] or [("<=", rule.threshold), (">", rule.threshold)]
        for (operator, value), child in zip(tests, node.children, strict=True):
            yield depth, feature.name, operator, value, child
            yield from branches_of(tree, child, depth + 1)


def assert_same_as_weka(fitted, expected, has_weights):
    tree = fitted.tree
    for (*ours, child), line in zip(branches_of(tree), expected["branches"], strict=True):
        indent, feature, operator, value, label, weight = WEKA_BRANCH.fullmatch(line).groups()
        value = value if operator == "=" else pytest.approx(float(value), abs=1e-6)
        assert ours == [indent.count("|"), feature, operator, value]
        node = tree.node(child)
        assert bool(node.children) == (label is None)
        if label is not None:
            assert (node.weight == 0) == (float(weight) == 0 if has_weights else label == "null")
        if label is not None and has_weights:
            assert node.weight == pytest.approx(float(weight), abs=0.0051)
    assert "".join(map(str, tree.target.decide(fitted.answers()))) == expected["predictions"]


@pytest.mark.parametrize("pruning", ["error_based", "none"])
@pytest.mark.parametrize("case", CLASSIFICATION)
def test_c45_is_j48(case, pruning):
    assert_same_as_weka(fit_case(case, "c45", pruning=pruning), answers_of("weka")[pruning][case], True)


def test_id3_is_wekas():
    assert_same_as_weka(fit_case("categories", "id3"), answers_of("weka")["id3"], False)


def fit_as_rpart(case):
    return fit_case(case, "cart", missing="surrogate", min_samples_split=20, min_samples_leaf=7, max_depth=4)


def rpart_table(case, name):
    return pd.read_csv(io.StringIO("\n".join(answers_of("rpart")[case][name])))


# rpart splits these two nodes differently. In digits, two columns gain exactly the same and we take the
# earlier. In categories, the node holds two of three classes and min_samples_leaf rules out the best subset:
# we take the next best cut of the ordered categories, while rpart tries every subset.
SPLIT_DIFFERENTLY = {"digits": 10, "categories": 14}


def rpart_rows_by_node(case):
    """rpart numbers the children of node k as 2k and 2k + 1."""
    rows = defaultdict(set)
    for row, node in enumerate(map(int, answers_of("rpart")[case]["leaves"].split())):
        while node:
            rows[node].add(row)
            node //= 2
    return rows


@pytest.mark.parametrize("case", CLASSIFICATION + REGRESSION)
def test_cart_is_rpart(case):
    fitted = fit_as_rpart(case)
    tree = fitted.tree
    steps = paths(tree, fitted.table)
    # Either program may put either side on the left, so nodes are matched by the rows that pass them.
    ours = {frozenset(steps.rows[steps.nodes == number].tolist()): number for number in range(tree.n_nodes)}
    their_rows = rpart_rows_by_node(case)
    theirs = rpart_table(case, "nodes")
    assert tree.n_nodes == len(theirs)
    for expected in theirs.itertuples():
        if expected.id // 2 == SPLIT_DIFFERENTLY.get(case):
            continue
        number = ours[frozenset(their_rows[expected.id])]
        node = tree.node(number)
        assert (node.n_samples, node.weight) == (expected.rows, pytest.approx(expected.weight))
        value = node.value[0] if case in REGRESSION else tree.decisions[number] + 1
        assert value == pytest.approx(expected.value)
        if node.children and expected.id != SPLIT_DIFFERENTLY.get(case):
            assert fitted.split(number)[0] == expected.feature


@pytest.mark.parametrize("case", CLASSIFICATION + REGRESSION)
def test_the_root_has_rparts_gain_and_surrogates(case):
    tree = fit_as_rpart(case).tree
    root = tree.node(0)
    expected = rpart_table(case, "root_rules")
    assert [tree.features[rule.feature].name for rule in root.rules] == expected["feature"].tolist()
    thresholds = np.array([rule.threshold for rule in root.rules], float)
    # We round a long threshold within the gap between two values.
    np.testing.assert_allclose(thresholds, expected["threshold"], rtol=0.1 if case == REGRESSION[0] else 1e-9)
    # For regression rpart reports a gain as a share of the node's squared error.
    gain = root.gain / (root.weight * root.impurity if case in REGRESSION else 1)
    assert [gain, *(rule.agreement for rule in root.rules[1:])] == pytest.approx(expected["improve"].tolist())
