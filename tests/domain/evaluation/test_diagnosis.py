import numpy as np
import pytest

from foldwise.domain.evaluation.diagnostics.diagnosis import TrainingScores, diagnose, training_scores
from foldwise.domain.evaluation.result import Estimate
from foldwise.domain.evaluation.search.cross_validation import cross_validate
from foldwise.domain.evaluation.search.trials import Trials
from foldwise.domain.metrics.registry import find_metric
from tests.domain.evaluation.searching import SerialExecutor, search, study_of


def diagnosis(train, value, margin=0.02, rejected=(), auc=np.nan, metric="accuracy", baseline=0.5):
    ci = None if margin is None else (value - margin, value + margin)
    estimate = Estimate(metric=metric, value=value, ci=ci, method="resampling")
    return diagnose(find_metric(metric), estimate, baseline, TrainingScores(train, np.array(rejected), auc))


@pytest.mark.parametrize(
    ("scores", "verdict"),
    [
        ({"train": 0.9, "value": 0.88}, "good"),
        ({"train": 1.0, "value": 0.7}, "overfit"),
        ({"train": 0.56, "value": 0.55}, "underfit"),
        ({"train": 0.56, "value": 0.55, "auc": 0.75}, "good"),
        ({"train": 0.9, "value": 0.74, "margin": 0.2}, "good"),
        ({"train": 0.7, "value": 0.68, "margin": 0.2}, "no_signal"),
        ({"train": 1.0, "value": 0.3}, "no_signal"),
        ({"train": 1.0, "value": 0.5, "margin": None}, "no_signal"),
        ({"train": 1.0, "value": 1.0, "margin": 0, "baseline": 1.0}, "no_signal"),
        ({"train": np.nan, "value": 0.51}, "no_signal"),
        ({"train": 2, "value": 2.5, "margin": 1, "metric": "rmse", "baseline": 10}, "good"),
        ({"train": 0, "value": 6, "margin": 1, "metric": "rmse", "baseline": 10}, "overfit"),
        ({"train": 8, "value": 9.5, "margin": 1, "metric": "rmse", "baseline": 10}, "no_signal"),
    ],
)
def test_verdicts(scores, verdict):
    assert diagnosis(**scores).verdict == verdict


def test_an_external_model_that_beats_the_constant_has_no_diagnosis():
    assert diagnosis(np.nan, 0.8) is None


@pytest.mark.parametrize("value", [0.7, 0.5])
def test_a_simpler_model_is_advised_only_if_none_was_rejected(value):
    assert "simpler" in diagnosis(0.95, value, rejected=[0.95, 1.0]).message
    assert "simpler" not in diagnosis(0.95, value, rejected=[0.8, 1.0]).message


def test_a_more_flexible_model_is_advised_only_if_none_was_rejected():
    assert "more flexible" in diagnosis(0.56, 0.55, rejected=[0.52]).message
    best_available = diagnosis(0.56, 0.55, rejected=[0.52, 0.9])
    assert best_available.verdict == "good"
    assert "more flexible" not in best_available.message


def test_the_lucky_winner_of_a_search_on_noise_has_no_signal():
    random = np.random.default_rng(1)
    table = {name: random.normal(size=200) for name in "abc"} | {"y": ["p", "q"] * 100}
    result = search(table, grid={"max_depth": [1, 2, 3, 5, 8], "min_samples_leaf": [1, 5, 20]})
    assert result.best.metrics["accuracy"].mean > 0.5
    assert result.diagnosis.verdict == "no_signal"


@pytest.mark.parametrize("name", ["roc_auc", "auc"])
def test_the_training_auc_is_found_under_any_of_its_names(name):
    study = study_of({"x": list(range(20)), "y": ["p"] * 10 + ["q"] * 10}, metrics=["accuracy", name])
    cv_run = cross_validate(Trials(study, SerialExecutor(study.task)), study.folds)
    assert training_scores(study, cv_run).auc == 1
