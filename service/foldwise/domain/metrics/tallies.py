"""Outcomes summed over weighted rows. Each tally is made once, for all the metrics that read it."""

from typing import NamedTuple

import numpy as np

from foldwise.domain.arrays import Floats
from foldwise.domain.metrics import kernels
from foldwise.domain.metrics.outcomes import Outcomes, for_kernel, lazy


class Confusion(NamedTuple):
    """Each class against the rest: weights of shape (batch, classes)."""

    tp: Floats
    fp: Floats
    fn: Floats

    @property
    def actual(self) -> Floats:
        return self.tp + self.fn

    @property
    def predicted(self) -> Floats:
        return self.tp + self.fp

    @property
    def negatives(self) -> Floats:
        others: Floats = self.actual.sum(axis=1, keepdims=True) - self.actual
        return others

    def pooled(self) -> "Confusion":
        """All classes as one, which is what a micro average scores."""
        return Confusion(*(counts.sum(axis=1, keepdims=True) for counts in self))


class Areas(NamedTuple):
    """Of shape (batch, ranked classes): the positive class alone if there is one, else every class."""

    roc: Floats
    precision_recall: Floats


class MeanErrors(NamedTuple):
    absolute: Floats
    squared: Floats


class Tallies:
    def __init__(self, outcomes: Outcomes, weights: Floats | None) -> None:
        self.outcomes = outcomes
        self.target = outcomes.target
        self.given_weights = weights
        given = np.ones(len(outcomes.y)) if weights is None else weights
        self.weights: Floats = for_kernel(np.atleast_2d(given), np.float64)
        (self.batch,) = np.broadcast_shapes(len(outcomes.index), len(self.weights))

    @lazy
    def confusion(self) -> Confusion:
        outcomes = self.outcomes
        lanes = np.zeros((self.batch, kernels.LANES, len(self.target.classes), 3))
        kernels.count_decisions(outcomes.truth, outcomes.labels, outcomes.index, self.weights, lanes)
        fn, tp, fp = np.moveaxis(lanes.sum(axis=1), 2, 0).copy()
        return Confusion(tp, fp, fn)

    @lazy
    def class_weights(self) -> Floats:
        """(rows of weights, classes)."""
        n_classes = len(self.target.classes)
        return np.array([np.bincount(self.outcomes.truth, weight, n_classes) for weight in self.weights])

    @lazy
    def areas(self) -> Areas:
        outcomes, positive = self.outcomes, self.target.positive
        ranked = range(len(self.target.classes)) if positive is None else [positive]
        areas = np.empty((len(ranked), self.batch, 2))
        for position, out in zip(ranked, areas, strict=True):
            ranks, levels = outcomes.ranking(position)
            table = np.empty((len(levels), 2))
            kernels.ranking_areas(outcomes.truth, position, ranks, outcomes.index, self.weights, table, out)
        return Areas(*areas.T.copy())

    @lazy
    def balanced(self) -> "Tallies":
        """The same rows, reweighted so that all classes weigh the same."""
        totals = np.where(self.class_weights > 0, self.class_weights, 1)
        return Tallies(self.outcomes, self.weights / totals[:, self.outcomes.truth])

    @lazy
    def mean_errors(self) -> MeanErrors:
        outcomes = self.outcomes
        means = np.empty((self.batch, 2))
        kernels.mean_errors(outcomes.y, outcomes.numbers, outcomes.index, self.weights, means)
        return MeanErrors(*means.T)

    @lazy
    def target_variance(self) -> Floats:
        return self.variance(self.outcomes.y[None, :])

    def mean(self, values: Floats) -> Floats:
        means = np.empty(max(len(values), len(self.weights)))
        kernels.weighted_means(for_kernel(values, np.float64), self.weights, means)
        return means

    def variance(self, values: Floats) -> Floats:
        # Measured from a row that has weight, equal values give exactly 0 and a large offset costs no digits.
        shifted = values - np.take_along_axis(values, self.weights.argmax(axis=1)[:, None], axis=1)
        return self.mean(np.square(shifted - self.mean(shifted)[:, None]))
