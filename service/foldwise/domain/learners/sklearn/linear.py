"""Linear, ridge and logistic regression."""

import threading
from collections.abc import Hashable, Mapping
from contextlib import nullcontext
from dataclasses import dataclass, replace
from typing import Any, ClassVar
from weakref import WeakKeyDictionary

import numpy as np
from scipy import sparse
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge, RidgeClassifier

from foldwise.domain.core.arrays import Codes, Floats, Rows
from foldwise.domain.core.schema import TaskType
from foldwise.domain.core.table import Table
from foldwise.domain.learners.contributions import Contributions, RawScores
from foldwise.domain.learners.sklearn.encoding import Matrix
from foldwise.domain.learners.sklearn.learner import (
    Estimator,
    EstimatorParams,
    SklearnLearner,
    TrainingData,
    fit_with_platt_scaling,
)
from foldwise.domain.learners.sklearn.model import (
    MatrixModel,
    Output,
    platt_probabilities,
    softmax_probabilities,
)
from foldwise.domain.tasks.task import Task

# Past this many, the coefficients would swamp every list of models. The export has them all.
_MAX_LISTED_COEFFICIENTS = 20_000
# The means and variances of the columns are taken from about this many of the training rows.
_MOMENT_ROWS = 10_000
_SPARSE_SOLVERS = ("lbfgs", "liblinear", "newton-cg")
# liblinear has one random generator for the whole process, so two fits at once would disturb each other.
_LIBLINEAR = threading.Lock()
# A task keeps its encoded training parts up to about this size. Beside the fit of a larger table, encoding
# takes little time.
_MAX_KEPT_BYTES = 32 * 2**20
_encoded_parts: WeakKeyDictionary[Task, dict[Hashable, TrainingData]] = WeakKeyDictionary()


@dataclass(frozen=True, eq=False)
class LinearModel(MatrixModel):
    kind = "linear"
    predicts_quickly = True

    coefficients: Floats
    """(outputs, columns of the matrix). There is an output for each class, but only one for two classes."""
    intercepts: Floats
    sigmoids: Floats
    """For a ridge classifier, whose outputs are margins and not log-odds. Otherwise empty."""
    means: Floats
    """Of each column of the training matrix, as are `variances`."""
    variances: Floats

    def output(self, x: Matrix, first_row: int) -> Output:
        scores = x @ self.coefficients.T + self.intercepts
        if not self.target.classes:
            return Output(scores)
        if not len(self.sigmoids):
            return Output(softmax_probabilities(scores))
        labels = scores[:, 0] > 0 if scores.shape[1] == 1 else scores.argmax(axis=1)
        return Output(platt_probabilities(scores, self.sigmoids), labels.astype(np.int32))

    def contributions(self, table: Table, classes: Codes, threads: int = 1) -> Contributions:
        """A feature's Shapley value is its term less the mean of that term over the training rows."""
        coefficients, intercepts = self.coefficients, self.intercepts
        if len(self.sigmoids):
            # Platt scaling makes log-odds of a margin by a linear map.
            slopes, offsets = self.sigmoids.T
            coefficients = -slopes[:, None] * coefficients
            intercepts = -slopes * intercepts - offsets
        raw = RawScores.of(classes, self.classes)
        scores = raw.positions
        places = np.arange(self.encoder.width), self.encoder.feature_of_column
        values = np.empty((table.n_rows, len(self.features)))
        for part, x in self.encoded_batches(table):
            for score in np.unique(scores[part]):
                by_feature = sparse.csr_array((coefficients[score], places), (x.shape[1], len(self.features)))
                rows = np.flatnonzero(scores[part] == score)
                terms = x[rows] @ by_feature
                terms = terms.toarray() if sparse.issparse(terms) else terms
                values[part][rows] = terms - self.means @ by_feature
        base = (intercepts + coefficients @ self.means)[scores]
        return raw.contributions(base, values)

    def importances(self) -> Floats:
        """Each feature's share of the standard deviation of its term, over the training rows."""
        n_numeric = len(self.encoder.numeric)
        feature_of_column = self.encoder.feature_of_column
        is_indicator = np.arange(self.encoder.width) >= n_numeric
        variances = np.zeros(len(self.features))
        for weights in self.coefficients:
            # A feature's indicators exclude each other, so its term takes each coefficient with its mean.
            squares = weights**2 * np.where(is_indicator, self.means, self.variances)
            term_means = np.bincount(feature_of_column, weights * self.means * is_indicator, len(variances))
            variances += np.bincount(feature_of_column, squares, len(variances)) - term_means**2
        spreads = np.sqrt(variances.clip(0))
        return np.asarray(spreads / (spreads.sum() or 1))

    def summary(self) -> dict[str, Any]:
        if self.coefficients.size > _MAX_LISTED_COEFFICIENTS:
            return {}
        scaling, n_numeric = self.encoder.scaling, len(self.encoder.numeric)
        coefficients = self.coefficients.copy()
        coefficients[:, :n_numeric] /= scaling.spreads
        intercepts = self.intercepts - coefficients[:, :n_numeric] @ scaling.centres
        labels = [self.target.classes[position] for position in self.classes] or [None]
        if len(labels) == 2:
            # The one output favours the later class, and users expect it to favour the positive one.
            favoured = 0 if self.classes[0] == self.target.positive else 1
            labels = [labels[favoured]]
            if favoured == 0:
                coefficients, intercepts = -coefficients, -intercepts
        terms = self._terms()
        return {
            "intercepts": [
                {"label": label, "value": value}
                for label, value in zip(labels, intercepts.tolist(), strict=True)
            ],
            "coefficients": [
                {**term, "label": label, "value": value}
                for label, values in zip(labels, coefficients.tolist(), strict=True)
                for term, value in zip(terms, values, strict=True)
            ],
        }

    def _terms(self) -> list[dict[str, Any]]:
        """What each column of the matrix stands for."""
        terms: list[dict[str, Any]] = [{"feature": self.features[i].name} for i in self.encoder.numeric]
        for position, span in self.encoder.indicators.items():
            feature = self.features[position]
            terms += [{"feature": feature.name, "category": category} for category in feature.categories]
            if len(span) > len(feature.categories):
                terms.append({"feature": feature.name, "missing": True})
        return terms


