"""Score the best constant prediction on the folds of a job."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from foldwise.domain.core.arrays import Floats, Rows
from foldwise.domain.core.predictions import Predictions
from foldwise.domain.evaluation.estimates.fold_index import FoldIndex
from foldwise.domain.evaluation.estimates.held_out import is_pooled
from foldwise.domain.evaluation.search.scores import defined_mean, merit
from foldwise.domain.evaluation.setup.study import Study
from foldwise.domain.metrics.metric import Metric
from foldwise.domain.metrics.scoring import score
from foldwise.domain.resampling.fold import Fold
from foldwise.domain.tasks.task import Task


class _Sample(NamedTuple):
    y: Floats
    weight: Floats | None


class _Predicted(NamedTuple):
    sample: _Sample
    predictions: Predictions
    """One model for each metric."""


def baseline_scores(study: Study, fold_index: FoldIndex) -> Floats:
    """Score the best constants as the estimate is scored, pooled or by fold, so that the two compare."""
    task = study.task
    folds: Iterable[Fold] = study.folds
    if fold_index.one_row_folds:
        # Leaving a row out moves the mean away from it, which would make the baseline look too poor.
        folds = [Fold(study.rows, fold_index.rows)]
    parts = list(_predict_folds(study, folds))
    scores = np.full(len(study.metrics), np.nan)
    if not parts:
        return scores
    pooled = _pooled(parts)
    for position, metric in enumerate(study.metrics):
        if not (metric.ranks and fold_index.one_row_folds):
            scored = [pooled] if is_pooled(metric, fold_index) else parts
            by_part = [_score(metric, task, part, position) for part in scored]
            scores[position] = defined_mean(np.array(by_part))
    return scores


def _predict_folds(study: Study, folds: Iterable[Fold]) -> Iterator[_Predicted]:
    known: dict[bytes, Predictions] = {}
    for fold in folds:
        train = _condensed(study.task, fold.train)
        if train.weight is not None and not train.weight.any():
            continue
        if study.task.target.classes:
            # Most stratified training parts hold the same number of each class, and so share their constants.
            key = np.asarray(train.weight).tobytes()
            constants = known[key] = known.get(key) or _best_constants(study, train)
        else:
            constants = _best_constants(study, train)
        test = _condensed(study.task, fold.test)
        yield _Predicted(test, _for_rows(constants, len(test.y)))


def _best_constants(study: Study, train: _Sample) -> Predictions:
    """Return one model for each metric, the best on the training rows. For F1 it is the positive class."""
    target = study.task.target
    y, weight = train
    if weight is not None and target.classes:
        # These constants differ only in their label: each gives the classes' shares as probabilities.
        values, labels = np.tile(weight / weight.sum(), (len(y), 1)), y.astype(np.int32)
    else:
        median = (
            np.median(y) if weight is None else np.quantile(y, 0.5, weights=weight, method="inverted_cdf")
        )
        values, labels = np.array([[np.average(y, weights=weight)], [median]]), None
    every = Predictions(values, np.arange(len(values), dtype=np.int32)[:, None], labels)
    choosing = [metric for metric in study.metrics if metric.needs in ("labels", "numbers")]
    on_train = score(choosing, target, y, _for_rows(every, len(y)), weight)
    best = {m.name: int(merit(m, scores).argmax()) for m, scores in zip(choosing, on_train, strict=True)}
    return every.of_models([best.get(metric.name, 0) for metric in study.metrics]).trimmed()


def _for_rows(constants: Predictions, n_rows: int) -> Predictions:
    return replace(constants, index=np.repeat(constants.index, n_rows, axis=1))


def _pooled(parts: Sequence[_Predicted]) -> _Predicted:
    y = np.concatenate([part.sample.y for part in parts])
    weights = [part.sample.weight for part in parts if part.sample.weight is not None]
    predictions = Predictions.joined([part.predictions for part in parts], axis=1)
    return _Predicted(_Sample(y, np.concatenate(weights) if weights else None), predictions)


def _score(metric: Metric, task: Task, part: _Predicted, model: int) -> float:
    y, weight = part.sample
    return float(score([metric], task.target, y, part.predictions.of_models([model]), weight)[0, 0])


def _condensed(task: Task, rows: Rows) -> _Sample:
    """A constant treats all rows of a class alike, so one weighted row can stand for them."""
    y, weight, n_classes = task.y.take(rows), task.weights_at(rows), len(task.target.classes)
    if not n_classes:
        return _Sample(y, weight)
    by_class = np.bincount(y.astype(np.intp), weight, n_classes)
    return _Sample(np.arange(float(n_classes)), by_class.astype(np.float64))
