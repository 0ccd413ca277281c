"""Every candidate's scores, and the order that they put the candidates in."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from foldwise.domain.core.arrays import Flags, Floats
from foldwise.domain.metrics.metric import Metric


def defined_mean(values: Floats) -> Floats:
    """Along the last axis, leaving out NaN."""
    known = np.isfinite(values)
    with np.errstate(invalid="ignore"):
        mean: Floats = np.where(known, values, 0).sum(axis=-1) / known.sum(axis=-1)
    return mean


def defined_std(values: Floats) -> Floats:
    return np.sqrt(defined_mean((values - defined_mean(values)[..., None]) ** 2))


def merit(metric: Metric, values: Floats) -> Floats:
    """Higher is better, undefined is worst, and values that differ only by rounding are equal."""
    fraction, exponent = np.frexp(values if metric.higher_is_better else -values)
    return np.where(np.isfinite(values), np.ldexp(np.rint(fraction * 2**42), exponent - 42), -np.inf)


@dataclass(frozen=True, eq=False)
class Scores:
    """Arrays by candidate, then metric, then fold. NaN is undefined."""

    folds: Floats
    mean: Floats
    pooled: Floats
    train: Floats
    n_leaves: Floats
    converged: Flags
    errors: NDArray[Any]
    """Why a candidate failed, or an empty text."""

    @classmethod
    def blank(cls, n_candidates: int, n_metrics: int, n_folds: int) -> Self:
        mean, pooled, train = np.full((3, n_candidates, n_metrics), np.nan)
        folds, n_leaves = np.full((n_candidates, n_metrics, n_folds), np.nan), np.full(n_candidates, np.nan)
        errors = np.full(n_candidates, "", dtype=object)
        return cls(folds, mean, pooled, train, n_leaves, np.ones(n_candidates, np.bool_), errors)

    def count_undefined(self, among: Flags) -> NDArray[np.intp]:
        """In how many of the folds that `among` marks each candidate's first metric is undefined."""
        counts: NDArray[np.intp] = (np.isnan(self.folds[:, 0]) & among).sum(axis=1)
        return counts

    def deciding(self, is_pooled: bool) -> Floats:
        """Each candidate's first metric: of its pooled predictions, or else its mean over the folds."""
        return (self.pooled if is_pooled else self.mean)[:, 0]

    def ranking(self, metric: Metric, scorable: Flags, is_pooled: bool = False) -> NDArray[np.intp]:
        """Best first, by the first metric. Of equals, the earlier candidate."""
        n_undefined = self.count_undefined(scorable)
        return np.lexsort((-merit(metric, self.deciding(is_pooled)), n_undefined, self.errors != ""))

    def in_order(self, order: NDArray[np.intp]) -> Self:
        return type(self)(**{name: array[order] for name, array in vars(self).items()})
