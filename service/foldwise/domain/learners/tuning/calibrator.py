"""Platt scaling of predicted probabilities. Field names are stored, and must not change."""

import math
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field
from scipy import special

from foldwise.domain.core.arrays import Codes, Floats
from foldwise.domain.core.errors import InvalidInput
from foldwise.domain.core.schema import Schema
from foldwise.domain.core.target import Target
from foldwise.domain.learners.contributions import Contributions
from foldwise.domain.metrics.curves.logistic import LogisticFit, fit_logistic

# The first leaves the log-odds as they are, which suits linear models and boosters. The last is nearly
# linear in the probability, which suits trees, whose pure leaves would otherwise decide the whole fit.
_SMOOTHINGS = (1e-12, 1e-4, 1e-2, 1.0)
# More smoothing must raise the log-likelihood by this much, which is about what chance gives in 5% of fits.
_LEAST_GAIN = 2
# A model without signal would get a slope of 0 or less, which would lose or reverse the order of its scores.
_LEAST_SLOPE = 1e-4
# Contributions that cancel each other are stretched by the slope over this short distance.
_LEAST_CHANGE = 1e-9

SigmoidParameter = Annotated[float, Field(ge=-1e100, le=1e100)]


class Sigmoid(Schema):
    """Maps p to a probability whose log-odds are slope * log((p + s) / (1 - p + s)) + intercept."""

    slope: SigmoidParameter
    intercept: SigmoidParameter
    smoothing: Annotated[float, Field(gt=0, le=1)]
    """The s of the formula."""

    def log_odds(self, probabilities: Floats) -> Floats:
        return self.slope * _smoothed_log_odds(probabilities, self.smoothing) + self.intercept

    @classmethod
    def fit(cls, probabilities: Floats, positives: Floats, negatives: Floats) -> Self:
        """Take the weight of each class at each probability. A weight of 1 stands for one row."""
        # Platt's targets count one more row of each class, so that the fit is finite for any rows.
        doubt_of_positives = positives / (positives.sum() + 2)
        doubt_of_negatives = negatives / (negatives.sum() + 2)
        moved = doubt_of_negatives - doubt_of_positives
        fits = {
            smoothing: _rising_fit(
                _smoothed_log_odds(probabilities, smoothing), positives + moved, negatives - moved
            )
            for smoothing in _SMOOTHINGS
        }
        least_loss = min(fit.loss for fit in fits.values())
        smoothing = next(key for key, fit in fits.items() if fit.loss <= least_loss + _LEAST_GAIN)
        return cls(slope=fits[smoothing].slope, intercept=fits[smoothing].intercept, smoothing=smoothing)


class Calibrator(Schema):
    """One sigmoid for the positive class of two; or one for each class, scaled to add up to 1."""

    step: Literal["calibrate"]
    sigmoids: tuple[Sigmoid, ...]
    positive: Literal[0, 1] | None = None

    @classmethod
    def fit(cls, probabilities: Floats, entries: Codes, y: Codes, weight: Floats, target: Target) -> Self:
        """Row i has the class `y[i]`, and was predicted `probabilities[entries[i]]`."""
        n_entries = len(probabilities)
        # Kish's effective size is what the weighted rows are worth.
        weight = weight / weight.max()
        weight = weight * weight.sum() / np.square(weight).sum()
        sigmoids = []
        for code in range(len(target.classes)) if target.positive is None else [target.positive]:
            positives = np.bincount(entries, weight * (y == code), n_entries).astype(np.float64)
            negatives = np.bincount(entries, weight * (y != code), n_entries).astype(np.float64)
            sigmoids.append(Sigmoid.fit(probabilities[:, code], positives, negatives))
        return cls.model_validate({"step": "calibrate", "sigmoids": sigmoids, "positive": target.positive})

    def apply(self, values: Floats) -> Floats:
        if self.positive is not None:
            calibrated = special.expit(self.sigmoids[0].log_odds(values[:, self.positive]))
            return np.column_stack([calibrated if k == self.positive else 1 - calibrated for k in (0, 1)])
        log_odds = [sigmoid.log_odds(column) for sigmoid, column in zip(self.sigmoids, values.T, strict=True)]
        shares: Floats = special.softmax(special.log_expit(np.column_stack(log_odds)), axis=1)
        return shares

    def explain(self, before: Contributions) -> Contributions:
        """Stretch each row's contributions by one factor, so that they add up to its calibrated output."""
        if self.positive is None:
            raise InvalidInput(
                "There are no contributions for a calibrated model of more than two classes, since each "
                "probability depends on all the others; train it without calibrate."
            )
        change = before.values.sum(axis=1)
        change = np.where(np.abs(change) < _LEAST_CHANGE, _LEAST_CHANGE, change)
        ends = np.array([before.base, before.base + change])
        if before.scale == "log_odds":
            base, output = self.sigmoids[0].log_odds(special.expit(ends))
        else:
            base, output = special.expit(self.sigmoids[0].log_odds(ends))
        return before._replace(base=base, values=before.values * ((output - base) / change)[:, None])

    def suits(self, target: Target) -> bool:
        n_sigmoids = len(target.classes) if target.positive is None else 1
        return self.positive == target.positive and len(self.sigmoids) == n_sigmoids > 0


def _smoothed_log_odds(probabilities: Floats, smoothing: float) -> Floats:
    probabilities = probabilities.clip(0, 1)
    return np.log((probabilities + smoothing) / (1 - probabilities + smoothing))


def _rising_fit(x: Floats, positives: Floats, negatives: Floats) -> LogisticFit:
    if np.ptp(x[positives + negatives > 0]) > math.sqrt(np.finfo(np.float64).eps):
        fit = fit_logistic(x, positives, negatives)
        if fit.slope >= _LEAST_SLOPE:
            return fit
    return fit_logistic(x, positives, negatives, _LEAST_SLOPE)
