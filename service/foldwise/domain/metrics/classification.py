"""The metrics of classification. A metric that is undefined divides by zero, and so is not finite."""

import math
from collections.abc import Callable
from functools import partial
from typing import TypeAlias

import numpy as np

from foldwise.domain.core.arrays import Flags, Floats
from foldwise.domain.metrics.intervals.adjusted_wald import adjusted_wald_interval
from foldwise.domain.metrics.intervals.gamma import mean_loss_interval
from foldwise.domain.metrics.intervals.newcombe import auc_interval
from foldwise.domain.metrics.intervals.wilson import (
    average_precision_interval,
    f1_interval,
    proportion_interval,
)
from foldwise.domain.metrics.metric import Metric
from foldwise.domain.metrics.outcomes import SMALLEST_PROBABILITY, Outcomes
from foldwise.domain.metrics.tallies import Confusion, Tallies

Rate: TypeAlias = Callable[[Confusion], Floats]


def precision(c: Confusion) -> Floats:
    return c.tp / c.predicted


def recall(c: Confusion) -> Floats:
    return c.tp / c.actual


def f_score(c: Confusion, beta: float = 1) -> Floats:
    return (1 + beta**2) * c.tp / ((1 + beta**2) * c.tp + beta**2 * c.fn + c.fp)


def jaccard(c: Confusion) -> Floats:
    return c.tp / (c.actual + c.fp)


def false_positive_rate(c: Confusion) -> Floats:
    return np.minimum(c.fp / c.negatives, 1)


def specificity(c: Confusion) -> Floats:
    return np.maximum(c.negatives - c.fp, 0) / c.negatives


def _average(by_class: Floats, weights: Floats | Flags) -> Floats:
    """Average over the classes. A class without weight is left out, even if its value is undefined."""
    average: Floats = np.where(weights > 0, by_class * weights, 0).sum(axis=1) / weights.sum(axis=1)
    return average


def _of_positive(rate: Rate, t: Tallies) -> Floats:
    return rate(t.confusion)[:, t.target.positive]


def _macro(rate: Rate, t: Tallies) -> Floats:
    c = t.confusion
    of_classes = rate(c)
    # A class that is only predicted counts where it has a value: it has a precision, but no recall.
    return _average(of_classes, (c.actual > 0) | np.isfinite(of_classes))


def _micro(rate: Rate, t: Tallies) -> Floats:
    return rate(t.pooled)[:, 0]


def _weighted(rate: Rate, t: Tallies) -> Floats:
    return _average(rate(t.confusion), t.confusion.actual)


def _error_rate(t: Tallies) -> Floats:
    return (t.pooled.fn / t.pooled.actual)[:, 0]


def _agreement(t: Tallies) -> tuple[Floats, Floats, Floats]:
    """Return the agreement beyond chance, and each class's share of the truth and of the predictions."""
    c = t.confusion
    actual, predicted = (part / part.sum(axis=1, keepdims=True) for part in (c.actual, c.predicted))
    return _disagreement(actual, predicted) - _error_rate(t), actual, predicted


def _disagreement(first: Floats, second: Floats) -> Floats:
    """Return the probability that independent draws from two distributions of classes differ."""
    chance: Floats = (first * (1 - second)).sum(axis=1)
    return chance


def _kappa(t: Tallies) -> Floats:
    beyond_chance, actual, predicted = _agreement(t)
    return beyond_chance / _disagreement(actual, predicted)


def _matthews(t: Tallies) -> Floats:
    beyond_chance, actual, predicted = _agreement(t)
    return beyond_chance / np.sqrt(_disagreement(actual, actual) * _disagreement(predicted, predicted))


def _over_ranked(areas: Floats) -> Floats:
    return _average(areas, np.isfinite(areas))


def _auc(t: Tallies) -> Floats:
    return _over_ranked(t.areas.roc)


def _auc_weighted(t: Tallies) -> Floats:
    return _average(t.areas.roc, t.class_weights) if t.target.positive is None else _auc(t)


