"""The best constant prediction, and what the comparison with it says of a model."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from foldwise.domain.core.arrays import Floats, Rows
from foldwise.domain.core.figures import number
from foldwise.domain.core.predictions import Predictions
from foldwise.domain.evaluation.estimates.fold_index import FoldIndex
from foldwise.domain.evaluation.result import Diagnosis
from foldwise.domain.evaluation.search.scores import defined_mean, merit
from foldwise.domain.evaluation.search.study import Study
from foldwise.domain.metrics.metric import Metric
from foldwise.domain.metrics.scoring import score
from foldwise.domain.tasks.task import Task

# Shares of the way from the baseline to a perfect score.
_LEAST_LEARNED = 0.2
_LEAST_GAP = 0.05
# Of the lead over the baseline on the training rows, how much must hold on new rows.
_LEAST_KEPT = 2 / 3


class _Sample(NamedTuple):
    y: Floats
    weight: Floats | None


def baseline_scores(study: Study, fold_index: FoldIndex) -> Floats:
    task = study.task
    if fold_index.one_row_folds:
        # Leaving a row out moves the mean away from it, which would make the baseline look too poor.
        scores = _best_constant(study, _condensed(task, study.rows), _condensed(task, fold_index.rows))
        return np.where([metric.ranks for metric in study.metrics], np.nan, scores)
    by_fold, known = [], {}
    for position, fold in enumerate(study.folds):
        samples = [_condensed(task, rows) for rows in fold]
        # Most stratified folds hold the same number of each class, and so score the same.
        key = np.array([sample.weight for sample in samples]).tobytes() if task.target.classes else position
        if key not in known:
            known[key] = _best_constant(study, *samples)
        by_fold.append(known[key])
    return defined_mean(np.column_stack(by_fold))


def _best_constant(study: Study, train: _Sample, test: _Sample) -> Floats:
    """Each metric has the constant that does best on the training rows: for F1, always the positive class."""
    target, (y, weight) = study.task.target, train
    if weight is not None and not weight.any():
        return np.full(len(study.metrics), np.nan)
    if weight is not None and target.classes:
        values, labels = np.tile(weight / weight.sum(), (len(y), 1)), y.astype(np.int32)
    else:
        median = (
            np.median(y) if weight is None else np.quantile(y, 0.5, weights=weight, method="inverted_cdf")
        )
        values, labels = np.array([[np.average(y, weights=weight)], [median]]), None

    def scored(metrics: list[Metric], constants: Sequence[int], sample: _Sample) -> Floats:
        index = np.repeat(np.arange(len(constants), dtype=np.int32)[:, None], len(sample.y), axis=1)
        said = Predictions(values[constants], index, None if labels is None else labels[constants])
        return score(metrics, target, sample.y, said, sample.weight)

    # The constants of classes differ only in their label: each gives the classes' shares as probabilities.
    choosing = [metric for metric in study.metrics if metric.needs in ("labels", "numbers")]
    on_train = scored(choosing, range(len(values)), train)
    best = {m.name: merit(m, scores).argmax() for m, scores in zip(choosing, on_train, strict=True)}
    constants, place = np.unique([best.get(m.name, 0) for m in study.metrics], return_inverse=True)
    return scored(study.metrics, constants.tolist(), test)[np.arange(len(place)), place]


def _condensed(task: Task, rows: Rows) -> _Sample:
    """A constant treats all rows of a class alike, so one weighted row can stand for them."""
    y, weight, n_classes = task.y.take(rows), task.weights_at(rows), len(task.target.classes)
    if not n_classes:
        return _Sample(y, weight)
    by_class = np.bincount(y.astype(np.intp), weight, n_classes)
    return _Sample(np.arange(float(n_classes)), by_class.astype(np.float64))


def diagnose(metric: Metric, train: float, test: float, baseline: float) -> Diagnosis | None:
    room = metric.bounds[metric.higher_is_better] - baseline
    if not np.isfinite([train, test, room]).all():
        return None
    learned, kept = ((train - baseline) / room, (test - baseline) / room) if room else (0, 0)
    figures = (
        f"{metric.name} is {number(train)} on the training rows and {number(test)} on the folds' test rows, "
        f"against {number(baseline)} for a constant prediction"
    )
    if learned < _LEAST_LEARNED:
        advice = (
            "the model learns little even from its own rows, so try a more flexible one or better features"
        )
        return Diagnosis(verdict="underfit", message=f"{figures}: {advice}.")
    if kept < _LEAST_KEPT * learned and learned - kept > _LEAST_GAP:
        advice = "much of what the model learns does not hold on new rows, so try a simpler one or more rows"
        return Diagnosis(verdict="overfit", message=f"{figures}: {advice}.")
    return Diagnosis(verdict="good", message=f"{figures}: most of what the model learns holds on new rows.")
