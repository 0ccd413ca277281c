import numpy as np
import pytest
from scipy import stats
from statsmodels.stats.contingency_tables import mcnemar
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.proportion import proportion_confint

from tests.api.metrics.calls import answer, codes, refusal
from tests.shared_files import reference
from tests.tables import shared_frame

TWO = {"y_true": [0, 1, 0, 1], "models": {"a": {"y_pred": [0, 1, 1, 1]}, "b": {"y_pred": [0, 0, 1, 1]}}}


def compare(client, **body):
    return answer(client, "compare", **body)


def guessers(seed, *error_rates):
    rng = np.random.default_rng(seed)
    y = rng.integers(0, 2, 200)
    right = {name: rng.random(200) > rate for name, rate in zip("abc", error_rates, strict=False)}
    models = {name: {"y_pred": np.where(hits, y, 1 - y).tolist()} for name, hits in right.items()}
    return right, {"y_true": y.tolist(), "models": models}


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(("metric", "sign"), [(None, 1), ("error_rate", -1)])
def test_labels_get_mcnemars_test_with_holms_correction(client, seed, metric, sign):
    right, request = guessers(seed, 0.3, 0.05, 0.25)
    body = compare(client, **request, metric=metric)
    tables = [stats.contingency.crosstab(right[a], right[b]).count for a, b in ("ab", "ac", "bc")]
    expected = multipletests([mcnemar(table).pvalue for table in tables], method="holm")[1]
    assert [pair["p_value"] for pair in body["pairs"]] == pytest.approx(expected)
    assert [pair["statistic"] for pair in body["pairs"]] == [mcnemar(table).statistic for table in tables]
    first = body["pairs"][0]
    assert first["difference"] == pytest.approx(sign * (right["a"].mean() - right["b"].mean()))
    assert first["ci"][0] < first["difference"] < first["ci"][1]
    assert (body["test"], first["winner"]) == ("mcnemar", "b")
    assert body["verdict"].startswith('"b" is better than every other model')


def test_scores_get_delongs_test_as_in_proc(client):
    frame, expected = shared_frame("diabetes"), reference("roc")["paired_test"]
    models = {column: {"y_score": frame[column].tolist()} for column in ("plas", "mass")}
    body = compare(client, y_true=frame["class"].tolist(), models=models, positive_label="tested_positive")
    (pair,) = body["pairs"]
    assert [body["statistic"], body["p_value"], pair["difference"], *pair["ci"]] == pytest.approx(
        [expected["z"], expected["p_value"], expected["difference"], *expected["ci95"]], rel=1e-10
    )
    assert body["verdict"] == (
        '"plas" is better than "mass" on roc_auc: 0.7881 against 0.6876 (DeLong\'s test, p < 0.0001).'
    )


def test_the_paired_bootstrap_of_a_mean_is_the_paired_t_test(client):
    rng = np.random.default_rng(0)
    y, a, b = rng.normal(size=(3, 100)) * [[5], [1], [1.5]]
    models = {"a": {"y_pred": (y + a).tolist()}, "b": {"y_pred": (y + b).tolist()}}
    body = compare(client, y_true=y.tolist(), models=models, metric="mae", ci={"resamples": 20_000})
    expected = stats.ttest_rel(abs(a), abs(b))
    assert body["statistic"] == pytest.approx(expected.statistic, rel=0.02)
    assert body["pairs"][0]["ci"] == pytest.approx(expected.confidence_interval(), rel=0.03)
    assert (body["test"], body["pairs"][0]["winner"]) == ("bootstrap", "a")
    assert compare(client, y_true=y.tolist(), models=models)["metric"] == "rmse"


def test_a_change_of_unit_changes_no_test(client):
    def statistic(unit):
        y, a, b = (np.random.default_rng(0).normal(size=(3, 20)) * unit).tolist()
        return compare(client, y_true=y, models={"a": {"y_pred": a}, "b": {"y_pred": b}}, metric="mse")[
            "statistic"
        ]

    assert [statistic(1e90), statistic(1e-90)] == pytest.approx([statistic(1)] * 2)


