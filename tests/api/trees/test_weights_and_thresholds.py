"""The unit of the weights changes no tree, and what people read of a tree is short and not misleading."""

import numpy as np
import pytest

from tests.calls import export, nodes_of, train, upload

N_ROWS = 200
CONSTANTS = {"sum_to_one": 1 / N_ROWS, "tiny": 1e-12, "five": 5, "huge": 1e12}


@pytest.fixture(scope="module")
def noisy(client):
    random = np.random.default_rng(0)
    x = random.normal(size=(2, N_ROWS))
    y = np.where(x[0] + x[1] + random.normal(size=N_ROWS) > 0, "yes", "no")
    weights = {name: [weight] * N_ROWS for name, weight in CONSTANTS.items()}
    return upload(client, {"a": x[0].tolist(), "b": x[1].tolist(), "y": y.tolist()} | weights)


@pytest.mark.parametrize("pruning", ["error_based", "chi_square"])
@pytest.mark.parametrize("algorithm", ["c45", "cart"])
def test_equal_weights_give_what_weights_of_1_give(client, noisy, algorithm, pruning):
    request = {"features": ["a", "b"], "algorithm": algorithm, "params": {"pruning": pruning}}
    plain = export(client, train(client, noisy, **request), "rules").text
    assert plain.count("IF") > 2
    for weight in CONSTANTS:
        assert export(client, train(client, noisy, weight=weight, **request), "rules").text == plain


def test_c45_reads_small_whole_weights_as_repeated_rows(client):
    table = {"x": list("ppqq"), "y": list("abab"), "w": [9, 1, 2, 8]}
    repeated = {name: np.repeat(table[name], table["w"]).tolist() for name in ("x", "y")}
    for columns, weight in (table, "w"), (repeated, None):
        tree = train(client, upload(client, columns), algorithm="c45", weight=weight)
        found = [(node["weight"], node["distribution"][0]) for node in nodes_of(client, tree)]
        assert found == [(20, 0.55), (10, 0.9), (10, 0.2)]


def test_a_weighted_share_says_so(client):
    # 4 of 20 rows are positive, so they weigh 2.5 and the others 0.625. In the first leaf, 7.5 of 11.875.
    columns = {"x": ["p"] * 10 + ["q"] * 10, "y": [1] * 3 + [0] * 7 + [1] + [0] * 9}
    tree = train(client, upload(client, columns), params={"class_weight": "balanced"})
    for format in ("text", "rules", "dot"):
        assert "1 (10 rows, 63.2% by weight)" in export(client, tree, format).text
    assert "1 (63% by weight)" in client.get(f"/trees/{tree['id']}/plot.svg").text


def test_a_balanced_single_leaf_says_that_its_share_is_weighted(client):
    # The leaf's weight equals its number of rows, so the nodes alone do not show the weighting.
    dataset_id = upload(client, {"x": list("pq") * 5, "y": [1] * 3 + [0] * 7})
    tree = train(client, dataset_id, params={"class_weight": "balanced", "min_samples_split": 11})
    assert export(client, tree, "rules").text == "ALWAYS y = 0 (10 rows, 50.0% by weight)\n"


@pytest.mark.parametrize(("algorithm", "threshold"), [("cart", 0.23), ("c45", 0.214)])
def test_a_long_threshold_is_rounded(client, algorithm, threshold):
    # The midpoint is 0.23089057967..., and C4.5 takes the lower value. Either may move by 0.0038.
    x = [0.1123456789012, 0.2118905796700, 0.2498905796701, 0.3123456789012]
    tree = train(client, upload(client, {"x": x, "y": list("aabb")}), algorithm=algorithm)
    assert nodes_of(client, tree)[0]["threshold"] == threshold
    assert f"IF x <= {threshold} THEN y = a (2 rows, 100.0%)" in export(client, tree, "rules").text
