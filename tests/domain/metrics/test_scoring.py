from functools import partial

import numpy as np
import pytest
from sklearn import metrics as sk

from foldwise.domain.core.errors import InvalidInput
from foldwise.domain.core.predictions import Predictions
from foldwise.domain.core.target import Target
from foldwise.domain.metrics.registry import all_metrics, resolve_metrics
from foldwise.domain.metrics.scoring import score

NUMBERS = Target("y", "regression")
BETA = 2
RATES = {
    "precision": sk.precision_score,
    "recall": sk.recall_score,
    "f1": sk.f1_score,
    "fbeta": partial(sk.fbeta_score, beta=BETA),
    "jaccard": sk.jaccard_score,
}
OF_LABELS = {
    "accuracy": sk.accuracy_score,
    "error_rate": sk.zero_one_loss,
    "cost": sk.zero_one_loss,
    "balanced_accuracy": sk.balanced_accuracy_score,
    "matthews_corrcoef": sk.matthews_corrcoef,
    "kappa": sk.cohen_kappa_score,
    "specificity": partial(sk.recall_score, pos_label=0),
    "fpr": lambda *args, **kwargs: 1 - sk.recall_score(*args, pos_label=0, **kwargs),
    **RATES,
    **{
        f"{name}_{average}": partial(rate, average=average)
        for name, rate in RATES.items()
        for average in ("macro", "micro", "weighted")
    },
}
OF_SCORES = {
    "roc_auc": partial(sk.roc_auc_score, multi_class="ovr"),
    "roc_auc_ovr_weighted": partial(sk.roc_auc_score, multi_class="ovr", average="weighted"),
    "roc_auc_ovo": partial(sk.roc_auc_score, multi_class="ovo"),
    "roc_auc_ovo_weighted": partial(sk.roc_auc_score, multi_class="ovo", average="weighted"),
    "average_precision": sk.average_precision_score,
    "log_loss": sk.log_loss,
    "brier_score": sk.brier_score_loss,
}
OF_NUMBERS = {
    "mse": sk.mean_squared_error,
    "rmse": sk.root_mean_squared_error,
    "mae": sk.mean_absolute_error,
    "r2": sk.r2_score,
    "explained_variance": sk.explained_variance_score,
    "median_absolute_error": sk.median_absolute_error,
    "max_error": sk.max_error,
    "mean_absolute_percentage_error": sk.mean_absolute_percentage_error,
    "mean_squared_log_error": sk.mean_squared_log_error,
    "root_mean_squared_log_error": sk.root_mean_squared_log_error,
}
PEER_TAKES_NO_WEIGHTS = {"roc_auc_ovo", "roc_auc_ovo_weighted", "max_error"}


def classes(n):
    return Target("y", "classification", tuple(range(n)), positive=1 if n == 2 else None)


def fitting(target):
    return [
        metric
        for metric in all_metrics(BETA)
        if metric.task == target.task and (target.positive is not None or not metric.needs_positive)
    ]


def random_case(rng, target, n_answers, n_rows):
    """Coarse values, so that scores and errors tie."""
    if target.task == "regression":
        return rng.integers(1, 30, n_rows) / 4, rng.integers(0, 30, (n_answers, 1)) / 4
    counts = rng.integers(0, 4, (n_answers, len(target.classes))) + 0.0
    counts[counts.sum(axis=1) == 0] = 1
    return rng.integers(0, len(target.classes), n_rows) + 0.0, counts / counts.sum(axis=1, keepdims=True)


def peer_score(name, y, values, weights):
    options = {} if weights is None else {"sample_weight": weights}
    if name in OF_NUMBERS:
        return OF_NUMBERS[name](y, values[:, 0], **options)
    if name in OF_LABELS:
        return OF_LABELS[name](y.astype(int), values.argmax(axis=1), **options)
    return OF_SCORES[name](y.astype(int), values[:, 1] if values.shape[1] == 2 else values, **options)


TARGETS = pytest.mark.parametrize("target", [classes(2), classes(4), NUMBERS], ids=["two", "four", "numbers"])


