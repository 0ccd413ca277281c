"""One of scikit-learn's learners, fitted with the preprocessing that it needs."""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from sklearn.calibration import CalibratedClassifierCV
from sklearn.dummy import DummyClassifier

from foldwise.domain.core.arrays import Floats, Rows
from foldwise.domain.core.predictions import Predictions
from foldwise.domain.core.table import Column
from foldwise.domain.core.target import Target
from foldwise.domain.learners.sklearn import LEARNERS, for_classes_of, new_estimator, takes_sparse
from foldwise.domain.tasks.matrix import Encoder
from foldwise.domain.tasks.scaling import Scaling
from foldwise.domain.tasks.task import Task

# Their trees cannot split a target of extreme unit or origin. These parameters are in the target's unit.
_ENSEMBLES = {"random_forest", "gradient_boosting"}
_IN_TARGET_UNITS = {"ccp_alpha", "min_impurity_decrease", "tol"}
_CALIBRATION_FOLDS = 3


@dataclass(frozen=True, eq=False)
class FittedEstimator:
    features: tuple[Column, ...]
    """Their names, types and categories, without their cells."""
    target: Target
    encoder: Encoder
    scaling: Scaling | None
    target_scaling: Scaling | None
    estimator: Any
    calibrated: Any
    """Gives the probabilities for a classifier that has only margins."""

    @classmethod
    def fit(cls, algorithm: str, params: Mapping[str, Any], task: Task, train: Rows) -> Self:
        if task.weight is not None:
            # libsvm loses count of its classes when all rows of one have no weight.
            train = train[task.weight[train] > 0]
        encoder = Encoder.learn(task, train, is_sparse=takes_sparse(algorithm, params, task))
        x, y, scaling = encoder.numbers(task.features, train), task.y[train], None
        if encoder.numeric and (scale := task.spec.preprocess.scale) is not False:
            scaling = Scaling.learn(x, only_extreme=not (scale or LEARNERS[algorithm].scaled))
            scaling.apply(x)
        x, classes = encoder.with_indicators(x, task.features, train), task.target.classes
        estimator, calibrated = for_classes_of(y, new_estimator(algorithm, params, task)), None
        weights = {} if task.weight is None else {"sample_weight": task.weight[train]}
        target_scaling = None
        if not classes and algorithm in _ENSEMBLES and _IN_TARGET_UNITS.isdisjoint(params):
            target_scaling = Scaling.learn(y[:, None], only_extreme=True)
            target_scaling.apply(y[:, None])
        if classes:
            y = y.astype(np.int32)
            if y.min() == y.max() and algorithm != "dummy":
                # Most learners refuse a single class, which the first part of a time series may well hold.
                estimator = DummyClassifier()
        if classes and not hasattr(estimator, "predict_proba"):
            calibrated = CalibratedClassifierCV(estimator, cv=_calibration_folds(y), ensemble=False)
            estimator = calibrated.fit(x, y, **weights).calibrated_classifiers_[0].estimator
        else:
            estimator.fit(x, y, **weights)
        features = tuple(replace(column, values=np.empty(0)) for column in task.features)
        return cls(features, task.target, encoder, scaling, target_scaling, estimator, calibrated)

    def with_first_trees(self, count: int | None) -> Self:
        """The ensemble as it would be with `n_estimators` of `count`: later trees change no earlier one."""
        if count is None or not hasattr(self.estimator, "estimators_"):
            return self
        smaller = copy.copy(self.estimator)
        smaller.n_estimators, smaller.estimators_ = count, smaller.estimators_[:count]
        return replace(self, estimator=smaller)

    @property
    def converged(self) -> bool:
        allowed, used = getattr(self.estimator, "max_iter", None), getattr(self.estimator, "n_iter_", None)
        return allowed is None or allowed < 0 or used is None or bool(np.max(used) < allowed)

    def predict(self, features: Sequence[Column], rows: Rows) -> Predictions:
        x = self.encoder.numbers(features, rows)
        if self.scaling is not None:
            self.scaling.apply(x)
        x = self.encoder.with_indicators(x, features, rows)
        if not self.target.classes:
            numbers = np.asarray(self.estimator.predict(x), dtype=np.float64)[:, None]
            return Predictions.of_one_model(
                self.target_scaling.undo(numbers) if self.target_scaling else numbers
            )
        probabilities = np.zeros((len(rows), len(self.target.classes)))
        probabilities[:, self.estimator.classes_] = (self.calibrated or self.estimator).predict_proba(x)
        target = self.target
        by_margin = self.calibrated is not None and target.threshold is None and target.costs is None
        labels = self.estimator.predict(x).astype(np.int32) if by_margin else None
        return Predictions.of_one_model(probabilities, labels)


def _calibration_folds(y: Floats) -> Any:
    """Margins of held-out rows calibrate best, but a class of one row cannot be held out."""
    n_folds = min(_CALIBRATION_FOLDS, int(np.unique(y, return_counts=True)[1].min()))
    return n_folds if n_folds > 1 else [(np.arange(len(y)), np.arange(len(y)))]
