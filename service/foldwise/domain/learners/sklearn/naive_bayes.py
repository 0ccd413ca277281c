"""Gaussian naive Bayes."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from sklearn.naive_bayes import GaussianNB

from foldwise.domain.core.arrays import Floats
from foldwise.domain.core.schema import TaskType
from foldwise.domain.learners.sklearn.encoding import Matrix
from foldwise.domain.learners.sklearn.learner import Estimator, SklearnLearner, TrainingData
from foldwise.domain.learners.sklearn.model import MatrixModel, Output, softmax_probabilities


@dataclass(frozen=True, eq=False)
class NaiveBayesModel(MatrixModel):
    kind = "naive_bayes"

    priors: Floats
    means: Floats
    """(classes, columns), as are `variances`."""
    variances: Floats

    def output(self, x: Matrix, first_row: int) -> Output:
        log_likelihoods = [
            -0.5 * (np.log(2 * np.pi * variances).sum() + ((x - means) ** 2 / variances).sum(axis=1))
            for means, variances in zip(self.means, self.variances, strict=True)
        ]
        return Output(softmax_probabilities(np.log(self.priors) + np.column_stack(log_likelihoods)))


class NaiveBayesLearner(SklearnLearner):
    name = "naive_bayes"
    model_type = NaiveBayesModel
    estimators: ClassVar[Mapping[TaskType, type]] = {"classification": GaussianNB}

    def fit_encoded(self, estimator: Estimator, data: TrainingData) -> NaiveBayesModel:
        estimator.fit(data.x, data.y, **data.weights)
        return NaiveBayesModel(
            **data.model_fields(),
            priors=estimator.class_prior_,
            means=estimator.theta_,
            variances=estimator.var_,
        )