def _auc_of_pairs(t: Tallies) -> Floats:
    # A class's mean AUC against each other class is its AUC against a rest in which all weigh the same.
    return _auc(t.balanced)


def _auc_of_pairs_weighted(t: Tallies) -> Floats:
    if t.target.positive is not None:
        return _auc(t)
    # A pair's weight is the sum of its two classes' sizes, so the mean has one half for each of the two.
    own = t.class_weights
    others = np.where(own > 0, own.sum(axis=1, keepdims=True) - own, 0)
    return (_average(t.balanced.areas.roc, own) + _average(t.areas.roc, others)) / 2


def _actual_positives(outcomes: Outcomes) -> Flags:
    return np.asarray(outcomes.truth == outcomes.target.positive)


def _actual_negatives(outcomes: Outcomes) -> Flags:
    return ~_actual_positives(outcomes)


def _predicted_positives(outcomes: Outcomes) -> Flags:
    return np.asarray(outcomes.predicted == outcomes.target.positive)


def _any_positives(outcomes: Outcomes) -> Flags:
    return _actual_positives(outcomes) | _predicted_positives(outcomes)


def _with_averages(
    of_positive: Metric,
    rate: Rate,
    *,
    micro_is_accuracy: bool = True,
    mean_undefined_when: str = Metric.undefined_when,
) -> list[Metric]:
    """List a rate of the positive class, and its three averages over the classes."""
    name = of_positive.name
    mean = partial(Metric, undefined_when=mean_undefined_when, interval=adjusted_wald_interval)
    return [
        of_positive,
        mean(f"{name}_macro", f"the mean of each class's {name}", partial(_macro, rate), by_class=True),
        Metric(
            f"{name}_micro",
            f"{name} of TP, FP and FN summed over the classes",
            partial(_micro, rate),
            interval=proportion_interval() if micro_is_accuracy else adjusted_wald_interval,
        ),
        mean(f"{name}_weighted", f"each class's {name}, weighted by its size", partial(_weighted, rate)),
    ]


def _rate_metrics(beta: float) -> list[Metric]:
    binary = partial(Metric, needs_positive=True, depends_on_positive=True, by_class=True)
    of_overlap = partial(binary, undefined_when="no row is positive or predicted to be")
    of_negatives = partial(
        binary,
        undefined_when="no row is negative",
        by_class=False,
        interval=proportion_interval(_actual_negatives),
    )
    f_beta = partial(f_score, beta=beta)
    return [
        *_with_averages(
            binary(
                "precision",
                "TP / (TP + FP)",
                partial(_of_positive, precision),
                undefined_when="no row is predicted to be positive",
                interval=proportion_interval(_predicted_positives),
            ),
            precision,
            mean_undefined_when="a class is never predicted",
        ),
        *_with_averages(
            binary(
                "recall",
                "TP / (TP + FN)",
                partial(_of_positive, recall),
                undefined_when="no row is positive",
                synonyms=("tpr", "sensitivity"),
                interval=proportion_interval(_actual_positives),
            ),
            recall,
        ),
        *_with_averages(
            of_overlap(
                "f1",
                "2 TP / (2 TP + FN + FP)",
                partial(_of_positive, f_score),
                interval=f1_interval(proportion_interval(_any_positives)),
            ),
            f_score,
        ),
        *_with_averages(
            of_overlap(
                "fbeta",
                "(1 + β²) TP / ((1 + β²) TP + β² FN + FP)",
                partial(_of_positive, f_beta),
                interval=adjusted_wald_interval,
            ),
            f_beta,
        ),
        *_with_averages(
            of_overlap(
                "jaccard",
                "TP / (TP + FN + FP)",
                partial(_of_positive, jaccard),
                interval=proportion_interval(_any_positives),
            ),
            jaccard,
            micro_is_accuracy=False,
        ),
        of_negatives("specificity", "TN / (TN + FP)", partial(_of_positive, specificity), synonyms=("tnr",)),
        of_negatives(
            "fpr", "FP / (TN + FP)", partial(_of_positive, false_positive_rate), higher_is_better=False
        ),
    ]


