"""The scored rows that every curve is drawn from, and the fields that all curves share."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from foldwise.domain.core.arrays import Flags, Floats
from foldwise.domain.core.predictions import Predictions
from foldwise.domain.core.schema import Finding, Label, Schema
from foldwise.domain.core.target import Target
from foldwise.domain.metrics import kernels
from foldwise.domain.metrics.metric import Interval, Omissible
from foldwise.domain.metrics.outcomes import Outcomes, lazy
from foldwise.domain.metrics.tallies import Confusion, Tallies

MAX_POINTS = 10_000
TWO_CLASSES = Target("y", "classification", (False, True), positive=1)


class Curve(Schema):
    positive_label: Label | None = None
    intervals: Omissible[dict[str, Interval | None]] = None
    """Given if the request has `ci`."""
    warnings: list[Finding] = Field(default_factory=list)


@dataclass(frozen=True)
class Sweep:
    """The weight of the false and true positives as the threshold falls. The first point has none."""

    thresholds: Floats
    fp: Floats
    tp: Floats

    @classmethod
    def of(cls, outcomes: Outcomes, weight: Floats) -> Self:
        (ranks,), (n_ranks,) = outcomes.ranking
        levels, counts = np.zeros(n_ranks), np.zeros((n_ranks + 1, 2))
        levels[ranks] = outcomes.values[:, 1]
        kernels.count_by_rank(outcomes.truth, 1, ranks, outcomes.index[0], weight, counts[1:])
        # A score that only rows without weight have is no threshold.
        kept = (counts[:, 0] > 0) | (counts[:, 1] > 0)
        kept[0] = True
        return cls(np.append(np.inf, levels)[kept], counts[kept, 0].cumsum(), counts[kept, 1].cumsum())

    @property
    def negatives(self) -> float:
        return float(self.fp[-1])

    @property
    def positives(self) -> float:
        return float(self.tp[-1])

    @property
    def has_both_classes(self) -> bool:
        return self.negatives > 0 and self.positives > 0

    @property
    def fpr(self) -> Floats:
        return self.fp / self.negatives

    @property
    def tpr(self) -> Floats:
        return self.tp / self.positives

    @property
    def confusion(self) -> Confusion:
        return Confusion(self.tp, self.fp, self.positives - self.tp)

    def mean_cost(self, costs: Floats) -> Floats:
        tn, fn = self.negatives - self.fp, self.positives - self.tp
        total: Floats = costs[0, 0] * tn + costs[0, 1] * self.fp + costs[1, 0] * fn + costs[1, 1] * self.tp
        return total / (self.negatives + self.positives)

    def thinned(self, max_points: int) -> tuple[NDArray[np.intp], list[Finding]]:
        """Choose the points to list: all, or some at even steps along the ROC curve."""
        n_points = len(self.thresholds)
        if n_points <= max_points:
            return np.arange(n_points), []
        kept = np.unique(np.searchsorted(self.fpr + self.tpr, np.linspace(0, 2, max_points)))
        message = f"{len(kept):,} of {n_points:,} points are listed (max_points); the summary uses them all."
        return kept, [Finding(code="curve_thinned", message=message)]


class Scored:
    """Rows of two classes, each with a score that rises with the positive class."""

    def __init__(
        self,
        is_positive: Flags,
        scores: Floats,
        weights: Floats | None = None,
        positive_label: Label | None = None,
        costs: Floats | None = None,
    ) -> None:
        """`costs` is (true, predicted) with the negative class first."""
        self.scores = scores
        self.positive_label = positive_label
        self.costs = 1 - np.eye(2) if costs is None else costs
        predictions = Predictions.of_one_model(np.stack([1 - scores, scores]).T)
        self.outcomes = Outcomes(TWO_CLASSES, is_positive.astype(np.float64), predictions)
        self.tallies = Tallies(self.outcomes, weights)
        self.weight: Floats = self.tallies.weights[0]

    @lazy
    def sweep(self) -> Sweep:
        return Sweep.of(self.outcomes, self.weight)


def with_nulls(values: Floats) -> list[float | None]:
    listed = values.astype(object)
    listed[~np.isfinite(values)] = None
    return list(listed)