class _LinearLearner(SklearnLearner):
    model_type = LinearModel
    # For plain least squares scaling changes nothing on paper, but its solver drops very narrow columns.
    needs_scaling = True

    def fit_encoded(self, estimator: Estimator, data: TrainingData) -> LinearModel:
        sigmoids = np.empty((0, 2))
        if data.task.target.classes and not hasattr(estimator, "predict_proba"):
            estimator, sigmoids = fit_with_platt_scaling(estimator, data)
        else:
            with _lock_for(getattr(estimator, "solver", None)):
                estimator.fit(data.x, data.y, **data.weights)
        coefficients = np.atleast_2d(estimator.coef_)
        sample = data.x[:: max(1, len(data.y) // _MOMENT_ROWS)]
        with np.errstate(all="ignore"):
            means = sample.mean(axis=0)
            variances = np.nan_to_num((sample * sample).mean(axis=0) - means**2)
        return LinearModel(
            **data.model_fields(estimator),
            coefficients=coefficients,
            intercepts=np.zeros(len(coefficients)) + estimator.intercept_,
            sigmoids=sigmoids,
            means=means,
            variances=variances,
        )

    def _encode(self, task: Task, rows: Rows, params: EstimatorParams) -> TrainingData:
        """Encode and scale a fold once for all the candidates of a search. No estimator changes its input."""
        if self._is_sparse(params, task):
            return super()._encode(task, rows, params)
        kept = _encoded_parts.setdefault(task, {})
        key = rows.tobytes(), params.get("fit_intercept", True)
        if key in kept:
            return replace(kept[key], task=task)
        data = super()._encode(task, rows, params)
        if (len(kept) + 1) * data.x.nbytes <= _MAX_KEPT_BYTES:
            # A reference to the task itself would keep its entry alive for ever, so this is a copy.
            kept[key] = replace(data, task=replace(task))
        return data


class LinearRegressionLearner(_LinearLearner):
    name = "linear_regression"
    estimators: ClassVar[Mapping[TaskType, type]] = {"regression": LinearRegression}


class RidgeLearner(_LinearLearner):
    name = "ridge"
    estimators: ClassVar[Mapping[TaskType, type]] = {"classification": RidgeClassifier, "regression": Ridge}

    def check_fit(self, task: Task, rows: Rows, params: EstimatorParams) -> None:
        self.check_on_dummy_rows(task, params)


class LogisticRegressionLearner(_LinearLearner):
    name = "logistic_regression"
    estimators: ClassVar[Mapping[TaskType, type]] = {"classification": LogisticRegression}

    def fit_seconds(self, task: Task, n_rows: int, params: EstimatorParams) -> float:
        n_iterations = min(params.get("max_iter", 30), 30)
        return 3e-3 + n_iterations * n_rows * (2e-9 * len(task.features) + 2e-8 * len(task.target.classes))

    def allows_sparse(self, params: Mapping[str, Any]) -> bool:
        return params.get("solver", "lbfgs") in _SPARSE_SOLVERS

    def check_fit(self, task: Task, rows: Rows, params: EstimatorParams) -> None:
        with _lock_for(params.get("solver")):
            self.check_on_dummy_rows(task, params)


def _lock_for(solver: str | None) -> Any:
    return _LIBLINEAR if solver == "liblinear" else nullcontext()
