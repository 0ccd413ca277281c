"""k-nearest neighbours. The model is its encoded training rows."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

from foldwise.domain.core.arrays import Codes, Floats, Rows
from foldwise.domain.core.schema import TaskType
from foldwise.domain.learners.base import FitFailed
from foldwise.domain.learners.sklearn.encoding import Matrix, encoded_width
from foldwise.domain.learners.sklearn.learner import (
    Estimator,
    EstimatorParams,
    SklearnLearner,
    TrainingData,
    failures_named,
)
from foldwise.domain.learners.sklearn.model import MatrixModel, Output
from foldwise.domain.tasks.task import Task

_ESTIMATORS: Mapping[TaskType, type] = {
    "classification": KNeighborsClassifier,
    "regression": KNeighborsRegressor,
}


@dataclass(frozen=True, eq=False)
class KnnModel(MatrixModel):
    kind = "knn"

    x: Floats
    y: Floats | Codes
    params: dict[str, Any]

    @cached_property
    def _index(self) -> Estimator:
        return _ESTIMATORS[self.target.task](**self.params, n_jobs=None).fit(self.x, self.y)

    def output(self, x: Matrix, first_row: int) -> Output:
        with failures_named():
            if self.target.classes:
                return Output(self._index.predict_proba(x))
            return Output(self._index.predict(x).reshape(len(x), 1))


class KnnLearner(SklearnLearner):
    name = "knn"
    model_type = KnnModel
    estimators: ClassVar[Mapping[TaskType, type]] = _ESTIMATORS
    takes_weights = False
    needs_scaling = True
    # A k-d tree is far quicker than the estimate where the rows lie near a few dimensions.
    least_cost_share = 0.001

    def check_fit(self, task: Task, rows: Rows, params: EstimatorParams) -> None:
        n_neighbors = self.new_estimator(params, task).n_neighbors or 0
        if n_neighbors > len(rows):
            raise FitFailed(
                f"n_neighbors is {n_neighbors:,}, but a training part has only {len(rows):,} rows."
            )

    def fit_seconds(self, task: Task, n_rows: int, params: EstimatorParams) -> float:
        """The time goes into scoring the training rows. Up to 15 columns, scikit-learn uses a k-d tree."""
        width = encoded_width(task.features)
        n_compared = n_rows if width > 15 else min(n_rows, 100 * 1.5**width)
        return 2e-3 + n_rows * n_compared * (2e-9 + 1e-10 * width)

    def fit_encoded(self, estimator: Estimator, data: TrainingData) -> KnnModel:
        params = estimator.get_params()
        del params["n_jobs"]
        return KnnModel(**data.model_fields(), x=data.x, y=data.y, params=params)