def test_weights_turn_the_default_to_the_bootstrap(client):
    body = compare(client, **TWO, sample_weight=[1, 5, 1, 1], metric="accuracy")
    assert (body["test"], body["scores"]) == ("bootstrap", {"a": 7 / 8, "b": 2 / 8})


@pytest.mark.parametrize("test", ["mcnemar", "delong", "bootstrap"])
def test_a_model_does_not_differ_from_itself(client, test):
    model = {"y_score": [0.1, 0.8, 0.6, 0.4]}
    body = compare(client, y_true=[0, 1, 0, 1], models={"a": model, "b": model}, test=test)
    assert (body["p_value"], body["pairs"][0]["winner"]) == (1, None)
    assert "is not shown to differ" in body["verdict"]


def test_a_difference_that_never_varies_is_flagged(client):
    models = {"a": {"y_score": [0, 1, 0, 1]}, "b": {"y_score": [1, 0, 1, 0]}}
    body = compare(client, y_true=[0, 1, 0, 1], models=models)
    assert (body["statistic"], codes(body)) == (None, ["no_variation"])


@pytest.mark.parametrize(
    ("alternative", "bound", "p_value", "words"),
    [
        ("less", 0.3, stats.binom.cdf(10, 100, 0.3), "is below 0.3"),
        ("less", 0.12, stats.binom.cdf(10, 100, 0.12), "is not shown to be below 0.12"),
        ("greater", 0.02, stats.binom.sf(9, 100, 0.02), "is above 0.02"),
        ("two_sided", 0.5, 2 * stats.binom.cdf(10, 100, 0.5), "is below 0.5"),
    ],
)
def test_an_error_rate_against_a_bound(client, alternative, bound, p_value, words):
    request = {"y_true": [0, 1] * 50, "models": {"mine": {"y_pred": [0, 1] * 45 + [1, 0] * 5}}}
    body = compare(client, **request, bound=bound, alternative=alternative)
    assert (body["test"], body["statistic"], body["p_value"]) == ("binomial", 10, pytest.approx(p_value))
    assert np.add(body["pairs"][0]["ci"], bound) == pytest.approx(proportion_confint(10, 100, method="beta"))
    assert words in body["verdict"]


@pytest.mark.parametrize("seed", range(4))
def test_friedmans_test_equals_scipys_with_ties(client, seed):
    table = np.random.default_rng(seed).integers(0, 6, (4, 12))
    body = compare(client, scores=dict(zip("abcd", table.tolist(), strict=True)))
    assert (body["statistic"], body["p_value"]) == pytest.approx(tuple(stats.friedmanchisquare(*table)))


def test_nemenyis_critical_difference_parts_the_ranks(client):
    errors = {"a": [1, 1, 1, 1], "b": [2, 2, 2, 2], "c": [3, 3, 3, 3]}
    body = compare(client, scores=errors, metric="rmse")
    assert body["mean_ranks"] == {"a": 1, "b": 2, "c": 3}
    # For three models, the tabled q is 2.343.
    assert body["critical_difference"] == pytest.approx(2.343 * np.sqrt(3 * 4 / (6 * 4)), abs=1e-3)
    assert [pair["winner"] for pair in body["pairs"]] == [None, "a", None]
    assert body["verdict"].startswith('"a" is better than "c" on rmse, but is not shown')
    assert compare(client, scores=errors)["pairs"][1]["winner"] == "c"
    assert compare(client, scores=errors, metric="neg_mean_squared_error")["higher_is_better"]


def test_the_ranks_can_be_a_diagram(client):
    scores = {"forest": [3, 3], "tree": [2, 1], "stump": [1, 2]}
    response = client.post("/metrics/compare?format=svg", json={"scores": scores})
    assert (response.headers["content-type"], "stump" in response.text) == ("image/svg+xml", True)


def test_two_models_on_several_datasets_get_wilcoxons_test(client):
    a = np.arange(20.0)
    b = a + np.append(np.linspace(1, 2, 19), -1000)
    body = compare(client, scores={"a": a.tolist(), "b": b.tolist()})
    assert (body["statistic"], body["p_value"]) == pytest.approx(tuple(stats.wilcoxon(a, b)))
    assert (body["test"], body["pairs"][0]["winner"]) == ("wilcoxon", "b")