@TARGETS
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("seed", range(4))
def test_every_metric_equals_scikit_learns(target, weighted, seed):
    rng = np.random.default_rng(seed)
    n_rows = 60 + seed
    y, values = random_case(rng, target, n_rows, n_rows)
    weights = rng.random(n_rows) * (rng.random(n_rows) > 0.1) if weighted else None
    metrics = [m for m in fitting(target) if not (weighted and m.name in PEER_TAKES_NO_WEIGHTS)]
    ours = score(metrics, target, y, Predictions.of_one_model(values), weights)[:, 0]
    expected = {metric.name: peer_score(metric.name, y, values, weights) for metric in metrics}
    assert dict(zip(expected, ours, strict=True)) == pytest.approx(expected, rel=1e-10, abs=1e-13)


@TARGETS
def test_a_whole_weight_is_a_repeated_row(target):
    rng = np.random.default_rng(0)
    y, values = random_case(rng, target, 50, 50)
    counts = rng.integers(0, 4, (6, 50))
    metrics = fitting(target)
    together = score(metrics, target, y, Predictions.of_one_model(values), counts + 0.0)
    for draw, scores in zip(counts, together.T, strict=True):
        repeated = Predictions.of_one_model(values.repeat(draw, axis=0))
        assert scores == pytest.approx(score(metrics, target, y.repeat(draw), repeated, None)[:, 0])


@pytest.mark.parametrize("target", [classes(2), classes(4), classes(20), NUMBERS])
def test_a_score_does_not_depend_on_its_batch_or_on_unused_answers(target):
    rng = np.random.default_rng(1)
    y, values = random_case(rng, target, 300, 200)
    index = rng.integers(0, 300, (9, 200), dtype=np.int32)
    weights = rng.random(200)
    metrics = fitting(target)
    together = score(metrics, target, y, Predictions(values, index), weights)
    for answers, scores in zip(index, together.T, strict=True):
        alone = score(metrics, target, y, Predictions.of_one_model(values[answers]), weights)
        np.testing.assert_array_equal(scores, alone[:, 0])


@TARGETS
def test_rows_without_weight_leave_every_metric_undefined(target):
    y, values = random_case(np.random.default_rng(0), target, 5, 5)
    assert np.isnan(score(fitting(target), target, y, Predictions.of_one_model(values), np.zeros(5))).all()


def test_a_target_is_constant_if_its_weighted_rows_are():
    predictions = Predictions.of_one_model(np.array([[1], [0.1], [0.1], [0.2]]))
    y, weights = np.array([7, 0.1, 0.1, 0.1]), np.array([0, 0.3, 0.7, 0.1])
    assert np.isnan(score(resolve_metrics(["r2"], NUMBERS), NUMBERS, y, predictions, weights)).all()


def test_multiclass_auc_averages_the_classes_that_occur():
    values = np.array([[0.6, 0.3, 0.1], [0.3, 0.2, 0.5], [0.4, 0.5, 0.1], [0.1, 0.8, 0.1]])
    auc = resolve_metrics(["roc_auc"], classes(3))
    scores = score(auc, classes(3), np.array([0.0, 0, 1, 1]), Predictions.of_one_model(values), None)
    assert scores[0, 0] == (3 / 4 + 1) / 2


@pytest.mark.parametrize("scores_at_once", [100, 10_000])
def test_scores_of_zero_rank_between_the_negative_and_the_positive(monkeypatch, scores_at_once):
    monkeypatch.setattr("foldwise.domain.metrics.ranking._SCORES_AT_ONCE", scores_at_once)
    rng = np.random.default_rng(2)
    y = np.arange(90) % 3
    values = rng.integers(-2, 3, (90, 3)) * [1.0, 0.0, 1.0] + [0, 0, 5]
    metrics = resolve_metrics(["roc_auc", "average_precision"], classes(3))
    ours = score(metrics, classes(3), y + 0.0, Predictions.of_one_model(values), None)[:, 0]
    expected = [peer(np.eye(3)[y], values) for peer in (sk.roc_auc_score, sk.average_precision_score)]
    assert ours == pytest.approx(expected, rel=1e-12)


def test_scorer_names_lose_their_sign_and_synonyms_keep_their_name():
    names = ["neg_mean_squared_error", "mse", "neg_max_error", "mape"]
    assert [metric.name for metric in resolve_metrics(names, NUMBERS)] == ["mse", "max_error", "mape"]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("acuracy", 'Did you mean "accuracy"'),
        ("neg_accuracy", "No metric"),
        ("rmse", "is for regression"),
        ("f1", 'two classes, not 3; use "f1_macro"'),
    ],
)
def test_a_metric_that_does_not_fit_is_refused(name, message):
    with pytest.raises(InvalidInput, match=message):
        resolve_metrics([name], classes(3))
