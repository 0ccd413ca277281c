"""Compute a learning curve: the winner's scores when it is fitted on growing shares of the rows."""

import math

import numpy as np

from foldwise.domain.core.arrays import Rows
from foldwise.domain.evaluation.request import LearningCurvePlan
from foldwise.domain.evaluation.result import LearningCurve, LearningPoint
from foldwise.domain.evaluation.search.scores import defined_mean, defined_std
from foldwise.domain.evaluation.search.trials import Trials
from foldwise.domain.evaluation.setup.grid import Candidate
from foldwise.domain.evaluation.setup.study import Study, count_curve_folds
from foldwise.domain.metrics.metric import defined
from foldwise.domain.resampling.fold import Fold
from foldwise.domain.resampling.plans import KFold


def learning_curve(trials: Trials, winner: Candidate, plan: LearningCurvePlan) -> LearningCurve:
    study = trials.study
    folds = _folds(study)
    points = []
    for share in sorted(plan.shares):
        smaller = [Fold(_subsample(fold.train, share, study), fold.test) for fold in folds]
        # A model may fail on few rows, as knn does with fewer than its neighbours: that point is undefined.
        train, test = np.transpose(
            [
                (np.nan, np.nan) if "error" in outcome else (outcome["train"][0, 0], outcome["test"][0, 0])
                for outcome in trials.run([[winner]], smaller)
            ]
        )
        point = LearningPoint(
            share=share,
            n_train=round(float(np.mean([len(fold.train) for fold in smaller]))),
            train=defined(float(defined_mean(train))),
            test=defined(float(defined_mean(test))),
            test_std=defined(float(defined_std(test))),
        )
        points.append(point)
    return LearningCurve(metric=study.metrics[0].name, points=points)


def _folds(study: Study) -> list[Fold]:
    plan = study.plan
    folds = study.folds
    count = count_curve_folds(plan, folds)
    if plan.exhaustive and count < len(folds):
        k_fold = KFold(k=count, group_by=plan.group_column, seed=study.request.seed)
        folds = k_fold.make_folds(study.split_data)
    return [folds[number] for number in range(count)]


def _subsample(train: Rows, share: float, study: Study) -> Rows:
    """Take the latest rows of a time series, or else a random subset that every larger share contains."""
    count = math.ceil(share * len(train))
    if study.plan.ordered:
        return train[-count:]
    random = np.random.default_rng(study.request.seed)
    if study.plan.group_column is None:
        return train[np.sort(random.permutation(len(train))[:count])]
    # More data would bring more subjects, so a share takes whole groups.
    groups = study.split_data.at(train).groups(study.plan.group_column)
    n_groups = int(groups.max()) + 1
    return train[random.permutation(n_groups)[groups] < math.ceil(share * n_groups)]
