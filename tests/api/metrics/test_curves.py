import numpy as np
import pytest
from sklearn import metrics as sk
from sklearn.calibration import calibration_curve

from tests.api.metrics.calls import answer, codes, refusal
from tests.shared_files import reference
from tests.tables import shared_frame


def random_scores(seed, n_rows=80):
    """With ties, and for odd seeds with weights, some of them zero."""
    rng = np.random.default_rng(seed)
    scores = rng.integers(0, 25, n_rows) / 24
    weights = rng.random(n_rows) * (rng.random(n_rows) > 0.2) if seed % 2 else np.ones(n_rows)
    y = (rng.random(n_rows) < scores).astype(int)
    request = {"y_true": y.tolist(), "y_score": scores.tolist()}
    return y, scores, weights, request | ({"sample_weight": weights.tolist()} if seed % 2 else {})


def test_the_area_under_given_points(client):
    fpr, tpr = [0, 0.001, 0.155, 0.629, 0.904, 1], [0, 0.133, 0.814, 0.983, 0.997, 1]
    assert answer(client, "roc", fpr=fpr, tpr=tpr)["auc"] == pytest.approx(0.8669805, abs=1e-12)
    inner = answer(client, "roc", fpr=fpr[4:0:-1], tpr=tpr[4:0:-1])
    assert (inner["fpr"], inner["tpr"], codes(inner)) == (fpr, tpr, ["point_added"] * 2)


@pytest.mark.parametrize("y", [[1, 1, 0, 1, 0, 0], [0, 1, 1, 0, 0, 1], [1, 0, 1, 0, 1, 0]])
def test_tied_scores_are_one_point(client, y):
    body = answer(client, "roc", y_true=y, y_score=[0.75] * 3 + [0.25] * 3)
    assert (body["auc"], body["fpr"], body["tpr"]) == (2 / 3, [0, 1 / 3, 1], [0, 2 / 3, 1])
    assert body["thresholds"] == [None, 0.75, 0.25]


def test_a_curve_needs_its_positive_class_named(client):
    churn = {"y_true": ["churn", "churn", "stay", "stay", "stay"], "y_score": [0.9, 0.4, 0.6, 0.2, 0.1]}
    assert "positive_label" in refusal(client, "roc", **churn)
    assert answer(client, "roc", **churn, positive_label="churn")["auc"] == 5 / 6


def test_one_of_many_classes_is_set_against_the_rest(client):
    scores = [[0.1, 0.2, 0.7], [0.5, 0.3, 0.2], [0.3, 0.4, 0.3]]
    request = {"y_true": ["a", "b", "c"], "y_score": scores, "classes": ["c", "a", "b"]}
    assert answer(client, "roc", **request, positive_label="c")["auc"] == 1 / 2


@pytest.mark.parametrize("seed", range(4))
def test_roc_equals_scikit_learns_and_finds_the_best_thresholds(client, seed):
    y, scores, weights, request = random_scores(seed)
    body = answer(client, "roc", **request, costs=[{"true": 1, "predicted": 0, "cost": 3}])
    fpr, tpr, thresholds = sk.roc_curve(y, scores, sample_weight=weights, drop_intermediate=False)
    np.testing.assert_allclose([body["fpr"], body["tpr"]], [fpr, tpr])
    assert body["thresholds"][1:] == thresholds[1:].tolist()
    f1 = [sk.f1_score(y, scores >= threshold, sample_weight=weights) for threshold in thresholds]
    cost = [np.average((y != (scores >= t)) * (1 + 2 * y), weights=weights) for t in thresholds]
    assert [point["f1"] for point in body["table"]] == pytest.approx(f1)
    best = [body["best"][merit][merit] for merit in ("f1", "youden", "cost")]
    assert best == pytest.approx([max(f1), max(tpr - fpr), min(cost)])


