"""One model's out-of-fold predictions beside the truth: enough to score, plot or compare it again."""

import hashlib
from dataclasses import dataclass
from typing import Self

import numpy as np

from foldwise.domain.arrays import Floats
from foldwise.domain.evaluation.layout import Layout
from foldwise.domain.learning.problem import Problem
from foldwise.domain.metrics.metric import Metric
from foldwise.domain.metrics.scoring import score
from foldwise.domain.predictions import Predictions
from foldwise.domain.target import Target


@dataclass(frozen=True, eq=False)
class OutOfFold:
    layout: Layout
    target: Target
    y: Floats
    weight: Floats | None
    predictions: Predictions

    @classmethod
    def of(cls, problem: Problem, layout: Layout, predictions: Predictions) -> Self:
        return cls(
            layout, problem.target, problem.y[layout.rows], problem.weights_at(layout.rows), predictions
        )

    def fold_scores(self, metric: Metric) -> Floats:
        return np.array([self.score(metric, part) for part in self.layout.parts()])

    def score(self, metric: Metric, part: slice = slice(None)) -> float:
        weight = None if self.weight is None else self.weight[part]
        return float(score([metric], self.target, self.y[part], self.predictions.at(part), weight)[0, 0])

    @property
    def fingerprint(self) -> str:
        """Equal for two jobs of one dataset whose folds test the same rows, truths and weights."""
        layout = self.layout
        order = np.lexsort((layout.rows, np.repeat(np.arange(len(layout.n_test)), layout.n_test)))
        digest = hashlib.sha256(layout.n_train.tobytes() + layout.n_test.tobytes())
        for array in (layout.rows, self.y, self.weight):
            digest.update(b"" if array is None else array[order].tobytes())
        return digest.hexdigest()
