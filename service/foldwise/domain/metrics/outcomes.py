"""Predictions beside the truth, and the losses and ranks that follow from them whatever the weights.

An "answer" is a row of `Predictions.values`, such as a tree's leaf, which many table rows may share.
"""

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
    """Each part is computed on first use. Costs, losses and errors have the shape (models, rows)."""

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
        """The predicted class of each entry of `values`."""
        given = self._given_labels
        return for_kernel(self.target.decide(self.values) if given is None else given, np.int32)

    @lazy
    def predicted(self) -> Codes:
        """The class that the first model predicts for each row."""
        predicted: Codes = self.labels.take(self.index[0])
        return predicted

    @lazy
    def numbers(self) -> Floats:
        """The predicted number of each entry of `values`."""
        return for_kernel(self.values[:, 0], np.float64)

    @lazy
    def ranking(self) -> Ranking:
        """The entries, ranked for the positive class alone if there is one, else for every class."""
        positive = self.target.positive
        scores = self.values if positive is None else self.values[:, positive : positive + 1]
        return rank_scores(for_kernel(scores, np.float64))

    @property
    def ranked_classes(self) -> list[int]:
        """The classes that `ranking` holds, in its order."""
        positive = self.target.positive
        return list(range(len(self.target.classes))) if positive is None else [positive]

    def row_ranks(self, ranked: int) -> Codes:
        """Return each row's rank by the first model's score for one of `ranked_classes`. 0 is the highest."""
        ranks: Codes = self.ranking.ranks[ranked].take(self.index[0])
        return ranks

    def worst_case(self) -> "Outcomes":
        """Return the outcomes if each row had the class that the first model finds least likely."""
        least_likely = self.values.argmin(axis=1).take(self.index[0])
        return Outcomes(self.target, least_likely.astype(np.float64), Predictions(self.values, self.index))

    @lazy
    def costs(self) -> Floats:
        decided = self.labels[self.index]
        matrix = self.target.costs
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
