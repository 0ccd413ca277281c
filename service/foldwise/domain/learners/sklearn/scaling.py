"""Standardise numeric columns for scikit-learn's estimators."""

from dataclasses import dataclass
from typing import Literal, NamedTuple, Self

import numpy as np
from sklearn.preprocessing import StandardScaler

from foldwise.domain.core.arrays import Floats

# Beyond these, learners that need no scaling on paper go silently wrong: forests read cells as float32 and
# take those within 1e-7 for equal, and naive Bayes adds a share of the largest variance to all the others.
_MIN_SPREAD, _MAX_SPREAD = 1e-4, 1e6
_MAX_SPREADS_FROM_ZERO = 1e4


class ScalingRule(NamedTuple):
    columns: Literal["all", "extreme", "none"]
    """`extreme` scales only a column of extreme unit or origin, such as a date."""
    centre: bool = True
    """False where zero has a meaning: in a model with no intercept, or in a count."""


@dataclass(frozen=True, eq=False)
class Scaling:
    centres: Floats
    spreads: Floats

    @classmethod
    def identity(cls, n_columns: int) -> Self:
        return cls(np.zeros(n_columns), np.ones(n_columns))

    @classmethod
    def learn(cls, cells: Floats, rule: ScalingRule) -> Self:
        if rule.columns == "none" or not cells.size:
            return cls.identity(cells.shape[1])
        # Dividing by a power of two changes no digit, and keeps the squares of any cells finite.
        units = np.ldexp(0.5, np.frexp(np.fmax.reduce(np.abs(cells)))[1])
        fitted = StandardScaler().fit(cells / units)
        varies = fitted.scale_ == np.sqrt(fitted.var_)
        centres = fitted.mean_ * units
        spreads = np.where(varies, fitted.scale_ * units, 1)
        has_usual_unit = (spreads >= _MIN_SPREAD) & (spreads <= _MAX_SPREAD)
        has_usual_origin = np.abs(centres) / _MAX_SPREADS_FROM_ZERO <= spreads
        is_kept = (rule.columns == "extreme") & has_usual_unit & has_usual_origin
        return cls(np.where(is_kept | (not rule.centre), 0, centres), np.where(is_kept, 1, spreads))

    def apply(self, matrix: Floats) -> None:
        """Scale in place."""
        matrix -= self.centres
        matrix /= self.spreads
