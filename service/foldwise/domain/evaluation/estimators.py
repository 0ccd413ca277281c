"""scikit-learn's learners, with the preprocessing that each needs."""

import copy
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.calibration import CalibratedClassifierCV
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.ensemble import (
    GradientBoostingClassifier,
    GradientBoostingRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge, RidgeClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.svm import SVC, SVR
from sklearn.utils import get_tags
from sklearn.utils.validation import has_fit_parameter

from foldwise.domain.arrays import Floats, Rows
from foldwise.domain.errors import InvalidInput, quoted, unknown
from foldwise.domain.learning.matrix import Encoder, encoded_width
from foldwise.domain.learning.problem import Problem
from foldwise.domain.learning.scaling import Scaling
from foldwise.domain.limits import Limits
from foldwise.domain.predictions import Predictions
from foldwise.domain.resampling.fold import Folds
from foldwise.domain.table import Column
from foldwise.domain.target import Target, class_by_key, class_position

# Warnings cannot be caught by thread, so convergence is read from the fitted model instead.
warnings.filterwarnings("ignore", category=ConvergenceWarning)


class _Learner(NamedTuple):
    classification: Any
    regression: Any
    scaled: bool = False


_LEARNERS = {
    "logistic_regression": _Learner(LogisticRegression, None, scaled=True),
    # Scaling changes no prediction on paper, but its solver drops columns far narrower than the widest.
    "linear_regression": _Learner(None, LinearRegression, scaled=True),
    "ridge": _Learner(RidgeClassifier, Ridge, scaled=True),
    "knn": _Learner(KNeighborsClassifier, KNeighborsRegressor, scaled=True),
    "naive_bayes": _Learner(GaussianNB, None),
    "svm": _Learner(SVC, SVR, scaled=True),
    "random_forest": _Learner(RandomForestClassifier, RandomForestRegressor),
    "gradient_boosting": _Learner(GradientBoostingClassifier, GradientBoostingRegressor),
    "dummy": _Learner(DummyClassifier, DummyRegressor),
}
# These steer the process and not the model.
_WITHHELD = {"n_jobs", "verbose", "warm_start", "copy_X", "cache_size", "probability"}
# Whether their parameters go together does not depend on the table, so a few made-up rows can tell.
_REHEARSED = {"logistic_regression", "ridge", "svm"}
_CALIBRATION_FOLDS = 3


def check_learner(algorithm: str, problem: Problem, limits: Limits) -> None:
    """Refuse a problem that this learner cannot take, whatever its parameters."""
    estimator, preprocess = _estimator(algorithm, {}, problem), problem.spec.preprocess
    if preprocess.encode == "native":
        raise InvalidInput(f'{algorithm} needs one-hot coding; encode "native" is for trees.')
    if problem.weight is not None and not has_fit_parameter(estimator, "sample_weight"):
        raise InvalidInput(f"{algorithm} cannot fit with sample weights; leave out weight.")
    if not get_tags(estimator).input_tags.allow_nan:
        for column in problem.features:
            filled = column.name in preprocess.fill or preprocess.imputation(column.name, "mean") != "none"
            if column.type != "categorical" and column.n_missing and not filled:
                raise InvalidInput(
                    f"{algorithm} cannot take the missing cells of {quoted(column.name)}; impute them."
                )
    n_cells = len(problem.rows) * encoded_width(problem.features)
    limits.check("max_encoded_cells", n_cells, f"One-hot coding for {algorithm} makes {n_cells:,} cells")


def check_params(algorithm: str, params: Mapping[str, Any], problem: Problem) -> None:
    known = _estimator(algorithm, {}, problem).get_params().keys()
    for name in params:
        if name not in known:
            raise unknown(f"{algorithm} parameter", name, sorted(known - _WITHHELD))
        if name in _WITHHELD:
            raise InvalidInput(f"Foldwise itself sees to what {quoted(name)} does; leave it out.")
    try:
        _estimator(algorithm, params, problem)._validate_params()
    except ValueError as error:
        raise InvalidInput(str(error).replace(". Got ", "; got ")) from None


def foreseen_fault(algorithm: str, params: Mapping[str, Any], problem: Problem, folds: Folds) -> str | None:
    """Why these parameters, each of them valid, are sure to fail."""
    estimator = _estimator(algorithm, params, problem)
    if algorithm == "knn" and (estimator.n_neighbors or 0) > (n_train := folds.sizes()[:, 0].min()):
        return f"n_neighbors is {estimator.n_neighbors:,}, but a training part has only {n_train:,} rows."
    if algorithm in _REHEARSED:
        y = np.arange(6.0) % min(len(problem.target.classes) or 3, 3)
        try:
            _for_classes_of(y, estimator).set_params(max_iter=1).fit(np.eye(6, 2), y)
        except Exception as error:  # As in a search, it may be of any kind.
            return cause_of(error)
    return None


def cause_of(error: Exception) -> str:
    """scikit-learn's first line. The others give advice on its own classes."""
    return str(error).strip().partition("\n")[0][:500] or type(error).__name__


def _estimator(algorithm: str, params: Mapping[str, Any], problem: Problem) -> Any:
    target = problem.target
    kind = getattr(_LEARNERS[algorithm], target.task)
    if kind is None:
        raise InvalidInput(
            f"{algorithm} is not for {target.task}, which is the task of {quoted(target.name)}."
        )
    estimator = kind()
    # The learner sees each class by its position.
    for name, value in params.items():
        if name == "class_weight" and isinstance(value, dict):
            value = {class_by_key(target.classes, key): weight for key, weight in value.items()}
        elif name == "constant" and target.classes and value is not None:
            value = class_position(target.classes, value, name)
        setattr(estimator, name, value)
    if getattr(estimator, "random_state", 0) is None:
        estimator.random_state = problem.spec.seed
    return estimator


def _for_classes_of(y: Floats, estimator: Any) -> Any:
    """scikit-learn refuses a weight for a class that the training rows lack."""
    if isinstance(weights := getattr(estimator, "class_weight", None), dict):
        estimator.class_weight = {label: weight for label, weight in weights.items() if label in y}
    return estimator


@dataclass(frozen=True, eq=False)
class FittedEstimator:
    features: tuple[Column, ...]
    """Their names, types and categories, without their cells."""
    target: Target
    encoder: Encoder
    scaling: Scaling | None
    estimator: Any
    calibrated: Any
    """Gives the probabilities for a classifier that has only margins."""

    @classmethod
    def fit(cls, algorithm: str, params: Mapping[str, Any], problem: Problem, train: Rows) -> Self:
        if problem.weight is not None:
            # libsvm loses count of its classes when all rows of one have no weight.
            train = train[problem.weight[train] > 0]
        encoder, classes = Encoder.learn(problem, train), problem.target.classes
        x, y, scaling = encoder.encode(problem.features, train), problem.y[train], None
        if encoder.numeric and (scale := problem.spec.preprocess.scale) is not False:
            scales_all = scale or _LEARNERS[algorithm].scaled
            scaling = Scaling.learn(x[:, : len(encoder.numeric)], only_extreme=not scales_all)
            scaling.apply(x)
        estimator, calibrated = _for_classes_of(y, _estimator(algorithm, params, problem)), None
        weights = {} if problem.weight is None else {"sample_weight": problem.weight[train]}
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
        features = tuple(replace(column, values=np.empty(0)) for column in problem.features)
        return cls(features, problem.target, encoder, scaling, estimator, calibrated)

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
        x = self.encoder.encode(features, rows)
        if self.scaling is not None:
            self.scaling.apply(x)
        if not self.target.classes:
            return Predictions.of_one_model(np.asarray(self.estimator.predict(x), dtype=np.float64)[:, None])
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