@pytest.mark.parametrize("column", ["plas", "mass"])
def test_delongs_interval_equals_procs(client, column):
    frame, expected = shared_frame("diabetes"), reference("roc")["scores"][column]
    request = {"y_true": frame["class"].tolist(), "y_score": frame[column].tolist()}
    body = answer(client, "roc", **request, positive_label="tested_positive", ci={"method": "delong"})
    assert [body["auc"], *body["intervals"]["auc"]] == pytest.approx(
        [expected["auc"], *expected["ci95"]], 1e-12
    )
    assert len(body["fpr"]) == expected["curve_points"]


def test_delongs_weighted_interval_agrees_with_the_bootstrap(client):
    *_, request = random_scores(1, n_rows=2000)
    delong = answer(client, "roc", **request, ci={"method": "delong"})["intervals"]["auc"]
    resampled = answer(client, "classification", **request, metrics=["auc"], ci={"resamples": 4000})
    assert delong == pytest.approx(resampled["intervals"]["auc"], abs=0.002)


@pytest.mark.parametrize("seed", range(4))
def test_precision_and_recall_equal_scikit_learns(client, seed):
    y, scores, weights, request = random_scores(seed)
    body = answer(client, "pr", **request)
    kept = weights > 0
    precision, recall, _ = sk.precision_recall_curve(y[kept], scores[kept], sample_weight=weights[kept])
    np.testing.assert_allclose([body["precision"], body["recall"]], [precision[-2::-1], recall[-2::-1]])
    assert body["average_precision"] == pytest.approx(
        sk.average_precision_score(y, scores, sample_weight=weights)
    )


def test_break_even_calls_as_many_rows_positive_as_are(client):
    body = answer(client, "pr", y_true=[1, 0, 1, 1, 0], y_score=[5, 4, 3, 2, 1])
    assert (body["break_even"], body["break_even_threshold"]) == (2 / 3, 3)


@pytest.mark.parametrize("seed", range(4))
def test_the_cost_curve_is_the_lowest_line_of_any_threshold(client, seed):
    y, scores, weights, request = random_scores(seed)
    body = answer(
        client, "cost-curve", **request, costs=[{"true": 1, "predicted": 0, "cost": 3}], ci={"resamples": 50}
    )
    fpr, tpr, _ = sk.roc_curve(y, scores, sample_weight=weights)
    x = np.linspace(0, 1, 2001)
    lowest = (x[:, None] * (1 - tpr) + (1 - x[:, None]) * fpr).min(axis=1)
    np.testing.assert_allclose(
        np.interp(x, body["probability_cost"], body["normalized_cost"]), lowest, atol=1e-12
    )
    assert body["area"] == pytest.approx(np.trapezoid(lowest, x), abs=1e-6)
    assert body["intervals"]["area"][0] < body["area"] < body["intervals"]["area"][1]
    point, stakes = body["operating_point"], weights * (1 + 2 * y)
    assert point["probability_cost"] == pytest.approx(np.average(y, weights=stakes))
    assert point["normalized_cost"] == pytest.approx(
        np.average(y != (scores >= point["threshold"]), weights=stakes)
    )


@pytest.mark.parametrize(("scores", "area"), [([0, 1], 0), ([1, 1], 0.25), ([1, 0], 0.25)])
def test_the_cost_curve_of_a_perfect_and_of_a_useless_score(client, scores, area):
    body = answer(client, "cost-curve", y_true=[0, 1], y_score=scores, ci={})
    low, high = body["intervals"]["area"]
    assert body["area"] == area
    assert high - low > 0.2


@pytest.mark.parametrize("strategy", ["uniform", "quantile"])
def test_calibration_equals_scikit_learns(client, strategy):
    y, scores, _, request = random_scores(0)
    body = answer(client, "calibration", **request, bins=5, strategy=strategy)
    observed, predicted = calibration_curve(y, scores, n_bins=5, strategy=strategy)
    np.testing.assert_allclose([body["observed"], body["mean_predicted"]], [observed, predicted])
    gap = np.average(abs(observed - predicted), weights=body["counts"])
    assert (body["expected_calibration_error"], sum(body["counts"])) == (pytest.approx(gap), 80)


