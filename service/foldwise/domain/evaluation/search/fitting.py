"""The unit of work that threads or a cluster run: fit some candidates on one fold, and score them."""

import time
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from foldwise.domain.core.arrays import Arrays, Floats, Rows
from foldwise.domain.core.predictions import Predictions
from foldwise.domain.core.target import Target
from foldwise.domain.evaluation.setup.grid import Candidate
from foldwise.domain.learners.base import FitFailed
from foldwise.domain.metrics.registry import resolve_metrics
from foldwise.domain.metrics.scoring import score
from foldwise.domain.resampling.fold import Fold
from foldwise.domain.tasks.task import Task


class Trial(NamedTuple):
    """One unit of work: some candidates, and the fold to fit and score them on."""

    candidates: Sequence[Candidate]
    """Candidates of one learner that can share a fit."""
    fold: Fold
    metrics: Sequence[str]
    beta: float
    threads: int = 1


def run_trial(task: Task, trial: Trial) -> Arrays:
    """Returns the scores, as (candidates, metrics), and the test rows' predictions; or only `error`."""
    started = time.perf_counter()
    train, test = trial.fold
    if task.weight is not None and not task.weight[train].any():
        return {"error": np.array("Every row of a training part has weight 0.")}
    rows = np.concatenate([test, train])
    fits = {candidate.fit: candidate for candidate in trial.candidates}
    learner = trial.candidates[0].learner
    try:
        predictions, n_leaves, converged = learner.predict_candidates(
            task, train, rows, [fit.resolved for fit in fits.values()], trial.threads
        )
    except FitFailed as error:
        return {"error": np.array(str(error))}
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
        "n_leaves": n_leaves[models],
        "converged": np.array(converged),
        **tested.to_arrays(),
        "seconds": np.array(time.perf_counter() - started),
    }


def _decided(
    fitted: Predictions, models: list[int], candidates: Sequence[Candidate], target: Target
) -> Predictions:
    """Return each candidate's predictions, with the classes that its own threshold gives.

    `models` has, for each candidate, the position of its model in `fitted`.
    """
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
