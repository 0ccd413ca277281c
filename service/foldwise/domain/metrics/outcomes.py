"""Predictions beside the truth: all that can be worked out before the rows are given weights."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from foldwise.domain.core.arrays import Codes, Floats
from foldwise.domain.core.jit import for_kernel
from foldwise.domain.core.predictions import Predictions
from foldwise.domain.core.target import Target
from foldwise.domain.metrics.ranking import Ranking, rank_scores

Value = TypeVar("Value")
SMALLEST_PROBABILITY = float(np.finfo(np.float64).eps)


class lazy(Generic[Value]):
    """`cached_property` without the lock that, in Python 3.11, makes all instances' threads take turns."""

    def __init__(self, compute: Callable[[Any], Value]) -> None:
        self._compute = compute

    def __get__(self, instance: object, owner: type) -> Value:
        value = instance.__dict__[self._compute.__name__] = self._compute(instance)
        return value


class Outcomes:
    """Costs, losses and errors have the shape (models, rows)."""

    def __init__(self, target: Target, y: Floats, predictions: Predictions) -> None:
        self.target = target
        self.y = for_kernel(y, np.float64)
        self.index: Codes = for_kernel(predictions.index, np.int32)
        self.values = predictions.values
        self._given_labels = predictions.labels

    @lazy
    def truth(self) -> Codes:
        """Each row's class."""
        return self.y.astype(np.int32)

    @lazy
    def labels(self) -> Codes:
        """The class that each answer decides on."""
        given = self._given_labels
        return for_kernel(self.target.decide(self.values) if given is None else given, np.int32)

    @lazy
    def numbers(self) -> Floats:
        """The number that each answer predicts."""
        return for_kernel(self.values[:, 0], np.float64)

    @lazy
    def ranking(self) -> Ranking:
        """The answers, ranked for the positive class alone if there is one, else for every class."""
        positive = self.target.positive
        scores = self.values if positive is None else self.values[:, positive : positive + 1]
        return rank_scores(for_kernel(scores, np.float64))

    @lazy
    def costs(self) -> Floats:
        decided, matrix = self.labels[self.index], self.target.costs
        return np.where(decided == self.truth, 0.0, 1.0) if matrix is None else matrix[self.truth, decided]

    @lazy
    def true_class_probabilities(self) -> Floats:
        return self.values[self.index, self.truth]

    @lazy
    def log_losses(self) -> Floats:
        clipped: Floats = self.true_class_probabilities.clip(SMALLEST_PROBABILITY, 1 - SMALLEST_PROBABILITY)
        return np.negative(np.log(clipped, out=clipped), out=clipped)

    @lazy
    def brier_losses(self) -> Floats:
        if self.target.positive is not None:
            return np.square(1 - self.true_class_probabilities)
        squares: Floats = np.square(np.ascontiguousarray(self.values)).sum(axis=1)
        return np.maximum(squares[self.index] - 2 * self.true_class_probabilities + 1, 0)

    @lazy
    def errors(self) -> Floats:
        return self.numbers[self.index] - self.y

    @lazy
    def relative_errors(self) -> Floats:
        return np.abs(self.errors / self.y)

    @lazy
    def squared_log_errors(self) -> Floats:
        gaps: Floats = np.log1p(self.numbers)[self.index] - np.log1p(self.y)
        return gaps * gaps

    @lazy
    def ascending_errors(self) -> tuple[Floats, NDArray[np.intp]]:
        """The absolute errors in rising order, and the rows that they come from."""
        sizes = np.abs(self.errors)
        order = np.argsort(sizes, axis=1)
        return np.take_along_axis(sizes, order, axis=1), order
