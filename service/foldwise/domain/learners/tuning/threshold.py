"""Choose the decision threshold that is best for a metric, and say which threshold is in use."""

from dataclasses import replace

import numpy as np

from foldwise.domain.core.arrays import Floats
from foldwise.domain.core.errors import InvalidInput, quoted
from foldwise.domain.core.predictions import Predictions
from foldwise.domain.core.target import Target
from foldwise.domain.metrics.defaults import choose_metrics
from foldwise.domain.metrics.metric import Metric
from foldwise.domain.metrics.registry import find_metric, resolve_metrics
from foldwise.domain.metrics.scoring import score
from foldwise.domain.tasks.task import Task

_EVEN_ODDS = 0.5
# Scores this close to the best, relative to it, do equally well.
_TIE = 1e-12
# These are counts of true negatives, false positives, false negatives and true positives.
_PERFECT = (2, 0, 0, 2)
_FALSE_ALARMS_ONLY = (1, 1, 0, 2)
_MISSES_ONLY = (2, 0, 1, 1)


def with_threshold_metric(task: Task, names: list[str] | None) -> Task:
    """Fill in what `"threshold": "auto"` optimises. `names` are the metrics that the request lists."""
    spec, target = task.spec, task.target
    if not spec.tunes_threshold:
        return task
    if spec.threshold_metric is not None:
        (metric,) = resolve_metrics([spec.threshold_metric], target)
        if not _weighs_both_errors(metric, target):
            raise InvalidInput(
                f"threshold_metric cannot be {quoted(metric.name)}: it must count both false positives and "
                "false negatives, as balanced_accuracy, f1, fbeta and cost do."
            )
        return task
    y, weights = task.y[task.rows], task.weights_at(task.rows)
    first = choose_metrics(names, target, y, weights, varies_threshold=True).metrics[0]
    fallback = "balanced_accuracy" if target.costs is None else "cost"
    name = first.name if _weighs_both_errors(first, target) else fallback
    return replace(task, spec=spec.model_copy(update={"threshold_metric": name}))


def _weighs_both_errors(metric: Metric, target: Target) -> bool:
    """AUC is the same at every threshold, and recall is best where every row is called positive."""
    if metric.needs != "labels":
        return False
    counts = np.array([_PERFECT, _FALSE_ALARMS_ONLY, _MISSES_ONLY], np.float64)
    perfect, *flawed = _score_counts(metric, target, counts)
    return perfect not in flawed


def best_threshold(task: Task, scores: Floats, positives: Floats, negatives: Floats) -> float:
    """Take the weight of each class at each score. The threshold lies midway between two scores."""
    metric = find_metric(str(task.spec.threshold_metric), getattr(task.spec, "beta", 1))
    if not (positives.any() and negatives.any()):
        return implied_threshold(task.target) or _EVEN_ODDS
    has_weight = positives + negatives > 0
    levels, level_of = np.unique(scores[has_weight].clip(0, 1), return_inverse=True)
    # Cut number i calls the i lowest levels negative.
    false_negatives = np.append(0, np.bincount(level_of, positives[has_weight]).cumsum())
    true_negatives = np.append(0, np.bincount(level_of, negatives[has_weight]).cumsum())
    false_positives = true_negatives[-1] - true_negatives
    true_positives = false_negatives[-1] - false_negatives
    counts = np.column_stack([true_negatives, false_positives, false_negatives, true_positives])
    lower, upper = np.append(0, levels), np.append(levels, 1)
    thresholds = np.maximum((lower + upper) / 2, np.nextafter(lower, 2))
    thresholds[0] = 0
    merits = _score_counts(metric, task.target, counts) * (1 if metric.higher_is_better else -1)
    merits[np.isnan(merits) | (thresholds > 1)] = -np.inf
    best = np.flatnonzero(merits >= merits.max() - _TIE * abs(merits.max()))
    return float(thresholds[best[len(best) // 2]])


def _score_counts(metric: Metric, target: Target, counts: Floats) -> Floats:
    """Score each row of `counts`, by taking it as the weights of one row of each outcome."""
    assert target.positive is not None
    negative, positive = 1 - target.positive, target.positive
    truth = np.array([negative, negative, positive, positive], np.float64)
    labels = np.array([negative, positive, negative, positive], np.int32)
    predictions = Predictions.of_one_model(np.empty((4, 0)), labels)
    scores: Floats = score([metric], target, truth, predictions, counts)[0]
    return scores


def implied_threshold(target: Target) -> float | None:
    """Give the probability past which `Target.decide` predicts the positive class, if there is one."""
    if target.positive is None or target.threshold is not None:
        return target.threshold
    if target.costs is None:
        return _EVEN_ODDS
    negative, positive = 1 - target.positive, target.positive
    false_alarm = target.costs[negative, positive] - target.costs[negative, negative]
    miss = target.costs[positive, negative] - target.costs[positive, positive]
    # This is Elkan's formula. It has no meaning where an error costs less than the right answer.
    return (
        float(false_alarm / (false_alarm + miss))
        if min(false_alarm, miss) >= 0 < false_alarm + miss
        else None
    )
