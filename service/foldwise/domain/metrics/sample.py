"""One model's scored rows, and how far they fall short of being independent."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import special

from foldwise.domain.core.arrays import Codes, Floats
from foldwise.domain.core.predictions import Predictions
from foldwise.domain.core.target import Target
from foldwise.domain.metrics.outcomes import Outcomes, lazy
from foldwise.domain.metrics.tallies import Tallies


@dataclass(frozen=True, eq=False)
class Sample:
    """The rows that an interval rests on. A weight is a row's importance, not a count of rows."""

    tallies: Tallies
    groups: Codes | None = None
    """The group of each row. Rows of one group may be correlated."""
    repeats: float = 1
    """How many times a row is typically listed. Testing a row again adds no evidence."""
    inflation: float = 1
    """A factor on the variance, for predictions whose models were trained on each other's test rows."""

    @classmethod
    def of(cls, target: Target, y: Floats, predictions: Predictions, weights: Floats | None = None) -> Self:
        """Independent rows that the model has not seen."""
        return cls(Tallies(Outcomes(target, y, predictions), weights))

    @property
    def outcomes(self) -> Outcomes:
        return self.tallies.outcomes

    @lazy
    def weight(self) -> Floats:
        """The rows' weights, scaled to add up to 1."""
        weight: Floats = self.tallies.weights[0]
        return weight / float(weight.sum())

    @lazy
    def size(self) -> float:
        return effective_size(self.weight)

    @lazy
    def n_units(self) -> int:
        """How many groups have weight, or without groups how many rows."""
        weights = self.weight if self.groups is None else np.bincount(self.groups, self.weight)
        return int(np.count_nonzero(weights))

    def variance_factor(self, influence: Floats, level: float) -> float:
        """Return what the variance of independent rows must be multiplied by, for a normal quantile.

        `influence` is each row's contribution to the error of the metric. With groups, the factor holds
        the design effect (Kish), and the allowance that Student's t makes for having few groups.
        """
        if self.groups is None:
            return self.inflation * self.repeats
        # Rows that show no variation cannot show how alike a group's rows are, so a group counts once.
        influence = influence / np.abs(influence).max() if influence.any() else self.weight
        by_group = np.bincount(self.groups, influence).astype(np.float64)
        design_effect = sum_of_squares(by_group) / sum_of_squares(influence)
        return self.inflation * max(design_effect, self.repeats) * student_factor(self.n_units, level)


def sum_of_squares(values: Floats) -> float:
    return float(np.square(values).sum())


def effective_size(weight: Floats) -> float:
    """Return Kish's effective sample size: the number of equal rows that give as precise a mean."""
    return 1 / sum_of_squares(weight / weight.sum())


def normal_quantile(level: float) -> float:
    """Return how many standard errors a two-sided normal interval reaches to each side."""
    return float(special.ndtri((1 + level) / 2))


def student_factor(n: float, level: float) -> float:
    """Return the factor on a plug-in variance of n values that turns a normal interval into Student's."""
    degrees = max(n - 1, 1)
    quantile = float(special.stdtrit(degrees, (1 + level) / 2))
    return (quantile / normal_quantile(level)) ** 2 * (degrees + 1) / degrees
