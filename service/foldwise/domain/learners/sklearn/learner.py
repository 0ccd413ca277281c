"""What the learners that scikit-learn fits have in common."""

import warnings
from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, ClassVar, TypeAlias

import numpy as np
from sklearn import config_context
from sklearn.calibration import CalibratedClassifierCV
from sklearn.exceptions import ConvergenceWarning

from foldwise.domain.core.arrays import Codes, Floats, Rows
from foldwise.domain.core.errors import InvalidInput, quoted, unknown
from foldwise.domain.core.limits import Limits
from foldwise.domain.core.schema import Finding, TaskType
from foldwise.domain.core.target import class_by_key
from foldwise.domain.learners.base import CandidatePredictions, FitFailed, Learner
from foldwise.domain.learners.model import Model
from foldwise.domain.learners.sklearn.constant import ConstantModel
from foldwise.domain.learners.sklearn.encoding import Encoder, Matrix, encoded_width
from foldwise.domain.learners.sklearn.model import MatrixModel
from foldwise.domain.learners.sklearn.scaling import ScalingRule
from foldwise.domain.tasks.task import Task

# Warnings cannot be caught by thread, so convergence is read from the fitted estimator instead.
warnings.filterwarnings("ignore", category=ConvergenceWarning)

EstimatorParams: TypeAlias = dict[str, Any]
Estimator: TypeAlias = Any

# These steer the process and not the model, or would name the columns of a matrix that users never see.
WITHHELD = {"n_jobs", "verbose", "warm_start", "copy_X", "cache_size", "probability", "categorical_features"}
# A sparse matrix pays where the columns are many, and at most one cell in four is filled.
_MIN_SPARSE_WIDTH = 1_000
_MIN_COLUMNS_PER_FEATURE = 4
# L-BFGS keeps its last ten steps and gradients, and a few more arrays as long as the coefficients.
_COEFFICIENT_COPIES = 25
_CALIBRATION_FOLDS = 3


@dataclass(frozen=True, eq=False)
class TrainingData:
    """One training part, encoded."""

    task: Task
    encoder: Encoder
    x: Matrix
    y: Floats | Codes
    weights: dict[str, Floats]
    """The keyword argument `sample_weight`, if the task has weights."""
    classes: Codes

    def model_fields(self, estimator: Estimator = None) -> dict[str, Any]:
        """The fields that every `MatrixModel` has."""
        allowed = getattr(estimator, "max_iter", None)
        used = getattr(estimator, "n_iter_", None)
        return {
            "features": self.encoder.features,
            "target": self.task.target,
            "encoder": self.encoder,
            "classes": self.classes,
            "converged": allowed is None or allowed < 0 or used is None or bool(np.max(used) < allowed),
        }