def _ranking_metrics() -> list[Metric]:
    ranking = partial(Metric, needs="scores", undefined_when="the rows hold only one class", by_class=True)
    # Each fold's model has its own scale of scores, so pooling the folds biases an AUC downwards.
    auc = partial(ranking, paired_test="delong", pools_folds=False)
    return [
        auc(
            "roc_auc",
            "P(a positive outscores a negative), ties counting half; past two classes, the mean of each "
            "class against the rest",
            _auc,
            synonyms=("auc", "roc_auc_ovr"),
            interval=auc_interval(),
        ),
        auc(
            "roc_auc_ovr_weighted",
            "each class's AUC against the rest, by its size",
            _auc_weighted,
            interval=auc_interval(by_class_size=True),
        ),
        auc(
            "roc_auc_ovo",
            "the mean AUC of all pairs of classes (Hand and Till)",
            _auc_of_pairs,
            interval=auc_interval(one_vs_one=True),
        ),
        auc(
            "roc_auc_ovo_weighted",
            "each pair of classes' AUC, by its size",
            _auc_of_pairs_weighted,
            interval=auc_interval(one_vs_one=True),
        ),
        ranking(
            "average_precision",
            "Σ (recall gained) × precision over the thresholds; past two classes, the mean of each class",
            lambda t: _over_ranked(t.areas.precision_recall),
            interval=average_precision_interval,
            depends_on_positive=True,
        ),
    ]


def _worst_costs(outcomes: Outcomes) -> Floats:
    costs = outcomes.target.costs
    if costs is None:
        return np.ones(outcomes.index.shape)
    worst: Floats = costs.max(axis=0)[outcomes.labels[outcomes.index]]
    return worst


def classification_metrics(beta: float) -> list[Metric]:
    of_all_rows = partial(Metric, interval=proportion_interval(), paired_test="mcnemar")
    loss = partial(Metric, higher_is_better=False, bounds=(0, math.inf))
    of_confusion = partial(Metric, interval=adjusted_wald_interval, by_class=True)
    return [
        of_all_rows("accuracy", "right / all", partial(_micro, recall)),
        of_all_rows("error_rate", "wrong / all", _error_rate, higher_is_better=False),
        of_confusion("balanced_accuracy", "the mean of each class's recall", partial(_macro, recall)),
        *_rate_metrics(beta),
        of_confusion(
            "matthews_corrcoef",
            "the correlation of the true and the predicted class",
            _matthews,
            bounds=(-1, 1),
            undefined_when="the truth or the predictions hold only one class",
            synonyms=("mcc",),
        ),
        of_confusion(
            "kappa",
            "(accuracy - chance) / (1 - chance)",
            _kappa,
            bounds=(-1, 1),
            undefined_when="the truth and the predictions hold one and the same class",
            synonyms=("cohen_kappa",),
        ),
        loss(
            "cost",
            "the mean of costs[true, predicted]",
            lambda t: t.mean(t.outcomes.costs),
            interval=mean_loss_interval(lambda outcomes: outcomes.costs, worst_losses=_worst_costs),
            depends_on_costs=True,
        ),
        *_ranking_metrics(),
        loss(
            "log_loss",
            "the mean of -ln p(true class), with p at least 2.2e-16",
            lambda t: t.mean(t.outcomes.log_losses),
            row_losses=lambda outcomes: outcomes.log_losses,
            needs="probabilities",
            interval=mean_loss_interval(
                lambda outcomes: outcomes.log_losses,
                worst_losses=lambda outcomes: outcomes.worst_case().log_losses,
                clipped_at=math.floor(-math.log(SMALLEST_PROBABILITY)),
            ),
        ),
        loss(
            "brier_score",
            "the mean of (p - y)²; past two classes, summed over the classes",
            lambda t: t.mean(t.outcomes.brier_losses),
            row_losses=lambda outcomes: outcomes.brier_losses,
            needs="probabilities",
            synonyms=("brier",),
            interval=mean_loss_interval(
                lambda outcomes: outcomes.brier_losses,
                worst_losses=lambda outcomes: outcomes.worst_case().brier_losses,
            ),
        ),
    ]