@pytest.mark.parametrize("test", ["wilcoxon", "friedman"])
@pytest.mark.parametrize(
    "gaps",
    [[0] * 20 + list(range(1, 9)), [0] * 20 + [1] * 8, [1] * 65 + [-1] * 35],
    ids=["20 ties and 8 wins", "equal wins", "a shift of 0"],
)
@pytest.mark.parametrize(("higher_is_better", "winner"), [(True, "a"), (False, "b")])
def test_a_significant_rank_test_names_its_winner_despite_ties(client, test, gaps, higher_is_better, winner):
    scores = {"a": gaps, "b": [0] * len(gaps)}
    body = compare(client, scores=scores, test=test, higher_is_better=higher_is_better)
    assert body["p_value"] < 0.05
    assert body["pairs"][0]["winner"] == winner
    assert body["verdict"].startswith(f'"{winner}" is better')


@pytest.mark.parametrize("body", [TWO, {"scores": {"a": [1, 2], "b": [2, 4]}}])
def test_alternative_between_models_is_obeyed_or_refused(client, body):
    assert compare(client, **body, alternative="two_sided") == compare(client, **body)
    for alternative in ("less", "greater"):
        assert "only for a test against bound" in refusal(client, "compare", **body, alternative=alternative)


def test_few_positives_get_students_t_unless_delongs_own_test_is_asked_for(client):
    rng = np.random.default_rng(0)
    models = {name: {"y_score": rng.random(100).tolist()} for name in "ab"}
    default, asked = (
        compare(client, y_true=[1] * 3 + [0] * 97, models=models, test=test) for test in (None, "delong")
    )
    z = abs(asked["statistic"])
    assert (asked["test"], asked["p_value"]) == ("delong", pytest.approx(2 * stats.norm.sf(z)))
    assert (default["test"], default["p_value"]) == ("delong_t", pytest.approx(2 * stats.t.sf(z, 2)))


def test_the_paired_bootstrap_of_recall_has_the_degrees_of_freedom_of_the_positives(client):
    models = {"a": {"y_pred": [1, 1, 1, 0] + [0] * 996}, "b": {"y_pred": [0] * 1000}}
    body = compare(client, y_true=[1] * 4 + [0] * 996, models=models, metric="recall")
    assert body["p_value"] == pytest.approx(2 * stats.t.sf(body["statistic"], 3), rel=0.03)


@pytest.mark.parametrize("names", ["ab", "abc"])
def test_equal_scores_show_no_difference(client, names):
    assert compare(client, scores={name: [0.5, 0.7] for name in names})["p_value"] == 1


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ({}, "Give what to compare"),
        (TWO | {"ci": {"method": "bootstrap"}}, "ci.method has no meaning"),
        ({"models": TWO["models"]}, "models needs y_true"),
        (TWO | {"scores": {"a": [1, 2], "b": [1, 2]}}, "has no meaning for scores"),
        (TWO | {"test": "friedman"}, 'use "mcnemar" or "bootstrap"'),
        (TWO | {"test": "delong"}, "needs models.a.y_score"),
        (TWO | {"test": "binomial"}, "Give bound"),
        (TWO | {"bound": 0.2, "sample_weight": [1, 1, 1, 1]}, "sample_weight has no meaning beside bound"),
        (TWO | {"y_true": [0, 1, 0]}, "models.a.y_pred has 4 values, but y_true has 3"),
        (TWO | {"y_true": [0, 0, 0, 0], "metric": "recall"}, 'recall is undefined for "a"'),
        ({"scores": {"a": [1, 2], "b": [1]}}, "scores.b has 1 values, but scores.a has 2"),
        ({"scores": {"a": [1], "b": [1]}}, "scores needs from 2 to 1,000 datasets"),
    ],
)
def test_bad_input_is_refused_by_name(client, body, message):
    assert message in refusal(client, "compare", **body)


def test_a_few_whole_prices_are_not_taken_for_classes(client):
    models = {"near": {"y_pred": [101, 251, 3001, 43]}, "far": {"y_pred": [100, 900, 100, 1]}}
    body = compare(client, y_true=[100, 250, 3000, 42], models=models)
    assert (body["metric"], body["scores"]["near"]) == ("rmse", 1)