@pytest.mark.parametrize("weights", [None, [2] * 20])
def test_a_probability_that_fills_several_quantile_bins_has_its_own(client, weights):
    request = {"y_true": [0, 1] + [1] * 17 + [0], "y_score": [0.5] * 2 + [1] * 18, "sample_weight": weights}
    body = answer(client, "calibration", **request, bins=5, strategy="quantile")
    assert (body["mean_predicted"], body["observed"]) == ([0.5, 1], pytest.approx([1 / 2, 17 / 18]))


def test_weighted_quantile_bins_hold_equal_weight(client):
    request = {"y_true": [0, 1, 0, 1], "y_score": [0.1, 0.5, 0.6, 0.7], "sample_weight": [3, 1, 1, 1]}
    body = answer(client, "calibration", **request, bins=2, strategy="quantile")
    assert (body["counts"], body["observed"]) == ([3, 3], [0, 2 / 3])


@pytest.mark.parametrize(("route", "summary"), [("roc", "auc"), ("pr", "average_precision")])
def test_a_long_curve_is_listed_in_part_and_summed_in_full(client, route, summary):
    rng = np.random.default_rng(0)
    request = {"y_true": rng.integers(0, 2, 500).tolist(), "y_score": rng.random(500).tolist()}
    whole, part = answer(client, route, **request), answer(client, route, **request, max_points=20)
    assert (part[summary], part["thresholds"][-1]) == (whole[summary], whole["thresholds"][-1])
    assert (len(part["thresholds"]) <= 20, codes(part)) == (True, ["curve_thinned"])


@pytest.mark.parametrize(
    ("route", "summary"), [("roc", "auc"), ("pr", "average_precision"), ("cost-curve", "area")]
)
@pytest.mark.parametrize("label", [0, 1])
def test_one_class_has_no_curve(client, route, summary, label):
    body = answer(client, route, y_true=[label, label], y_score=[0.2, 0.7], ci={})
    assert (body[summary], body["intervals"][summary], codes(body)[0]) == (None, None, "undefined_metric")


@pytest.mark.parametrize("route", ["roc", "pr", "cost-curve", "calibration"])
def test_a_curve_can_be_a_picture(client, route):
    *_, request = random_scores(0)
    svg, png = (client.post(f"/metrics/{route}?format={format}", json=request) for format in ("svg", "png"))
    assert (svg.headers["content-type"], png.content[:4]) == ("image/svg+xml", b"\x89PNG")


@pytest.mark.parametrize(
    ("route", "body", "message"),
    [
        ("roc", {"fpr": [0, 1]}, "Give y_true and y_score, or else fpr and tpr"),
        ("roc", {"fpr": [0, 1], "tpr": [0, 100]}, "tpr is outside 0 to 1 in row 1"),
        ("roc", {"fpr": [0, 1], "tpr": [0, 1], "ci": {}}, "ci has no meaning beside fpr and tpr"),
        ("calibration", {"y_true": [0, 1], "y_score": [0, 2]}, "Calibration needs probabilities"),
        (
            "cost-curve",
            {"y_true": [0, 1], "y_score": [0, 1], "costs": [{"true": 1, "predicted": 0, "cost": 0}]},
            "each error more costly",
        ),
    ],
)
def test_bad_input_is_refused_by_name(client, route, body, message):
    assert message in refusal(client, route, **body)


def test_gains_are_given_by_decile_and_drawn(client):
    request = {"y_true": [1, 0] * 5, "y_score": [0.9, 0.1] * 5, "ci": {}}
    body = answer(client, "gains", **request)
    assert body["gains"] == pytest.approx([0.2, 0.4, 0.6, 0.8] + [1] * 6)
    assert body["intervals"]["gini"][0] < body["gini"] == body["ks"] == 1
    assert "Gini 1" in client.post("/metrics/gains?format=svg", json=request).text
