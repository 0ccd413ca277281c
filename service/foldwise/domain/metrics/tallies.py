"""Outcomes summed over weighted rows. Each tally is made once, for all the metrics that read it."""

from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np

from foldwise.domain.core.arrays import Floats
from foldwise.domain.core.jit import for_kernel
from foldwise.domain.metrics import kernels
from foldwise.domain.metrics.outcomes import Outcomes, lazy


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


class Areas(NamedTuple):
    """Of shape (batch, ranked classes): the positive class alone if there is one, else every class."""

    roc: Floats
    precision_recall: Floats


class MeanErrors(NamedTuple):
    absolute: Floats
    squared: Floats


class Tallies:
    """Sums for a batch, whose members are either several models or several weightings of one model's rows."""

    def __init__(self, outcomes: Outcomes, weights: Floats | None) -> None:
        self.outcomes = outcomes
        self.target = outcomes.target
        self.given_weights = weights
        self.weights: Floats = (
            np.ones((1, len(outcomes.y)))
            if weights is None
            else for_kernel(np.atleast_2d(weights), np.float64)
        )
        self.batch = len(outcomes.index) if len(self.weights) == 1 else len(self.weights)

    @classmethod
    def of_confusion(cls, outcomes: Outcomes, confusion: Confusion) -> Self:
        """Make a batch from given counts, for the metrics that read nothing else."""
        tallies = cls(outcomes, None)
        tallies.confusion = confusion
        tallies.batch = len(confusion.tp)
        return tallies

    @lazy
    def confusion(self) -> Confusion:
        outcomes = self.outcomes
        lanes = np.zeros((self.batch, kernels.LANES, len(self.target.classes), 4))
        kernels.count_decisions(outcomes.truth, outcomes.labels, outcomes.index, self.weights, lanes)
        fn, tp, fp, _ = lanes.sum(axis=1).transpose(2, 0, 1).copy()
        return Confusion(tp, fp, fn)

    @lazy
    def pooled(self) -> Confusion:
        """The counts summed over the classes, from which a micro average is computed."""
        return Confusion(*(counts.sum(axis=1, keepdims=True) for counts in self.confusion))

    @lazy
    def class_weights(self) -> Floats:
        """The total weight of each class, of shape (weightings, classes)."""
        n_classes = len(self.target.classes)
        return np.array([np.bincount(self.outcomes.truth, weight, n_classes) for weight in self.weights])

    @lazy
    def areas(self) -> Areas:
        outcomes = self.outcomes
        first_class = self.target.positive or 0
        ranks, n_ranks = outcomes.ranking
        scratch = np.empty((n_ranks.max(), 2))
        areas = np.empty((2, self.batch, len(ranks)))
        kernels.ranking_areas(
            outcomes.truth, first_class, ranks, n_ranks, outcomes.index, self.weights, scratch, areas
        )
        return Areas(*areas)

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
        return self._over_rows(kernels.weighted_means, values)

    def variance(self, values: Floats) -> Floats:
        return self._over_rows(kernels.weighted_variances, values)

    def largest_size(self, values: Floats) -> Floats:
        return self._over_rows(kernels.largest_sizes, values)

    def median_error(self) -> Floats:
        sizes, order = self.outcomes.ascending_errors
        medians = np.empty(self.batch)
        kernels.weighted_medians(sizes, order, self.weights, np.empty(sizes.shape[1]), medians)
        return medians

    def _over_rows(self, kernel: Callable[[Floats, Floats, Floats], None], values: Floats) -> Floats:
        out = np.empty(max(len(values), len(self.weights)))
        kernel(for_kernel(values, np.float64), self.weights, out)
        return out
