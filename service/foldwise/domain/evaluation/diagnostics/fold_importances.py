"""A winner's permutation importances: fit it on each fold again, and shuffle that fold's held-out rows."""

from math import ceil
from typing import NamedTuple

import numpy as np

from foldwise.domain.core.arrays import Arrays, Floats
from foldwise.domain.core.predictions import Predictions
from foldwise.domain.core.table import Table, columns_at
from foldwise.domain.evaluation.diagnostics.permutation import permutation_losses
from foldwise.domain.evaluation.estimates.held_out import LEVEL
from foldwise.domain.evaluation.result import PermutationImportance
from foldwise.domain.evaluation.search.scores import defined_mean
from foldwise.domain.evaluation.search.trials import Trials
from foldwise.domain.evaluation.setup.grid import Candidate
from foldwise.domain.evaluation.setup.study import Study, count_curve_folds
from foldwise.domain.learners.base import FitFailed
from foldwise.domain.metrics.intervals.corrected_t import corrected_spread
from foldwise.domain.metrics.metric import Metric, defined
from foldwise.domain.metrics.registry import find_metric
from foldwise.domain.metrics.scoring import score
from foldwise.domain.resampling.fold import Fold, FoldDesign
from foldwise.domain.resampling.plans import KFold
from foldwise.domain.tasks.task import Task

# Over all folds, each feature is shuffled among about this many rows. A small table is shuffled repeatedly.
_MIN_SHUFFLED_ROWS = 1_000
_MAX_SHUFFLED_ROWS = 20_000
_MAX_REPEATS = 10
# A fold of one row or one group leaves little to shuffle, so this many plain folds stand in for such a plan.
_STAND_IN_FOLDS = 5


class _Unit(NamedTuple):
    winner: Candidate
    fold: Fold
    metric: str
    beta: float
    repeats: int
    seed: int
    threads: int


def fold_importances(trials: Trials, winner: Candidate) -> list[PermutationImportance]:
    """Return an entry for each feature, by the job's first metric, the most important first."""
    study = trials.study
    request = study.request
    folds, design = _folds(study)
    random = np.random.default_rng(request.seed)
    most = _MAX_SHUFFLED_ROWS // len(folds)
    folds = [
        Fold(train, test if len(test) <= most else np.sort(random.choice(test, most, replace=False)))
        for train, test in folds
    ]
    repeats = min(ceil(_MIN_SHUFFLED_ROWS / sum(len(fold.test) for fold in folds)), _MAX_REPEATS)
    threads = max(1, trials.executor.threads // len(folds))
    units = [
        _Unit(winner, fold, study.metrics[0].name, request.beta, repeats, request.seed + number, threads)
        for number, fold in enumerate(folds)
    ]
    losses = np.column_stack([outcome["losses"] for outcome in trials.map(_fit_and_shuffle, units)])
    entries = [
        _summary(feature.name, by_fold, design)
        for feature, by_fold in zip(study.task.features, losses, strict=True)
    ]
    return sorted(entries, key=lambda entry: -(entry.importance or 0))


def _folds(study: Study) -> tuple[list[Fold], FoldDesign]:
    plan = study.plan
    folds = study.folds
    count = count_curve_folds(plan, folds)
    if plan.exhaustive:
        count = min(count, _STAND_IN_FOLDS)
        plan = KFold(k=count, group_by=plan.group_column, seed=study.request.seed)
        folds = plan.make_folds(study.split_data)
    chosen = [folds[number] for number in range(count)]
    n_train, n_test = np.transpose([(len(train), len(test)) for train, test in chosen])
    passes = max(1, plan.n_repeats * count // len(folds))
    design = plan.variance_correction(n_train, n_test)
    return chosen, design._replace(passes=min(design.passes, passes))


def _fit_and_shuffle(task: Task, unit: _Unit) -> Arrays:
    """Return each feature's mean loss of score on one fold. NaN marks a fold that cannot be scored."""
    winner = unit.winner
    task = winner.deciding(task)
    train, test = unit.fold
    y = task.y[test]
    weights = task.weights_at(test)
    table = Table(columns_at(task.features, test), len(test))
    metric = find_metric(unit.metric, unit.beta)
    try:
        model = winner.learner.fit(task, train, winner.resolved, unit.threads)
    except FitFailed:
        return {"losses": np.full(len(task.features), np.nan)}

    def scored(metric: Metric, predictions: Predictions) -> float:
        # The model's own target holds the threshold that it chose.
        return float(score([metric], model.target, y, predictions, weights)[0, 0])

    losses = permutation_losses(model, table, scored, metric, unit.repeats, unit.seed, unit.threads)
    return {"losses": np.array([np.mean(losses.get(feature.name, 0.0)) for feature in task.features])}


def _summary(feature: str, by_fold: Floats, design: FoldDesign) -> PermutationImportance:
    mean = defined(float(defined_mean(by_fold)))
    spread = corrected_spread(by_fold, design)
    if mean is None or spread is None:
        return PermutationImportance(feature=feature, importance=mean, ci=None)
    margin = spread.margin(LEVEL)
    return PermutationImportance(feature=feature, importance=mean, ci=(mean - margin, mean + margin))
