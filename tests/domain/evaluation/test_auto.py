"""`auto` and the leaderboard, in process."""

from dataclasses import replace

import numpy as np
import pytest
from pytest import approx

from foldwise.domain.core.errors import InvalidInput
from foldwise.domain.core.limits import Limits
from foldwise.domain.learners.portfolio import plan_portfolio
from tests.domain.evaluation.searching import outcome_of, search, study_of

DRAW = np.random.default_rng(0)
X, Z, NOISE = DRAW.normal(size=(3, 150))
LINE = {"x": X, "z": Z, "y": 3 * X - 2 * Z + NOISE / 10}
QUICK = {"algorithm": "auto", "params": {"effort": "quick"}, "importances": False}


@pytest.fixture(scope="module")
def on_a_line():
    return outcome_of(study_of(LINE, **QUICK))


def test_the_linear_model_wins_on_a_line_and_the_tree_is_kept(on_a_line):
    result = on_a_line.result
    winner, *others = result.leaderboard
    assert (winner.algorithm, winner.tied_with_best, result.n_folds) == ("ridge", True, 5)
    assert {row.algorithm for row in others} == {"cart", "random_forest", "lightgbm"}
    assert [row.tied_with_best for row in others] == [False] * 3
    assert all(row.difference.ci[0] > 0 and row.seconds > 0 for row in others)
    values = [row.estimate.value for row in result.leaderboard]
    assert values == sorted(values)
    assert sum(row.n_candidates for row in result.leaderboard) == result.n_candidates
    assert on_a_line.readable.model.tree is not None
    assert "best_at_grid_edge" not in [warning.code for warning in result.warnings]


def test_each_row_is_the_estimate_of_its_own_search():
    table = {"x": X, "z": Z, "y": NOISE > 0}
    grids = [
        {"algorithm": ["cart"], "max_depth": [1, 2, 3, 5, 8], "min_samples_leaf": [1, 5, 9]},
        {"algorithm": ["knn"], "n_neighbors": [1, 3, 9, 27]},
        {"algorithm": ["naive_bayes"]},
    ]
    rows = {row.algorithm: row for row in search(table, grid=grids).leaderboard}
    for grid in grids:
        alone = search(table, grid=grid)
        row = rows[grid["algorithm"][0]]
        assert alone.leaderboard is None
        assert (row.estimate, row.tied_with_best) == (alone.estimate, True)
        assert row.params | {"algorithm": row.algorithm} == alone.best.params
    assert (rows["cart"].estimate.method, rows["naive_bayes"].estimate.method) == (
        "bias_corrected",
        "resampling",
    )


def test_an_algorithm_that_fails_has_the_last_row():
    grid = [{"algorithm": ["knn"], "n_neighbors": [140]}, {"algorithm": ["ridge", "cart"]}]
    *_, last = search(LINE, grid=grid).leaderboard
    assert (last.algorithm, last.estimate.value, last.tied_with_best) == ("knn", None, None)
    assert "n_neighbors" in last.error


def test_the_echo_has_the_defaults_and_gives_the_same_candidates_and_folds():
    study = study_of(LINE, algorithm="auto")
    echo = study.request.model_dump(mode="json", exclude={"dataset_id"})
    assert (echo["params"], echo["preprocess"]["date_parts"], echo["split"]["k"]) == (
        {"effort": "normal"},
        True,
        5,
    )
    again = study_of(LINE, **echo)
    assert [one.params for one in again.candidates] == [one.params for one in study.candidates]
    assert again.folds[4].test.tolist() == study.folds[4].test.tolist()


def test_five_folds_are_a_default_that_yields_to_the_request_and_the_table():
    assert len(study_of(LINE, split={"k": 8}, **QUICK).folds) == 8
    grouped = LINE | {"site": list("abc") * 50}
    assert len(study_of(grouped, split={"group_by": "site"}, **QUICK).folds) == 3


def test_what_is_too_odd_or_too_large_is_left_out_with_the_reason():
    study = study_of(LINE, preprocess={"encode": "native"}, **QUICK)
    finding = study.task.findings[0]
    assert (finding.code, "left out ridge" in finding.message) == ("algorithm_left_out", True)
    assert "ridge" not in {candidate.algorithm for candidate in study.candidates}
    large = replace(study_of(LINE, **QUICK).task, rows=np.zeros(2_000_000, np.int32))
    finding, of_boosters = plan_portfolio(large, "normal", Limits()).findings
    assert "left out random_forest" in finding.message and '"thorough" includes it' in finding.message
    assert not plan_portfolio(large, "thorough", Limits()).findings
    assert "1 of its 3 settings of lightgbm" in of_boosters.message


def test_weights_costs_a_test_set_and_nesting_go_together():
    table = {"x": X[:60], "w": np.abs(Z[:60]), "y": X[:60] > 0}
    costs = [{"true": True, "predicted": False, "cost": 5}]
    plans = {"split": {"k": 2}, "nested": {"k": 2}, "test": {}}
    result = search(table, weight="w", costs=costs, metrics=["roc_auc"], **plans, **QUICK)
    assert (result.estimate.method, result.estimate.value) == ("test_set", approx(1, abs=0.1))
    assert all("algorithm" in fold.params for fold in result.nested.folds)
    assert {row.estimate.method for row in result.leaderboard} <= {"bias_corrected", "resampling"}


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"params": {"max_depth": 3}}, "only the parameter effort"),
        ({"params": {"effort": "huge"}}, "quick, normal or thorough"),
        ({"grid": {"effort": ["quick"]}}, "grid cannot go with auto"),
        ({"select": "one_se"}, "select cannot go with auto"),
        ({"algorithm": "cart", "grid": {"algorithm": ["auto"]}}, "search of its own"),
    ],
)
def test_what_has_no_meaning_with_auto_is_refused(fields, message):
    with pytest.raises(InvalidInput, match=message):
        study_of(LINE, **{"algorithm": "auto"} | fields)


def test_only_a_bare_request_is_pointed_to_auto():
    assert '"algorithm": "auto"' in search(LINE).diagnosis.message
    assert "auto" not in search(LINE, params={"max_depth": 4}).diagnosis.message
