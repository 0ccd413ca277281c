"""Support vector machines, fitted by libsvm."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, ClassVar

import numpy as np
from scipy import sparse
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.svm import SVC, SVR

from foldwise.domain.core.arrays import Codes, Floats, Rows
from foldwise.domain.core.schema import TaskType
from foldwise.domain.learners.base import FitFailed
from foldwise.domain.learners.cost import RoughCost
from foldwise.domain.learners.sklearn.encoding import Matrix
from foldwise.domain.learners.sklearn.learner import (
    Estimator,
    EstimatorParams,
    SklearnLearner,
    TrainingData,
    failures_named,
    fit_with_platt_scaling,
)
from foldwise.domain.learners.sklearn.model import MatrixModel, Output, platt_probabilities
from foldwise.domain.tasks.task import Task

# Below this, trial fits would take a noticeable part of the time that they estimate.
_MIN_ROWS_TO_TRY = 10_000
_TRIAL_ROWS = (500, 2_000)
_TRIAL_ITERATIONS = 20_000


@dataclass(frozen=True, eq=False)
class SvmModel(MatrixModel):
    """The arrays are laid out as the attributes of scikit-learn's `SVC` and `SVR` are."""

    kind = "svm"

    kernel: str
    gamma: float
    degree: int
    coef0: float
    vector_values: Floats
    """With `vector_columns` and `vector_starts`: the support vectors, as compressed sparse rows."""
    vector_columns: Codes
    vector_starts: Codes
    n_support: Codes
    """How many of the support vectors belong to each class."""
    dual_coefficients: Floats
    intercepts: Floats
    sigmoids: Floats
    break_ties: bool

    @cached_property
    def _vectors(self) -> Matrix:
        parts = self.vector_values, self.vector_columns, self.vector_starts
        vectors = sparse.csr_array(parts, shape=(len(self.vector_starts) - 1, self.encoder.width))
        vectors.check_format()
        return vectors if self.encoder.is_sparse else vectors.toarray()

    @property
    def cells_per_row(self) -> int:
        return max(super().cells_per_row, len(self.vector_starts), len(self.classes) ** 2)

    def output(self, x: Matrix, first_row: int) -> Output:
        similarities = self._similarities(x)
        if len(self.classes) > 2:
            return self._one_against_one(similarities)
        margins = similarities @ self.dual_coefficients.T + self.intercepts
        if not self.target.classes:
            return Output(margins)
        return Output(platt_probabilities(margins, self.sigmoids), (margins[:, 0] >= 0).astype(np.int32))

    def _similarities(self, x: Matrix) -> Floats:
        vectors = self._vectors
        if not vectors.shape[0]:
            return np.empty((x.shape[0], 0))
        if self.kernel == "rbf" and not self.encoder.is_sparse:
            # Distances are computed from dot products, which lose their digits far from the origin.
            x, vectors = x - vectors[0], vectors - vectors[0]
        params = {"gamma": self.gamma, "degree": self.degree, "coef0": self.coef0}
        with failures_named():
            return np.asarray(pairwise_kernels(x, vectors, self.kernel, filter_params=True, **params))

    def _one_against_one(self, similarities: Floats) -> Output:
        """Each pair of classes casts a vote. The summed margins order the classes that have equal votes."""
        n_classes = len(self.classes)
        spans = [slice(start, end) for start, end in pairwise([0, *np.cumsum(self.n_support)])]
        by_class = np.array([self.dual_coefficients[:, span] @ similarities[:, span].T for span in spans])
        first, second = np.triu_indices(n_classes, 1)
        margins = by_class[first, second - 1] + by_class[second, first] + self.intercepts[:, None]
        votes, confidence = np.zeros((2, n_classes, len(similarities)))
        np.add.at(votes, first, margins > 0)
        np.add.at(votes, second, margins <= 0)
        np.add.at(confidence, first, margins)
        np.subtract.at(confidence, second, margins)
        # The confidence is squeezed between -1/3 and 1/3, so that it never outweighs a vote.
        scores = votes + confidence / (3 * (np.abs(confidence) + 1))
        labels = (scores if self.break_ties else votes).argmax(axis=0).astype(np.int32)
        return Output(platt_probabilities(scores.T, self.sigmoids), labels)


