import numpy as np
import pytest

from foldwise.domain.core.errors import InvalidInput
from foldwise.domain.trees.splitting.scores import competing_splits, feature_scores
from tests.domain.trees.fitting import fit, messy_cells, problem_of
from tests.tables import shared_table, table_of


def scores_of(table, target="y", keep=None):
    task = problem_of(table, target)
    scores = feature_scores(task, task.rows if keep is None else task.rows[keep])
    return scores, {score.feature.name: score for score in scores.features}


def test_play_tennis():
    scores, _ = scores_of(shared_table("play_tennis"), "play")
    best = scores.features[0]
    assert (best.feature.name, scores.gini) == ("outlook", pytest.approx(45 / 98))
    found = (
        scores.entropy,
        best.information_gain,
        best.split_information,
        best.gain_ratio,
        best.conditional_gini,
    )
    assert found == pytest.approx((0.9403, 0.2467, 1.5774, 0.1564, 0.3429), abs=5e-5)
    # Overcast (4 yes) against the rest (5 and 5).
    assert (best.best_binary.branches, best.best_binary_gini) == ({0: 0, 1: 1, 2: 1}, pytest.approx(5 / 14))


def test_watermelons_with_numbers():
    scores, by_name = scores_of(shared_table("watermelon3"), "好瓜")
    gains = [by_name[name].information_gain for name in ("纹理", "密度", "含糖率")]
    assert [scores.entropy, *gains] == pytest.approx([0.9975, 0.3806, 0.2624, 0.3493], abs=5e-5)
    assert [by_name["密度"].threshold, by_name["含糖率"].threshold] == pytest.approx([0.3815, 0.126])


def test_watermelons_with_missing_cells():
    _, by_name = scores_of(shared_table("watermelon2a"), "好瓜")
    assert [by_name["色泽"].information_gain, by_name["纹理"].information_gain] == pytest.approx(
        [0.252, 0.424], abs=5e-4
    )


def test_gain_ratio_divides_by_the_split_information():
    _, by_name = scores_of(
        table_of({"id": list("abcdefgh"), "flag": [0] * 5 + [1] * 3, "y": [1] * 4 + [0] * 4})
    )
    assert [by_name["id"].gain_ratio, by_name["flag"].gain_ratio] == pytest.approx([1 / 3, 0.5750], abs=5e-5)


def test_columns_that_cannot_split_a_branch():
    cells = {"a": list("ppqq"), "x": [1, 1, 2, 3], "gaps": [np.nan, np.nan, 1, 2], "y": list("abab")}
    scores, by_name = scores_of(table_of(cells), keep=[0, 1])
    assert scores.entropy == pytest.approx(1)
    assert {(one.information_gain, one.gain_ratio, one.best_binary) for one in by_name.values()} == {
        (0, None, None)
    }


def test_regression_has_no_feature_scores():
    with pytest.raises(InvalidInput, match="need classes"):
        scores_of(table_of({"x": [1, 2, 3], "y": [0.1, 0.2, 0.3]}))


@pytest.mark.parametrize(
    ("algorithm", "params"),
    [("cart", {"missing": "surrogate"}), ("id3", {}), ("id3", {"criterion": "gain_ratio"})],
)
def test_the_best_competitor_is_the_nodes_own_split(algorithm, params):
    fitted = fit(messy_cells(3, 200, 3), algorithm, max_depth=3, **params)
    nodes = fitted.nodes()
    for number, node in enumerate(nodes):
        if node.children:
            best = competing_splits(fitted.task, fitted.task.rows, fitted.params, fitted.tree, number)[0]
            assert (best.rule, best.gain) == (node.rules[0], pytest.approx(node.gain / node.weight))
            assert best.n_samples == pytest.approx([nodes[child].n_samples for child in node.children])
