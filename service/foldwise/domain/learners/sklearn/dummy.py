"""Baselines that ignore the features."""

from collections.abc import Mapping
from typing import Any, ClassVar

from sklearn.dummy import DummyClassifier, DummyRegressor

from foldwise.domain.core.schema import TaskType
from foldwise.domain.core.target import class_position
from foldwise.domain.learners.sklearn.constant import ConstantModel
from foldwise.domain.learners.sklearn.learner import Estimator, SklearnLearner, TrainingData
from foldwise.domain.tasks.task import Task


class DummyLearner(SklearnLearner):
    name = "dummy"
    model_type = ConstantModel
    estimators: ClassVar[Mapping[TaskType, type]] = {
        "classification": DummyClassifier,
        "regression": DummyRegressor,
    }

    def new_estimator(self, params: Mapping[str, Any], task: Task) -> Estimator:
        estimator = super().new_estimator(params, task)
        if task.target.classes and estimator.constant is not None:
            estimator.constant = class_position(task.target.classes, estimator.constant, "constant")
        return estimator

    def fit_encoded(self, estimator: Estimator, data: TrainingData) -> ConstantModel:
        estimator.fit(data.x, data.y, **data.weights)
        common = data.model_fields()
        if not data.task.target.classes:
            return ConstantModel(**common, values=estimator.predict(data.x[:1]).astype(float))
        seed = estimator.random_state
        if estimator.strategy == "stratified":
            return ConstantModel(**common, values=estimator.class_prior_, draws="stratified", seed=seed)
        values = estimator.predict_proba(data.x[:1])[0]
        if estimator.strategy == "uniform":
            return ConstantModel(**common, values=values, draws="uniform", seed=seed)
        return ConstantModel(**common, values=values)
