"""scikit-learn's learners, with the preprocessing that each needs."""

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
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR
from sklearn.utils import get_tags
from sklearn.utils.validation import has_fit_parameter

from foldwise.domain.arrays import Floats, Rows
from foldwise.domain.errors import InvalidInput, quoted, unknown
from foldwise.domain.learning.matrix import Encoder, encoded_width
from foldwise.domain.learning.problem import Problem
from foldwise.domain.limits import Limits
from foldwise.domain.predictions import Predictions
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
    "linear_regression": _Learner(None, LinearRegression),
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
    known = _estimator(algorithm, {}, problem).get_params().keys() - _WITHHELD
    for name in params:
        if name not in known:
            raise unknown(f"{algorithm} parameter", name, sorted(known))
    try:
        _estimator(algorithm, params, problem)._validate_params()
    except ValueError as error:
        raise InvalidInput(str(error).replace(". Got ", "; got ")) from None


def _estimator(algorithm: str, params: Mapping[str, Any], problem: Problem) -> Any:
    target = problem.target
    kind = getattr(_LEARNERS[algorithm], target.task)
    if kind is None:
        raise InvalidInput(
            f"{algorithm} is not for {target.task}, which is the task of {quoted(target.name)}."
        )
    estimator = kind()
    if hasattr(estimator, "random_state"):
        estimator.random_state = problem.spec.seed
    # The learner sees each class by its position.
    for name, value in params.items():
        if name == "class_weight" and isinstance(value, dict):
            value = {class_by_key(target.classes, key): weight for key, weight in value.items()}
        elif name == "constant" and target.classes and value is not None:
            value = class_position(target.classes, value, name)
        setattr(estimator, name, value)
    return estimator


@dataclass(frozen=True, eq=False)
class FittedEstimator:
    features: tuple[Column, ...]
    """Their names, types and categories, without their cells."""
    target: Target
    encoder: Encoder
    scaler: Any
    estimator: Any
    calibrated: Any
    """Gives the probabilities for a classifier that has only margins."""

    @classmethod
    def fit(cls, algorithm: str, params: Mapping[str, Any], problem: Problem, train: Rows) -> Self:
        encoder = Encoder.learn(problem, train)
        x, y, scaler = encoder.encode(problem.features, train), problem.y[train], None
        scale = problem.spec.preprocess.scale
        if (n_numeric := len(encoder.numeric)) and (_LEARNERS[algorithm].scaled if scale is None else scale):
            scaler = StandardScaler()
            x[:, :n_numeric] = scaler.fit_transform(x[:, :n_numeric])
        estimator, calibrated = _estimator(algorithm, params, problem), None
        weights = {} if problem.weight is None else {"sample_weight": problem.weight[train]}
        if problem.target.classes:
            y = y.astype(np.int32)
        if problem.target.classes and not hasattr(estimator, "predict_proba"):
            calibrated = CalibratedClassifierCV(estimator, cv=_calibration_folds(y), ensemble=False)
            estimator = calibrated.fit(x, y, **weights).calibrated_classifiers_[0].estimator
        else:
            estimator.fit(x, y, **weights)
        features = tuple(replace(column, values=np.empty(0)) for column in problem.features)
        return cls(features, problem.target, encoder, scaler, estimator, calibrated)

    @property
    def converged(self) -> bool:
        allowed, used = getattr(self.estimator, "max_iter", None), getattr(self.estimator, "n_iter_", None)
        return allowed is None or allowed < 0 or used is None or bool(np.max(used) < allowed)

    def predict(self, features: Sequence[Column], rows: Rows) -> Predictions:
        x = self.encoder.encode(features, rows)
        if self.scaler is not None:
            n_numeric = len(self.encoder.numeric)
            x[:, :n_numeric] = self.scaler.transform(x[:, :n_numeric])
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
