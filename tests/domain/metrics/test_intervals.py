import numpy as np
import pytest
from pytest import approx
from scipy import special, stats
from statsmodels.stats.proportion import confint_proportions_2indep, proportion_confint

from foldwise.domain.core.predictions import Predictions
from foldwise.domain.core.target import Target
from foldwise.domain.metrics.intervals.confidence import Confidence
from foldwise.domain.metrics.measurement import measure, value_and_interval
from foldwise.domain.metrics.metric import Metric
from foldwise.domain.metrics.registry import all_metrics, find_metric
from foldwise.domain.metrics.sample import Sample

TWO_CLASSES = Target("y", "classification", (0, 1), positive=1)
THREE_CLASSES = Target("y", "classification", (0, 1, 2))
NUMBER = Target("y", "regression")
Z = stats.norm.ppf(0.975)


def of_scores(y, scores, weights=None):
    values = np.column_stack([1 - np.asarray(scores, float), scores])
    return Sample.of(TWO_CLASSES, np.asarray(y, float), Predictions.of_one_model(values), weights)


def of_counts(tp, fp, fn, tn):
    return of_scores(np.repeat([1, 0, 1, 0], [tp, fp, fn, tn]), np.repeat([1, 1, 0, 0], [tp, fp, fn, tn]))


def of_errors(errors):
    y = np.arange(len(errors), dtype=float)
    return Sample.of(NUMBER, y, Predictions.of_one_model((y + errors)[:, None]))


def random_sample(target, n_rows, weighted=False):
    random = np.random.default_rng(0)
    if target.classes:
        n_classes = len(target.classes)
        y = random.integers(0, n_classes + 1, n_rows) % n_classes
        values = special.softmax(random.normal(size=(n_rows, n_classes)) + np.eye(n_classes)[y], axis=1)
    else:
        y = random.uniform(5, 15, n_rows)
        values = (y + random.normal(size=n_rows))[:, None]
    weights = random.uniform(0, 3, n_rows) * (np.arange(n_rows) % 7 > 0) if weighted else None
    return Sample.of(target, y.astype(float), Predictions.of_one_model(values), weights)


def metrics_of(target):
    fitting = [metric for metric in all_metrics(beta=2) if metric.task == target.task]
    return [metric for metric in fitting if target.positive is not None or not metric.needs_positive]


def interval(name, sample):
    return value_and_interval(find_metric(name), sample).ci


@pytest.mark.parametrize(
    ("name", "count", "n"),
    [
        ("accuracy", 88, 100),
        ("error_rate", 12, 100),
        ("precision", 8, 13),
        ("recall", 8, 15),
        ("specificity", 80, 85),
        ("fpr", 5, 85),
        ("jaccard", 8, 20),
    ],
)
def test_a_proportion_gets_wilsons_interval_on_its_own_rows(name, count, n):
    assert interval(name, of_counts(8, 5, 7, 80)) == approx(proportion_confint(count, n, method="wilson"))


def test_f1_maps_the_interval_of_jaccards_index():
    jaccard = np.array(proportion_confint(8, 20, method="wilson"))
    assert interval("f1", of_counts(8, 5, 7, 80)) == approx(2 * jaccard / (1 + jaccard))


@pytest.mark.parametrize("counts", [(8, 5, 7, 80), (0, 0, 5, 95)])
def test_balanced_accuracy_gets_agresti_and_caffos_interval(counts):
    tp, fp, fn, tn = counts
    youden = confint_proportions_2indep(tp, tp + fn, fp, fp + tn, method="agresti-caffo")
    assert interval("balanced_accuracy", of_counts(*counts)) == approx((1 + np.array(youden)) / 2, abs=0.003)


def test_a_perfect_auc_of_few_positives_gets_newcombes_bound():
    low, high = interval("roc_auc", of_counts(3, 0, 0, 97))
    variance = low * (1 - low) * (1 + 49 * ((1 - low) / (2 - low) + low / (1 + low))) / (3 * 97)
    assert (1 - low, high) == approx((Z * np.sqrt(variance), 1))


def test_an_auc_is_as_uncertain_as_delong_says_where_the_positives_spread_more():
    # Half of the 400 positives rank first and half last, so each is a coin flip.
    sample = of_scores(np.repeat([1, 1, 0], [200, 200, 4000]), np.repeat([1, 0, 0.5], [200, 200, 4000]))
    assert interval("roc_auc", sample) == approx(proportion_confint(200, 400, method="wilson"), abs=0.001)


def test_a_cost_of_zero_allows_for_errors_as_the_exact_poisson_interval_does():
    assert interval("cost", of_counts(500, 0, 0, 500)) == approx((0, -np.log(0.025) / 1000), rel=0.01)


def test_the_median_error_lies_between_the_tabled_order_statistics():
    assert interval("median_absolute_error", of_errors(np.arange(1, 101))) == approx((40, 61))


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("target", [TWO_CLASSES, THREE_CLASSES, NUMBER])
def test_on_many_rows_every_closed_form_agrees_with_the_bootstrap(target, weighted):
    sample = random_sample(target, 2000, weighted)
    metrics = [metric for metric in metrics_of(target) if metric.name != "max_error"]
    ours, resampled = (
        measure(metrics, sample.tallies, ci, threads=1).intervals
        for ci in (Confidence(), Confidence(resamples=1000))
    )
    for name, expected in resampled.items():
        assert ours[name] == approx(expected, abs=0.17 * np.ptp(expected)), name


@pytest.mark.parametrize("target", [TWO_CLASSES, THREE_CLASSES, NUMBER])
def test_neither_the_unit_of_weights_nor_copies_within_a_group_change_an_interval(target):
    once = random_sample(target, 300, weighted=True)
    outcomes = once.outcomes
    rows = np.repeat(np.arange(300, dtype=np.int32), 5)
    predictions = Predictions(outcomes.values, rows[None])
    copies = Sample.of(target, outcomes.y[rows], predictions, once.weight[rows] * 1e90).tallies
    for metric in metrics_of(target):
        expected = value_and_interval(metric, once).ci
        for sample in Sample(copies, groups=rows), Sample(copies, repeats=5):
            found = value_and_interval(metric, sample).ci
            assert found == approx(expected, abs=0.1 * np.ptp(expected)), metric.name


def test_a_metric_that_declares_no_interval_is_bootstrapped():
    bias = Metric("bias", "the mean error", lambda t: t.mean(t.outcomes.errors), "numbers", bounds=(-9, 9))
    errors = np.random.default_rng(0).normal(size=400)
    expected = stats.ttest_1samp(errors, 0).confidence_interval()
    assert value_and_interval(bias, of_errors(errors)).ci == approx(expected, abs=0.015)


def test_outliers_that_dominate_the_squared_error_are_reported_with_mae():
    def findings(errors):
        return measure([find_metric("rmse")], of_errors(errors).tallies, Confidence(), threads=1).findings

    assert findings(np.random.default_rng(0).normal(size=100)) == []
    (finding,) = findings(np.append(np.ones(99), 30))
    assert "5 rows hold 90% of the squared error, so the interval of rmse is not" in finding.message
    assert "mae depends less on them, and is 1.29 (95% interval" in finding.message
