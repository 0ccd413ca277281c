"""scikit-learn's random forest and gradient boosting."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
from sklearn.ensemble import (
    GradientBoostingClassifier,
    GradientBoostingRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)

from foldwise.domain.core.arrays import Floats, Rows
from foldwise.domain.core.schema import TaskType
from foldwise.domain.core.weights import with_mean_of_one
from foldwise.domain.learners.cost import count_tried_features, tree_levels, trees_per_round
from foldwise.domain.learners.monotone import constraints_by_feature
from foldwise.domain.learners.sklearn.ensemble_model import EnsembleModel, node_arrays
from foldwise.domain.learners.sklearn.learner import (
    Estimator,
    EstimatorParams,
    SklearnLearner,
    TrainingData,
)
from foldwise.domain.learners.sklearn.model import MatrixModel
from foldwise.domain.learners.sklearn.scaling import Scaling, ScalingRule
from foldwise.domain.tasks.task import Task

# These parameters are in the target's unit, so the target cannot be scaled once one of them is set.
_IN_TARGET_UNITS = ("ccp_alpha", "min_impurity_decrease", "tol")


class _EnsembleLearner(SklearnLearner):
    """Later trees change no earlier one, so the largest `n_estimators` of a grid serves the smaller ones."""

    model_type = EnsembleModel
    # A tree ends early where one split makes its leaves pure.
    least_cost_share = 0.02
    speed_advice = "a lower n_estimators, or the algorithm lightgbm"

    def sharing_groups(self, candidates: Sequence[EstimatorParams]) -> list[list[int]]:
        groups = defaultdict(list)
        for position, params in enumerate(candidates):
            groups[repr({name: None if name == "n_estimators" else v for name, v in params.items()})].append(
                position
            )
        return list(groups.values())

    def fit_candidates(
        self, task: Task, train: Rows, candidates: Sequence[EstimatorParams]
    ) -> list[MatrixModel]:
        sizes = [self.new_estimator(params, task).n_estimators for params in candidates]
        largest = self.fit(task, train, candidates[int(np.argmax(sizes))])
        if not isinstance(largest, EnsembleModel):
            return [largest] * len(sizes)
        return [largest.first_stages(size) for size in sizes]


class SklearnForestLearner(_EnsembleLearner):
    """It is not in the registry. `ForestLearner` hands it the candidates that our engine does not grow."""

    name = "random_forest"
    takes_missing = True
    estimators: ClassVar[Mapping[TaskType, type]] = {
        "classification": RandomForestClassifier,
        "regression": RandomForestRegressor,
    }

    def new_estimator(self, params: Mapping[str, Any], task: Task) -> Estimator:
        estimator = super().new_estimator(params, task)
        if estimator.monotonic_cst is not None:
            estimator.monotonic_cst = constraints_by_feature("monotonic_cst", estimator.monotonic_cst, task)
        return estimator

    def fit_encoded(self, estimator: Estimator, data: TrainingData) -> EnsembleModel:
        if estimator.monotonic_cst is not None:
            estimator.monotonic_cst = np.take(estimator.monotonic_cst, data.encoder.feature_of_column)
        weights = data.weights
        if not data.task.follows_first_release:
            # `max_samples` is a share of the total weight, which must therefore be the number of rows.
            weights = {name: with_mean_of_one(weight) for name, weight in weights.items()}
        y, scaling = _scaled_target(estimator, data)
        estimator.fit(data.x, y, **weights)
        nodes = node_arrays([[tree] for tree in estimator.estimators_])
        nodes["values"] *= scaling.spreads
        return EnsembleModel(
            **data.model_fields(),
            **nodes,
            offsets=np.zeros(nodes["values"].shape[1]) + scaling.centres,
            combination="mean",
            column_importances=estimator.feature_importances_,
        )


class GradientBoostingLearner(_EnsembleLearner):
    name = "gradient_boosting"
    estimators: ClassVar[Mapping[TaskType, type]] = {
        "classification": GradientBoostingClassifier,
        "regression": GradientBoostingRegressor,
    }

    def fit_seconds(self, task: Task, n_rows: int, params: EstimatorParams) -> float:
        estimator = self.new_estimator(params, task)
        n_rounds = min(estimator.n_estimators, 100) if estimator.n_iter_no_change else estimator.n_estimators
        n_cells = n_rows * estimator.subsample * count_tried_features(estimator.max_features, task)
        tree_seconds = 1e-3 + 1e-7 * n_cells * tree_levels(n_rows, estimator.max_depth)
        return float(n_rounds * trees_per_round(task) * tree_seconds)

    def fit_encoded(self, estimator: Estimator, data: TrainingData) -> EnsembleModel:
        y, scaling = _scaled_target(estimator, data)
        estimator.fit(data.x, y, **data.weights)
        # The exponential loss learns half of the log-odds.
        unit = scaling.spreads * (2 if estimator.loss == "exponential" else 1)
        nodes = node_arrays(estimator.estimators_)
        nodes["values"] *= estimator.learning_rate * unit
        model = EnsembleModel(
            **data.model_fields(),
            **nodes,
            offsets=np.zeros(nodes["roots"].shape[1]),
            combination="sum",
            column_importances=np.nan_to_num(estimator.feature_importances_),
        )
        # The initial prediction has no public attribute. It is what the first stage's trees add to.
        row = data.x[:1]
        staged = estimator.staged_decision_function if data.task.target.classes else estimator.staged_predict
        after_first = next(staged(row)).ravel() * unit + scaling.centres
        return replace(model, offsets=after_first - model.first_stages(1).sums(row)[0])


def _scaled_target(estimator: Estimator, data: TrainingData) -> tuple[Any, Scaling]:
    """scikit-learn's trees cannot split a target of extreme unit or origin."""
    defaults = type(estimator)().get_params()
    has_unit = any(getattr(estimator, name, None) != defaults.get(name) for name in _IN_TARGET_UNITS)
    if data.task.target.classes or has_unit:
        return data.y, Scaling.identity(1)
    y: Floats = data.y.astype(np.float64)[:, None]
    # The Poisson deviance needs a target that is not negative.
    is_count = getattr(estimator, "criterion", None) == "poisson"
    scaling = Scaling.learn(y, ScalingRule("extreme", centre=not is_count))
    scaling.apply(y)
    return y[:, 0], scaling
