"""A metric's value and 95% interval from a job's held-out predictions, on all rows or on a subset.

The interval comes from the rows, by the method that the metric declares. The spread between folds would
not do: a few folds measure it poorly, and stratified folds hide the sampling error of the class shares.
"""

import math

import numpy as np

from foldwise.domain.core.arrays import Codes, Flags, Floats
from foldwise.domain.evaluation.estimates.fold_index import FoldIndex
from foldwise.domain.evaluation.estimates.optimism import without_optimism
from foldwise.domain.evaluation.estimates.out_of_fold import OutOfFold
from foldwise.domain.evaluation.search.scores import defined_mean
from foldwise.domain.metrics.intervals.corrected_t import corrected_spread, prediction_spread
from foldwise.domain.metrics.measurement import Measured, interval_round
from foldwise.domain.metrics.metric import Interval, Metric
from foldwise.domain.metrics.sample import Sample
from foldwise.domain.metrics.tallies import Tallies

LEVEL = 0.95

# The scale of the variance inflation. It was fitted on real tables, and benchmarks/simulation.py checks it.
_INFLATION_SCALE = 0.6


def held_out_estimate(
    metric: Metric,
    evidence: OutOfFold,
    groups: Codes | None,
    *,
    where: Flags | None = None,
    optimism: float = 0,
    is_refitted: bool = True,
) -> Measured:
    """Estimate what the job's model will score on new rows, or on new rows like those that `where` marks.

    `groups` is `evidence.fold_index.groups(table)`. It and `where` have one entry for each prediction.
    `is_refitted` is false if the predictions are the delivered model's own, as on a test set.
    """
    inflation = variance_inflation(evidence.fold_index) if is_refitted else 1
    if where is not None:
        if not where.any():
            return Measured(None, None)
        evidence = evidence.subset(where)
        groups = None if groups is None else groups[where]
    measured = held_out_value(metric, evidence)
    if math.isnan(measured):
        return Measured(None, None)
    value = without_optimism(metric, measured, optimism)
    weight = evidence.weight if metric.pools_folds else _weights_of_fold_mean(evidence)
    sample = Sample(Tallies(evidence.outcomes, weight), groups, evidence.fold_index.tests_per_row, inflation)
    interval = interval_round(value, metric, sample, LEVEL)
    if interval is None:
        return Measured(value, None)
    for centre in _other_corrections(metric, evidence.fold_index, measured, value):
        interval = _hull(interval, interval_round(centre, metric, sample, LEVEL))
    return Measured(value, _hull(interval, _interval_between_folds(value, metric, evidence)))


def is_pooled(metric: Metric, fold_index: FoldIndex) -> bool:
    """Say whether the estimate scores all the predictions together, rather than averaging the folds.

    The mean over small folds is biased for a metric that is not a mean of rows, such as RMSE, R² or F1.
    In time order, though, each fold is a period, and the estimate is for one more period.
    """
    return fold_index.one_row_folds or (metric.pools_folds and not fold_index.plan.ordered)


def held_out_value(metric: Metric, evidence: OutOfFold) -> float:
    """Return the estimate before any correction for optimism. NaN is undefined."""
    if metric.ranks and evidence.fold_index.one_row_folds:
        return math.nan
    if is_pooled(metric, evidence.fold_index):
        return evidence.score(metric)
    return float(defined_mean(evidence.fold_scores(metric)))


def variance_inflation(fold_index: FoldIndex) -> float:
    """Return the factor on the variance of independent rows: 1.8 for 10 folds, 2.2 for 5 and 5.8 for 2.

    The folds' models are trained on each other's test rows, and none is the model that is delivered.
    Nadeau and Bengio allow for that with 1 + rows tested / training rows of a fold. That is too much where
    a fold trains on most rows, and too little where it trains on few and so underrates the delivered model.
    """
    if not fold_index.plan.refits:
        return 1
    if fold_index.plan.ordered:
        # The spread between periods sets this interval, and the rows only give it a floor.
        return 1
    rows_per_training_row = 1 + min(fold_index.design.overlap, 1)
    return 1 + _INFLATION_SCALE * fold_index.tested_per_trained * rows_per_training_row**2


def _other_corrections(metric: Metric, fold_index: FoldIndex, measured: float, value: float) -> list[float]:
    """Where the optimism is itself uncertain, give the other values that the interval must allow for."""
    if value == measured:
        return []
    if metric.needs == "probabilities":
        # The optimism of a loss of probabilities rests on the few rows about which a candidate is sure
        # and wrong, so it may be off by as much as its own size.
        return [measured, 2 * value - measured]
    # One test part is too little to tell whether there is any optimism at all.
    return [measured] if len(fold_index.n_test) == 1 else []


def _weights_of_fold_mean(evidence: OutOfFold) -> Floats:
    """Weigh the rows as the mean of the folds' AUCs does.

    A class counts equally in every fold that holds it, and a fold of one class does not count.
    """
    n_classes = len(evidence.target.classes)
    folds = evidence.fold_index.fold_numbers
    truth = evidence.y.astype(np.intp)
    weight = np.ones(len(truth)) if evidence.weight is None else evidence.weight
    by_fold = np.bincount(folds * n_classes + truth, weight, (folds[-1] + 1) * n_classes).reshape(
        -1, n_classes
    )
    by_fold[np.count_nonzero(by_fold, axis=1) < 2] = 0
    scale = np.divide(by_fold.sum(axis=0), by_fold, out=np.zeros_like(by_fold), where=by_fold > 0)
    weighted: Floats = weight * scale[folds, truth]
    return weighted


def _interval_between_folds(value: float, metric: Metric, evidence: OutOfFold) -> Interval | None:
    """Use the folds' spread if they are periods or sites, which can differ more than their rows suggest."""
    fold_index = evidence.fold_index
    if fold_index.plan.random_folds or fold_index.one_row_folds:
        return None
    scores = evidence.fold_scores(metric)
    spread = (
        prediction_spread(scores) if fold_index.plan.ordered else corrected_spread(scores, fold_index.design)
    )
    if spread is None:
        return None
    return metric.within_bounds(value - spread.margin(LEVEL), value + spread.margin(LEVEL))


def _hull(first: Interval, second: Interval | None) -> Interval:
    return first if second is None else (min(first[0], second[0]), max(first[1], second[1]))