class SklearnLearner(Learner[EstimatorParams]):
    estimators: ClassVar[Mapping[TaskType, type]]
    """scikit-learn's class for each type of task."""
    needs_scaling: ClassVar[bool] = False

    def __init__(self) -> None:
        self.task_types = tuple(self.estimators)

    @abstractmethod
    def fit_encoded(self, estimator: Estimator, data: TrainingData) -> MatrixModel:
        """Fit the estimator, and copy what it has learned into a model."""

    def allows_sparse(self, params: Mapping[str, Any]) -> bool:
        """Whether a sparse matrix changes nothing but rounding. Ridge, for one, would stop short."""
        return False

    def new_estimator(self, params: Mapping[str, Any], task: Task) -> Estimator:
        estimator = self.estimators[task.target.task]()
        for name, value in params.items():
            if name == "class_weight" and isinstance(value, dict):
                # The estimator sees each class by its position.
                value = {class_by_key(task.target.classes, key): weight for key, weight in value.items()}
            setattr(estimator, name, value)
        if getattr(estimator, "random_state", 0) is None:
            estimator.random_state = task.spec.seed
        return estimator

    def check_params(self, given: Mapping[str, Any], task: Task) -> None:
        """Refuse a name or a value that the estimator does not take."""
        known = self.estimators[task.target.task]().get_params().keys()
        for name in given:
            if name not in known:
                raise unknown(f"{self.name} parameter", name, sorted(known - WITHHELD))
            if name in WITHHELD:
                raise InvalidInput(f"Foldwise sets {quoted(name)} itself; leave it out.")
        try:
            # scikit-learn has no public way to check parameters without fitting.
            self.new_estimator(given, task)._validate_params()
        except ValueError as error:
            raise InvalidInput(str(error).replace(". Got ", "; got ")) from None

    def resolve(self, given: Mapping[str, Any], task: Task, limits: Limits) -> EstimatorParams:
        self.check_params(given, task)
        n_cells = self._count_cells(given, task)
        limits.check("max_encoded_cells", n_cells, f"One-hot coding for {self.name} makes {n_cells:,} cells")
        return dict(given)

    def describe(self, params: EstimatorParams) -> dict[str, Any]:
        return params

    def fit(self, task: Task, rows: Rows, params: EstimatorParams, threads: int = 1) -> MatrixModel:
        # `resolve` has checked the parameters, and an ensemble would check them again for each tree.
        with failures_named(), config_context(skip_parameter_validation=True):
            data = self._encode(task, rows, params)
            estimator = self.new_estimator(params, task)
            if len(data.classes) == 1:
                # Most estimators refuse a single class, which the first part of a time series may well hold.
                return ConstantModel(**data.model_fields(), values=np.ones(1))
            return self.fit_encoded(_for_classes(estimator, data.classes), data)

    def fit_candidates(
        self, task: Task, train: Rows, candidates: Sequence[EstimatorParams]
    ) -> list[MatrixModel]:
        return [self.fit(task, train, params) for params in candidates]

    def predict_candidates(
        self, task: Task, train: Rows, rows: Rows, candidates: Sequence[EstimatorParams], threads: int = 1
    ) -> CandidatePredictions:
        models = self.fit_candidates(task, train, candidates)
        predicted = CandidatePredictions.of_models(models, task, rows)
        return predicted._replace(converged=all(model.converged for model in models))

    def findings(self, model: Model, params: EstimatorParams) -> list[Finding]:
        if isinstance(model, MatrixModel) and not model.converged:
            return [Finding(code="not_converged", message="The solver did not converge; raise max_iter.")]
        return []

    def check_on_dummy_rows(self, task: Task, params: EstimatorParams) -> None:
        """Some parameters are each valid but do not go together, which a fit on any six rows shows."""
        y = np.arange(6) % min(len(task.target.classes) or 3, 3)
        estimator = _for_classes(self.new_estimator(params, task), y.astype(np.int32))
        with failures_named():
            estimator.set_params(max_iter=1).fit(np.eye(6, 2), y)

    def _is_sparse(self, params: Mapping[str, Any], task: Task) -> bool:
        min_width = max(_MIN_SPARSE_WIDTH, _MIN_COLUMNS_PER_FEATURE * len(task.features))
        return self.allows_sparse(params) and encoded_width(task.features) >= min_width

    def _count_cells(self, params: Mapping[str, Any], task: Task) -> int:
        width = encoded_width(task.features)
        n_dense = len(task.rows) * width
        if not self._is_sparse(params, task):
            return n_dense
        n_coefficients = _COEFFICIENT_COPIES * width * max(len(task.target.classes), 1)
        return min(n_dense, len(task.rows) * len(task.features) + n_coefficients)

    def _encode(self, task: Task, rows: Rows, params: EstimatorParams) -> TrainingData:
        weights = {}
        if task.weight is not None:
            # libsvm loses count of its classes when all rows of one have no weight.
            rows = rows[task.weight[rows] > 0]
            weights["sample_weight"] = task.weights_in_rows(rows)
        scale = task.spec.preprocess.scale
        rule = ScalingRule(
            "none" if scale is False else "all" if scale or self.needs_scaling else "extreme",
            centre=bool(params.get("fit_intercept", True)) or task.follows_first_release,
        )
        encoder, x = Encoder.fit_transform(task, rows, rule, self._is_sparse(params, task))
        if not task.target.classes:
            return TrainingData(task, encoder, x, task.y[rows], weights, np.empty(0, np.int32))
        y = task.y[rows].astype(np.int32)
        return TrainingData(task, encoder, x, y, weights, np.flatnonzero(np.bincount(y)).astype(np.int32))


@contextmanager
def failures_named() -> Iterator[None]:
    """scikit-learn's estimators fail in many ways. Only the first line of a message concerns our users."""
    try:
        yield
    except Exception as error:
        raise FitFailed(str(error).strip().partition("\n")[0][:500] or type(error).__name__) from error


def fit_with_platt_scaling(estimator: Estimator, data: TrainingData) -> tuple[Estimator, Floats]:
    """A classifier that has only margins, fitted on all rows, and the sigmoids that give it probabilities."""
    # Margins of held-out rows calibrate best, but a class of one row cannot be held out.
    n_folds = min(_CALIBRATION_FOLDS, int(np.unique(data.y, return_counts=True)[1].min()))
    every_row = np.arange(len(data.y))
    folds = n_folds if n_folds > 1 else [(every_row, every_row)]
    calibration = CalibratedClassifierCV(estimator, cv=folds, ensemble=False)
    (fitted,) = calibration.fit(data.x, data.y, **data.weights).calibrated_classifiers_
    return fitted.estimator, np.array([(one.a_, one.b_) for one in fitted.calibrators], np.float64)


def _for_classes(estimator: Estimator, classes: Codes) -> Estimator:
    """scikit-learn refuses a weight for a class that the training rows lack."""
    if isinstance(weights := getattr(estimator, "class_weight", None), dict):
        estimator.class_weight = {label: weight for label, weight in weights.items() if label in classes}
    return estimator
