"""The metrics of classes. Division by zero is how a core says that it is undefined."""

import math
from collections.abc import Callable
from functools import partial
from typing import TypeAlias

import numpy as np

from foldwise.domain.core.arrays import Flags, Floats
from foldwise.domain.metrics.metric import Metric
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
    """A class without weight has no say, even if its value is undefined."""
    average: Floats = np.where(weights > 0, by_class * weights, 0).sum(axis=1) / weights.sum(axis=1)
    return average


def _of_positive(rate: Rate, t: Tallies) -> Floats:
    return rate(t.confusion)[:, t.target.positive]


def _macro(rate: Rate, t: Tallies) -> Floats:
    c = t.confusion
    by_class = rate(c)
    # A class that is only predicted counts where it has a value: it has a precision, but no recall.
    return _average(by_class, (c.actual > 0) | np.isfinite(by_class))


def _micro(rate: Rate, t: Tallies) -> Floats:
    return rate(t.pooled)[:, 0]


def _weighted(rate: Rate, t: Tallies) -> Floats:
    return _average(rate(t.confusion), t.confusion.actual)


def _error_rate(t: Tallies) -> Floats:
    return (t.pooled.fn / t.pooled.actual)[:, 0]


def _agreement(t: Tallies) -> tuple[Floats, Floats, Floats]:
    """Agreement beyond chance, and each class's share of the truth and of the predictions."""
    c = t.confusion
    actual, predicted = (part / part.sum(axis=1, keepdims=True) for part in (c.actual, c.predicted))
    return _disagreement(actual, predicted) - _error_rate(t), actual, predicted


def _disagreement(first: Floats, second: Floats) -> Floats:
    """How often independent draws from two sets of shares differ."""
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
    # A pair weighs what its two classes do: one half comes from the ranked class, the other from its rival.
    own = t.class_weights
    rivals = np.where(own > 0, own.sum(axis=1, keepdims=True) - own, 0)
    return (_average(t.balanced.areas.roc, own) + _average(t.areas.roc, rivals)) / 2


def _with_averages(name: str, formula: str, rate: Rate, undefined_when: str, *synonyms: str) -> list[Metric]:
    mean = partial(Metric, undefined_when="a class is never predicted") if rate is precision else Metric
    return [
        Metric(
            name,
            formula,
            partial(_of_positive, rate),
            undefined_when=undefined_when,
            needs_positive=True,
            synonyms=synonyms,
        ),
        mean(f"{name}_macro", f"the mean of each class's {name}", partial(_macro, rate)),
        Metric(f"{name}_micro", f"{name} of TP, FP and FN summed over the classes", partial(_micro, rate)),
        mean(f"{name}_weighted", f"each class's {name}, weighted by its size", partial(_weighted, rate)),
    ]


def classification_metrics(beta: float) -> list[Metric]:
    no_positive = "no row is positive or predicted to be"
    of_negatives = partial(Metric, undefined_when="no row is negative", needs_positive=True)
    ranking = partial(Metric, needs="scores", undefined_when="the rows hold only one class")
    loss = partial(Metric, higher_is_better=False, bounds=(0, math.inf))
    return [
        Metric("accuracy", "right / all", partial(_micro, recall)),
        Metric("error_rate", "wrong / all", _error_rate, higher_is_better=False),
        Metric("balanced_accuracy", "the mean of each class's recall", partial(_macro, recall)),
        *_with_averages("precision", "TP / (TP + FP)", precision, "no row is predicted to be positive"),
        *_with_averages("recall", "TP / (TP + FN)", recall, "no row is positive", "tpr", "sensitivity"),
        *_with_averages("f1", "2 TP / (2 TP + FN + FP)", f_score, no_positive),
        *_with_averages(
            "fbeta", "(1 + β²) TP / ((1 + β²) TP + β² FN + FP)", partial(f_score, beta=beta), no_positive
        ),
        *_with_averages("jaccard", "TP / (TP + FN + FP)", jaccard, no_positive),
        of_negatives("specificity", "TN / (TN + FP)", partial(_of_positive, specificity), synonyms=("tnr",)),
        of_negatives(
            "fpr", "FP / (TN + FP)", partial(_of_positive, false_positive_rate), higher_is_better=False
        ),
        Metric(
            "matthews_corrcoef",
            "the correlation of the true and the predicted class",
            _matthews,
            bounds=(-1, 1),
            undefined_when="the truth or the predictions hold only one class",
            synonyms=("mcc",),
        ),
        Metric(
            "kappa",
            "(accuracy - chance) / (1 - chance)",
            _kappa,
            bounds=(-1, 1),
            undefined_when="the truth and the predictions hold one and the same class",
            synonyms=("cohen_kappa",),
        ),
        loss("cost", "the mean of costs[true, predicted]", lambda t: t.mean(t.outcomes.costs)),
        ranking(
            "roc_auc",
            "P(a positive outscores a negative), ties counting half; past two classes, the mean of each "
            "class against the rest",
            _auc,
            synonyms=("auc", "roc_auc_ovr"),
        ),
        ranking("roc_auc_ovr_weighted", "each class's AUC against the rest, by its size", _auc_weighted),
        ranking("roc_auc_ovo", "the mean AUC of all pairs of classes (Hand and Till)", _auc_of_pairs),
        ranking("roc_auc_ovo_weighted", "each pair of classes' AUC, by its size", _auc_of_pairs_weighted),
        ranking(
            "average_precision",
            "Σ (recall gained) × precision over the thresholds; past two classes, the mean of each class",
            lambda t: _over_ranked(t.areas.precision_recall),
        ),
        loss(
            "log_loss",
            "the mean of -ln p(true class), with p at least 2.2e-16",
            lambda t: t.mean(t.outcomes.log_losses),
            needs="probabilities",
        ),
        loss(
            "brier_score",
            "the mean of (p - y)²; past two classes, summed over the classes",
            lambda t: t.mean(t.outcomes.brier_losses),
            needs="probabilities",
            synonyms=("brier",),
        ),
    ]
