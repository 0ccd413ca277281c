"""Standardise numeric columns for scikit-learn's learners."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from sklearn.preprocessing import StandardScaler

from foldwise.domain.core.arrays import Floats

# Beyond these, learners that need no scaling on paper go silently wrong: forests read cells as float32 and
# take those within 1e-7 for equal, and naive Bayes adds a share of the largest variance to all the others.
_LEAST_SPREAD, _MOST_SPREAD = 1e-4, 1e6
_MOST_SPREADS_FROM_ZERO = 1e4


@dataclass(frozen=True, eq=False)
class Scaling:
    centres: Floats
    spreads: Floats

    @classmethod
    def learn(cls, cells: Floats, *, only_extreme: bool) -> Self:
        """`only_extreme` leaves a column as it is unless its unit or origin is extreme, as a date's is."""
        # Dividing by a power of two changes no digit, and keeps the squares of any cells finite.
        units = np.ldexp(0.5, np.frexp(np.fmax.reduce(np.abs(cells)))[1])
        fitted = StandardScaler().fit(cells / units)
        varies = fitted.scale_ == np.sqrt(fitted.var_)
        centres, spreads = fitted.mean_ * units, np.where(varies, fitted.scale_ * units, 1)
        usual = (spreads >= _LEAST_SPREAD) & (spreads <= _MOST_SPREAD)
        kept = only_extreme & usual & (np.abs(centres) / _MOST_SPREADS_FROM_ZERO <= spreads)
        return cls(np.where(kept, 0, centres), np.where(kept, 1, spreads))

    def apply(self, matrix: Floats) -> None:
        """In place."""
        matrix -= self.centres
        matrix /= self.spreads

    def undo(self, matrix: Floats) -> Floats:
        return matrix * self.spreads + self.centres
