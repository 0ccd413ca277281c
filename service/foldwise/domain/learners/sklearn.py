"""scikit-learn's learners by name, and what each can take."""

import inspect
import warnings
from collections.abc import Mapping
from typing import Any, NamedTuple

import joblib
import numpy as np
import sklearn.ensemble._forest
import sklearn.tree._classes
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
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from sklearn.utils import get_tags
from sklearn.utils.validation import has_fit_parameter

from foldwise.domain.core.arrays import Floats
from foldwise.domain.core.errors import InvalidInput, quoted, unknown
from foldwise.domain.core.limits import Limits
from foldwise.domain.core.target import class_by_key, class_position
from foldwise.domain.resampling.fold import Folds
from foldwise.domain.tasks.matrix import encoded_width
from foldwise.domain.tasks.task import Task

# Warnings cannot be caught by thread, so convergence is read from the fitted model instead.
warnings.filterwarnings("ignore", category=ConvergenceWarning)

# For each of its trees a forest repeats work in Python, while it holds the GIL that other folds need: it
# inspects the tree's signature, checks the classes that it has itself encoded, and rebuilds the process's
# warning filters for workers that it does not have here.
sklearn.tree._classes.check_classification_targets = lambda y: None
sklearn.ensemble._forest.Parallel, sklearn.ensemble._forest.delayed = joblib.Parallel, joblib.delayed
for _tree in (DecisionTreeClassifier, DecisionTreeRegressor):
    _tree.__init__.__signature__ = inspect.signature(_tree.__init__)


class _Learner(NamedTuple):
    classification: Any
    regression: Any
    scaled: bool = False


LEARNERS = {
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
# A sparse matrix pays where at most one cell in so many is filled, and the columns are many.
_LEAST_SPARSENESS, _MANY_COLUMNS = 4, 1_000
_SPARSE_SOLVERS = ("lbfgs", "liblinear", "newton-cg")
# L-BFGS keeps its last ten steps and gradients, and a few more arrays as long as the coefficients.
_COEFFICIENT_COPIES = 25


def takes_sparse(algorithm: str, params: Mapping[str, Any], task: Task) -> bool:
    """Only where nothing but rounding differs. Ridge, for one, would stop short of the exact solution."""
    is_logistic = algorithm == "logistic_regression" and params.get("solver", "lbfgs") in _SPARSE_SOLVERS
    least_width = max(_MANY_COLUMNS, _LEAST_SPARSENESS * len(task.features))
    return (algorithm == "svm" or is_logistic) and encoded_width(task.features) >= least_width


def check_learner(algorithm: str, task: Task, limits: Limits, *, is_sparse: bool) -> None:
    """Refuse a problem that this learner cannot take, whatever its other parameters."""
    estimator, preprocess = new_estimator(algorithm, {}, task), task.spec.preprocess
    if preprocess.encode == "native":
        raise InvalidInput(f'{algorithm} needs one-hot coding; encode "native" is for trees.')
    if task.weight is not None and not has_fit_parameter(estimator, "sample_weight"):
        raise InvalidInput(f"{algorithm} cannot fit with sample weights; leave out weight.")
    if not get_tags(estimator).input_tags.allow_nan:
        for column in task.features:
            filled = column.name in preprocess.fill or preprocess.imputation(column.name, "mean") != "none"
            if column.type != "categorical" and column.n_missing and not filled:
                raise InvalidInput(
                    f"{algorithm} cannot take the missing cells of {quoted(column.name)}; impute them."
                )
    width = encoded_width(task.features)
    n_cells = len(task.rows) * width
    if is_sparse:
        n_coefficients = _COEFFICIENT_COPIES * width * max(len(task.target.classes), 1)
        n_cells = min(n_cells, len(task.rows) * len(task.features) + n_coefficients)
    limits.check("max_encoded_cells", n_cells, f"One-hot coding for {algorithm} makes {n_cells:,} cells")


def check_params(algorithm: str, params: Mapping[str, Any], task: Task) -> None:
    known = new_estimator(algorithm, {}, task).get_params().keys()
    for name in params:
        if name not in known:
            raise unknown(f"{algorithm} parameter", name, sorted(known - _WITHHELD))
        if name in _WITHHELD:
            raise InvalidInput(f"Foldwise itself sees to what {quoted(name)} does; leave it out.")
    try:
        new_estimator(algorithm, params, task)._validate_params()
    except ValueError as error:
        raise InvalidInput(str(error).replace(". Got ", "; got ")) from None


def foreseen_fault(algorithm: str, params: Mapping[str, Any], task: Task, folds: Folds) -> str | None:
    """Why these parameters, each of them valid, are sure to fail."""
    estimator = new_estimator(algorithm, params, task)
    if algorithm == "knn" and (estimator.n_neighbors or 0) > (n_train := folds.sizes()[:, 0].min()):
        return f"n_neighbors is {estimator.n_neighbors:,}, but a training part has only {n_train:,} rows."
    if algorithm in _REHEARSED:
        y = np.arange(6.0) % min(len(task.target.classes) or 3, 3)
        try:
            for_classes_of(y, estimator).set_params(max_iter=1).fit(np.eye(6, 2), y)
        except Exception as error:  # As in a search, it may be of any kind.
            return cause_of(error)
    return None


def cause_of(error: Exception) -> str:
    """scikit-learn's first line. The others give advice on its own classes."""
    return str(error).strip().partition("\n")[0][:500] or type(error).__name__


def new_estimator(algorithm: str, params: Mapping[str, Any], task: Task) -> Any:
    target = task.target
    kind = getattr(LEARNERS[algorithm], target.task)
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
        estimator.random_state = task.spec.seed
    return estimator


def for_classes_of(y: Floats, estimator: Any) -> Any:
    """scikit-learn refuses a weight for a class that the training rows lack."""
    if isinstance(weights := getattr(estimator, "class_weight", None), dict):
        estimator.class_weight = {label: weight for label, weight in weights.items() if label in y}
    return estimator
