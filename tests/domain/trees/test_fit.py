import numpy as np
import pytest

from foldwise.domain.core.errors import InvalidInput
from foldwise.domain.learners.codec import decode_model, encode_model
from foldwise.domain.learners.tree import TreeModel
from foldwise.domain.trees.fit import check_validation_rows
from foldwise.domain.trees.params import resolve_params
from tests.domain.trees.fitting import fit, messy_cells, problem_of
from tests.tables import table_of

ALGORITHMS = ["cart", "id3", "c45"]


def test_ice_cream_ties_go_to_the_first_column():
    cells = {
        "溫度": [28, 32, 25, 30, 22, 35, 26],
        "周末": [0, 1, 0, 1, 0, 1, 0],
        "活動人數": [3, 5, 2, 4, 1, 6, 2],
        "y": [42, 60, 38, 55, 25, 70, 33],
    }
    fitted = fit(cells, max_depth=2)
    assert fitted.split() == ("溫度", 29)
    assert np.sqrt(np.mean((fitted.answers()[:, 0] - cells["y"]) ** 2)) == pytest.approx(2.755946)
    assert fitted.answers({"溫度": [30], "周末": [0], "活動人數": [5]}).tolist() == [[57.5]]


def test_ties_go_to_the_first_column_then_the_lower_threshold():
    assert fit({"a": [0, 0, 1, 1], "b": [0, 0, 1, 1], "y": [0, 0, 1, 1]}).labels({"a": [0], "b": [1]}) == [0]
    assert fit({"x": [1, 2, 3, 4], "y": list("abba")}).split() == ("x", 1.5)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize(
    "x",
    [
        1700000000 + np.arange(1, 5),
        1e-8 * np.arange(1, 5),
        1 + 2.0**-52 * np.arange(1, 5),
        [-1e308, -1e307, 1.7e308, 1.75e308],
    ],
)
def test_close_and_huge_values_are_told_apart(x, algorithm):
    fitted = fit({"x": x[::-1], "y": list("aabb")}, algorithm)
    assert (fitted.tree.n_leaves, fitted.labels()) == (2, list("aabb"))


@pytest.mark.parametrize(("origin", "unit"), [(1e9, 1), (0, 1e-9)])
def test_the_targets_unit_and_origin_do_not_matter(origin, unit):
    y = origin + unit * np.array([0, 0, 0, 0, 1, 1])
    fitted = fit({"x": range(1, 7), "y": y}, spec={"task": "regression"}, max_depth=1)
    assert fitted.split() == ("x", 4.5)
    np.testing.assert_array_equal(fitted.answers()[:, 0], y)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_a_columns_unit_and_origin_do_not_matter(algorithm):
    cells = messy_cells(2, 300, 3)
    moved = cells | {"many": cells["many"] * 1e-9, "few": cells["few"] + 1e9}
    np.testing.assert_array_equal(fit(cells, algorithm).answers(), fit(moved, algorithm).answers())


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize(("impute", "quantiles"), [("none", None), ("median", None), ("most_frequent", 4)])
def test_a_bootstrap_sample_gives_the_tree_of_a_table_of_just_those_rows(algorithm, impute, quantiles):
    cells = messy_cells(4, 150, 2, missing=0.1 if algorithm == "cart" or impute != "none" else 0)
    train = np.random.default_rng(0).integers(0, 150, 150)
    train = train[cells["six"][train] != "c"]
    spec, params = {"preprocess": {"impute": impute}}, {"min_samples_leaf": 3, "quantiles": quantiles}
    drawn = fit(cells, algorithm, spec, train, **params)
    copied = fit({name: values[train] for name, values in cells.items()}, algorithm, spec, **params)
    assert drawn.tree.features == copied.tree.features
    assert drawn.tree.n_nodes == copied.tree.n_nodes > 5
    np.testing.assert_allclose(drawn.answers(), copied.answers(cells))