class SvmLearner(SklearnLearner):
    name = "svm"
    model_type = SvmModel
    estimators: ClassVar[Mapping[TaskType, type]] = {"classification": SVC, "regression": SVR}
    needs_scaling = True
    # The estimate rests on trial fits of the table itself, and errs on the low side.
    least_cost_share = 0.6
    speed_advice = "another algorithm, such as lightgbm, since its time grows with the square of the rows"

    def allows_sparse(self, params: Mapping[str, Any]) -> bool:
        return True

    def check_fit(self, task: Task, rows: Rows, params: EstimatorParams) -> None:
        self.check_on_dummy_rows(task, params)

    def rough_cost(self, task: Task, rows: Rows, candidates: Sequence[EstimatorParams]) -> RoughCost:
        """libsvm computes the kernel between each support vector and each row of a pair of classes."""
        n_classes = len(task.target.classes)
        rows_per_pair = len(rows) * 2 / max(n_classes, 2)
        kernel_seconds = 3e-8 + 7e-10 * len(task.features)
        # The three fits for Platt scaling have two thirds of the rows each.
        n_fits = 1 + 3 * (2 / 3) ** 2 if n_classes else 1
        counts: dict[str, float] = {}
        seconds = []
        for params in candidates:
            kernel = params.get("kernel", "rbf")
            if kernel not in counts:
                counts[kernel] = self._count_support_vectors(task, rows, kernel, candidates)
            n_vectors = counts[kernel]
            if params.get("max_iter", -1) >= 0:
                n_vectors = min(n_vectors, 2 * params["max_iter"])
            seconds.append(5e-3 + n_fits * n_vectors * rows_per_pair * kernel_seconds)
        is_tried = len(rows) >= _MIN_ROWS_TO_TRY
        return RoughCost(seconds, self.least_cost_share if is_tried else 0.01, self.uses_threads)

    def _count_support_vectors(
        self, task: Task, rows: Rows, kernel: str, candidates: Sequence[EstimatorParams]
    ) -> float:
        """Extrapolate, as a power of the rows, from two small fits with the settings that need the fewest."""
        if len(rows) < _MIN_ROWS_TO_TRY:
            return len(rows) / 2
        alike = [params for params in candidates if params.get("kernel", "rbf") == kernel]
        largest = {
            name: max(params[name] for params in alike if name in params)
            for name in ("C", "epsilon")
            if any(name in params for params in alike)
        }
        trial = alike[0] | largest | {"max_iter": _TRIAL_ITERATIONS}
        # A small sample may lack a class that has a weight.
        trial.pop("class_weight", None)
        sample = np.random.default_rng(0).choice(rows, _TRIAL_ROWS[-1], replace=False)
        counts = []
        for size in _TRIAL_ROWS:
            try:
                with failures_named():
                    data = self._encode(task, sample[:size], trial)
                    counts.append(max(len(self.new_estimator(trial, task).fit(data.x, data.y).support_), 1))
            except FitFailed:
                return 0
        exponent = np.clip(np.log(counts[1] / counts[0]) / np.log(_TRIAL_ROWS[1] / _TRIAL_ROWS[0]), 0, 1)
        return float(counts[1] * (len(rows) / _TRIAL_ROWS[1]) ** exponent)

    def fit_encoded(self, estimator: Estimator, data: TrainingData) -> SvmModel:
        if data.task.target.classes:
            # Probabilities need one margin for each class, not one for each pair.
            estimator.decision_function_shape = "ovr"
            estimator, sigmoids = fit_with_platt_scaling(estimator, data)
        else:
            estimator.fit(data.x, data.y, **data.weights)
            sigmoids = np.empty((0, 2))
        vectors = sparse.csr_array(estimator.support_vectors_)
        return SvmModel(
            **data.model_fields(estimator),
            kernel=estimator.kernel,
            gamma=_gamma(estimator.gamma, data.x),
            degree=estimator.degree,
            coef0=estimator.coef0,
            vector_values=vectors.data,
            vector_columns=vectors.indices,
            vector_starts=vectors.indptr,
            n_support=estimator.n_support_,
            dual_coefficients=sparse.csr_array(estimator.dual_coef_).toarray(),
            intercepts=estimator.intercept_,
            sigmoids=sigmoids,
            break_ties=getattr(estimator, "break_ties", False),
        )


def _gamma(given: str | float, x: Matrix) -> float:
    """The number that scikit-learn's `auto` and `scale` stand for."""
    if not isinstance(given, str):
        return given
    if given == "auto":
        return float(1 / x.shape[1])
    variance = (x * x).mean() - x.mean() ** 2 if sparse.issparse(x) else x.var()
    return float(1 / (x.shape[1] * variance)) if variance else 1.0
