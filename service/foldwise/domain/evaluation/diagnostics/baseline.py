"""The best constant prediction, and what the comparison with it says of a model."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from foldwise.domain.core.arrays import Floats, Rows
from foldwise.domain.core.predictions import Predictions
from foldwise.domain.evaluation.estimates.fold_index import FoldIndex
from foldwise.domain.evaluation.search.scores import defined_mean, merit
from foldwise.domain.evaluation.search.study import Study
from foldwise.domain.metrics.metric import Metric
from foldwise.domain.metrics.scoring import score
from foldwise.domain.tasks.task import Task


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