def test_a_fill_gives_the_tree_of_the_filled_table():
    cells, fills = messy_cells(6, 200, 0), {"few": 1.0, "many": 0.25, "three": "b", "six": "bb"}
    filled = {name: [fills[name] if cell != cell else cell for cell in cells[name]] for name in fills}
    spec = {"task": "regression"}
    ours, plain = fit(cells, spec=spec | {"preprocess": {"fill": fills}}), fit(cells | filled, spec=spec)
    assert [node.rules for node in ours.nodes()] == [node.rules for node in plain.nodes()]
    np.testing.assert_allclose(ours.answers(), plain.answers())


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_quantiles_are_the_only_thresholds(algorithm):
    fitted = fit(
        {"x": range(100), "y": [x // 25 % 2 ^ (x % 9 == 0) for x in range(100)]}, algorithm, quantiles=3
    )
    assert {rule.threshold for node in fitted.nodes() for rule in node.rules} == {24.5, 49.5, 74.5}


def test_cart_takes_a_split_that_gains_nothing_and_id3_does_not():
    exclusive_or = {"a": [0, 0, 1, 1], "b": [0, 1, 0, 1], "y": [0, 1, 1, 0]}
    assert fit(exclusive_or).labels() == exclusive_or["y"]
    assert fit(exclusive_or, "id3").tree.n_leaves == 1


@pytest.mark.parametrize(
    ("encode", "n_rows", "n_listed"), [("auto", 200, 1), ("auto", 400, 40), ("native", 200, 40)]
)
def test_many_thin_categories_are_split_off_one_at_a_time(encode, n_rows, n_listed):
    cells = {"x": [f"c{row % 40}" for row in range(n_rows)], "y": [row % 2 for row in range(n_rows)]}
    assert len(fit(cells, spec={"preprocess": {"encode": encode}}).tree.node(0).rules[0].branches) == n_listed


def test_very_many_empty_branches_become_one():
    # Column a settles every row but the last two, which column b (101 categories) tells apart.
    a, b = (
        [f"a{row}" for row in range(200)] + ["z", "z"],
        [f"b{row // 2}" for row in range(200)] + ["b0", "z"],
    )
    fitted = fit({"a": a, "b": b, "y": [row % 2 for row in range(202)]}, "id3")
    assert fitted.tree.n_leaves == 200 + 2 + 1
    assert fitted.answers({"a": ["z"] * 3, "b": ["b0", "z", "b7"]}).tolist() == [[1, 0], [0, 1], [0.5, 0.5]]


def test_a_tree_5000_levels_deep():
    cells = {"x": range(5001), "y": [row % 2 for row in range(5001)]}
    fitted = fit(cells, threads=2)
    assert fitted.tree.depth == 5000
    stored = decode_model("tree", encode_model(TreeModel(fitted.tree))).tree
    assert fitted._replace(tree=stored).labels() == cells["y"]


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("pruning", ["none", "error_based", "cost_complexity", "reduced_error", "chi_square"])
@pytest.mark.parametrize("train", [[0], [0, 1, 2, 3]])
def test_nothing_to_split_on_gives_one_leaf(algorithm, pruning, train):
    cells = {"same": [1] * 4, "word": ["a"] * 4, "empty": [np.nan] * 4, "y": list("aaab")}
    fitted = fit(cells, algorithm, train=train, pruning=pruning, quantiles=2)
    assert (fitted.tree.n_nodes, fitted.labels()) == (1, list("aaaa"))
    assert fitted.tree.importances().tolist() == [0, 0, 0]


def test_a_training_part_with_no_weight_is_refused():
    with pytest.raises(InvalidInput, match="weight of 0"):
        fit({"x": [1, 2, 3], "w": [0, 0, 1], "y": list("aba")}, spec={"weight": "w"}, train=[0, 1])


@pytest.mark.parametrize(
    ("rows", "message"), [([1, 3], "row 3, but the last row is 2"), ([0, 1, 2], "all of")]
)
def test_validation_rows_are_checked_before_any_work(rows, message):
    task = problem_of(table_of({"x": [1, 2, 3], "y": list("aba")}))
    params = resolve_params("cart", {"pruning": "reduced_error", "validation_rows": rows}, task.target)
    with pytest.raises(InvalidInput, match=message):
        check_validation_rows(task, params)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("unit", [1e-80, 1e-3, 1000, 1e80])
def test_the_weights_unit_does_not_matter(algorithm, unit):
    cells = messy_cells(2, 200, 3)
    plain, scaled = (fit(cells | {"w": cells["w"] * by}, algorithm, {"weight": "w"}) for by in (0.01, unit))
    np.testing.assert_allclose(scaled.answers(), plain.answers(), atol=1e-12)


@pytest.mark.parametrize("factor", [1e-3, 50])
def test_the_unit_of_class_weights_does_not_matter_in_c45(factor):
    cells = messy_cells(2, 200, 2)
    plain, scaled = (fit(cells, "c45", class_weight={"0": unit, "1": 3 * unit}) for unit in (1, factor))
    assert scaled.tree.node(0).weight == pytest.approx(200)
    np.testing.assert_allclose(scaled.answers(), plain.answers(), atol=1e-12)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("preprocess", [{}, {"impute": "mean"}])
def test_rounding_long_thresholds_moves_no_row_of_the_table(algorithm, preprocess, monkeypatch):
    random = np.random.default_rng(0)
    x = random.normal(size=(3, 400)) * [[1], [1e-6], [1e12]]
    y = x[0] + x[1] * 1e6 + x[2] / 1e12 + random.normal(size=400) > 0
    x[random.random(x.shape) < 0.05] = np.nan
    cells = dict(zip("abc", x, strict=True)) | {"y": y}
    rounded = fit(cells, algorithm, {"preprocess": preprocess}, range(300), max_depth=6)
    monkeypatch.setattr("foldwise.domain.trees.fit.shorten_thresholds", lambda *_: None)
    exact = fit(cells, algorithm, {"preprocess": preprocess}, range(300), max_depth=6)
    np.testing.assert_array_equal(rounded.answers(), exact.answers())
    thresholds = rounded.tree.structure.rules["threshold"].tolist()
    assert len(thresholds) > 3
    assert thresholds == [float(f"{threshold:.8g}") for threshold in thresholds]


@pytest.mark.parametrize("params", [{}, {"quantiles": 1}])
def test_a_new_row_on_a_decimal_midpoint_goes_left_in_every_unit(params):
    for low, high in (1, 7), (-7, 1), (36, 59), (123457, 123458):
        for power in range(-9, 7):
            x = [float(f"{digits}e{power}") for digits in (low, high, (low + high) / 2)]
            fitted = fit({"x": x[:2], "y": list("ab")}, **params)
            assert fitted.split() == ("x", x[2])


@pytest.mark.parametrize("algorithm", ["id3", "c45"])
def test_a_class_of_next_to_no_weight_adds_no_entropy(algorithm):
    cells = {"x": [1, 1, 5, 5, 5], "w": [2, 2, 2, 2, 5e-324], "y": list("aabbc")}
    fitted = fit(cells, algorithm, {"weight": "w"})
    assert fitted.tree.node(0).impurity == pytest.approx(1)
    assert fitted.labels() == list("aabbb")
