"""Fit the calibrator and choose the threshold by cross-validation within one training part."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from foldwise.domain.core.arrays import Codes, Floats, Rows
from foldwise.domain.core.errors import InvalidInput
from foldwise.domain.core.predictions import Predictions
from foldwise.domain.core.target import Target
from foldwise.domain.learners.base import FitFailed, Learner, Params
from foldwise.domain.learners.tuning.calibrator import Calibrator
from foldwise.domain.learners.tuning.threshold import best_threshold
from foldwise.domain.tasks.task import Task

INNER_FOLDS = 5


class Tuning(NamedTuple):
    """What was learned for one candidate. A part that the task does not ask for is None."""

    calibrator: Calibrator | None = None
    threshold: float | None = None

    def decides_for(self, target: Target) -> Target:
        return target if self.threshold is None else replace(target, threshold=self.threshold)


def tune(
    learner: Learner[Params], task: Task, train: Rows, candidates: Sequence[Params], threads: int
) -> list[Tuning]:
    """The candidates are of one sharing group, and share each inner fit too."""
    rows, predictions = _out_of_fold(learner, task, train, candidates, threads)
    y = task.y[rows].astype(np.int32)
    weight = np.ones(len(rows)) if task.weight is None else task.weight[rows]
    tunings = []
    for candidate in range(len(candidates)):
        values, entries = _own_entries(predictions, candidate)
        calibrator = threshold = None
        if task.spec.calibrate:
            calibrator = Calibrator.fit(values, entries, y, weight, task.target)
            values = calibrator.apply(values)
        if task.spec.tunes_threshold:
            positive = task.target.positive
            positives = np.bincount(entries, weight * (y == positive), len(values)).astype(np.float64)
            negatives = np.bincount(entries, weight * (y != positive), len(values)).astype(np.float64)
            threshold = best_threshold(task, values[:, positive], positives, negatives)
        tunings.append(Tuning(calibrator, threshold))
    return tunings


def apply_tunings(predictions: Predictions, tunings: Sequence[Tuning], target: Target) -> Predictions:
    """Give each candidate its own calibrated probabilities and its own decisions."""
    parts = []
    for candidate, tuning in enumerate(tunings):
        values, entries = _own_entries(predictions, candidate)
        if tuning.calibrator is not None:
            values = tuning.calibrator.apply(values)
        parts.append(Predictions(values, entries[None], tuning.decides_for(target).decide(values)))
    return Predictions.joined(parts, axis=0)


def _out_of_fold(
    learner: Learner[Params], task: Task, train: Rows, candidates: Sequence[Params], threads: int
) -> tuple[Rows, Predictions]:
    """An inner fold that cannot be fitted is left out, as the earliest one of a time series may be."""
    tested, parts = [], []
    cause = "There are too few rows with weight."
    for split in task.inner_folds(train, INNER_FOLDS):
        fitted, held_out = train[split.train], train[split.test]
        if task.weight is not None and not (task.weight[fitted].any() and task.weight[held_out].any()):
            continue
        try:
            parts.append(learner.predict_candidates(task, fitted, held_out, candidates, threads).predictions)
        except InvalidInput as error:
            cause = str(error)
        else:
            tested.append(held_out)
    if not parts:
        raise FitFailed(f'calibrate and threshold "auto" need inner folds, and none could be fitted. {cause}')
    return np.concatenate(tested), Predictions.joined(parts, axis=1)


def _own_entries(predictions: Predictions, candidate: int) -> tuple[Floats, Codes]:
    """Return the distinct predictions that one candidate makes, and each row's position among them."""
    index = predictions.index[candidate]
    is_used = np.bincount(index, minlength=len(predictions.values)) > 0
    return predictions.values[is_used], (is_used.cumsum(dtype=np.int32) - 1)[index]
