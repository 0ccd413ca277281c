"""The unit of work that threads or a cluster run: fit some candidates on one fold, and score them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from sklearn import config_context

from foldwise.domain.core.arrays import Arrays, Floats, Rows
from foldwise.domain.core.predictions import Predictions
from foldwise.domain.core.target import Target
from foldwise.domain.evaluation.search.grid import Candidate
from foldwise.domain.learners.estimators import FittedEstimator
from foldwise.domain.learners.sklearn import cause_of
from foldwise.domain.metrics.registry import resolve_metrics
from foldwise.domain.metrics.scoring import score
from foldwise.domain.resampling.fold import Fold
from foldwise.domain.tasks.task import Task
from foldwise.domain.trees.candidates import predict_candidates
from foldwise.domain.trees.params import TreeParams


class Trial(NamedTuple):
    candidates: Sequence[Candidate]
    """Trees that can share their growing, or one other model at several thresholds and ensemble sizes."""
    fold: Fold
    metrics: Sequence[str]
    beta: float
    threads: int = 1


def run_trial(task: Task, trial: Trial) -> Arrays:
    """Scores as (candidates, metrics) and the test rows' predictions; or only `error`."""
    train, test = trial.fold
    if task.weight is not None and not task.weight[train].any():
        return {"error": np.array("Every row of a training part has weight 0.")}
    rows = np.concatenate([test, train])
    fits = {candidate.fit: candidate for candidate in trial.candidates}
    converged = True
    if isinstance(trial.candidates[0].settings, TreeParams):
        trees = [fit.settings for fit in fits.values() if isinstance(fit.settings, TreeParams)]
        predictions, n_leaves = predict_candidates(task, train, rows, trees, trial.threads)
    else:
        try:
            predictions, converged = _by_estimator(task, list(fits.values()), train, rows)
        except Exception as error:  # scikit-learn's learners fail in many ways, and the search goes on.
            return {"error": np.array(cause_of(error))}
        if not np.isfinite(predictions.values).all():
            return {"error": np.array("The model predicts values that are not finite numbers.")}
        n_leaves = np.full(len(fits), np.nan)
    model_of = {fit: model for model, fit in enumerate(fits)}
    models = [model_of[candidate.fit] for candidate in trial.candidates]
    predictions = _decided(predictions, models, trial.candidates, task.target)

    def scored(rows: Rows, part: Predictions) -> Floats:
        return score(metrics, task.target, task.y[rows], part, task.weights_at(rows)).T

    metrics = resolve_metrics(trial.metrics, task.target, trial.beta)
    tested = predictions.at(slice(len(test))).trimmed()
    return {
        "test": scored(test, tested),
        "train": scored(train, predictions.at(slice(len(test), None))),
        "n_leaves": n_leaves[models].astype(np.float64),
        "converged": np.array(converged),
        **tested.to_arrays(),
    }


def _by_estimator(task: Task, fits: Sequence[Candidate], train: Rows, rows: Rows) -> tuple[Predictions, bool]:
    """Also whether it converged. Of an ensemble at several sizes, only the largest is fitted."""
    settings = [fit.settings for fit in fits if isinstance(fit.settings, dict)]
    largest = max(settings, key=lambda params: params.get("n_estimators", 0))
    # The POST checked the parameters, and an ensemble would check them again for each tree.
    with config_context(skip_parameter_validation=True):
        model = FittedEstimator.fit(fits[0].algorithm, largest, task, train)
    sized = [model.with_first_trees(params.get("n_estimators")) for params in settings]
    parts = [each.predict(task.features, rows) for each in sized]
    return Predictions.joined(parts, axis=0), model.converged


def _decided(
    fitted: Predictions, models: list[int], candidates: Sequence[Candidate], target: Target
) -> Predictions:
    """One model for each candidate, with the classes that its threshold decides on."""
    predictions = fitted if len(models) == len(fitted.index) else fitted.of_models(models)
    if not target.classes:
        return predictions
    thresholds = list(dict.fromkeys(candidate.threshold for candidate in candidates))
    labels = np.concatenate(
        [
            replace(target, threshold=t).decide(fitted.values)
            if t is not None or fitted.labels is None
            else fitted.labels
            for t in thresholds
        ]
    )
    if len(thresholds) == 1:
        return replace(predictions, labels=labels)
    starts = np.array([[thresholds.index(c.threshold) * len(fitted.values)] for c in candidates], np.int32)
    return Predictions(np.tile(fitted.values, (len(thresholds), 1)), predictions.index + starts, labels)
