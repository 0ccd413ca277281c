"""Predictions that were made elsewhere, matched to the folds of a stored split."""

from collections.abc import Sequence

import numpy as np

from foldwise.domain.arrays import Floats
from foldwise.domain.errors import InvalidInput, quoted
from foldwise.domain.evaluation.request import RowPrediction, SearchRequest
from foldwise.domain.learning.problem import Problem
from foldwise.domain.metrics.metric import Metric
from foldwise.domain.predictions import Predictions
from foldwise.domain.resampling.fold import Folds
from foldwise.domain.target import Target, class_position

# Probabilities that were rounded to a few decimals do not add up to exactly 1.
_ROUNDING = 0.02


def external_predictions(request: SearchRequest, problem: Problem, folds: Folds) -> Predictions:
    given, target = _in_fold_order(request.predictions or [], problem, folds), problem.target
    has_labels, has_scores = _has(given, "y_pred"), _has(given, "y_score")
    if target.task == "regression":
        if has_scores or not has_labels or any(isinstance(entry.y_pred, str | bool) for entry in given):
            raise InvalidInput("For regression, predictions need a number as y_pred, and no y_score.")
        return Predictions.of_one_model(np.array([[entry.y_pred] for entry in given], dtype=np.float64))
    values = _scores(given, target) if has_scores else np.empty((len(given), 0))
    if has_labels and not (has_scores and (target.threshold is not None or target.costs is not None)):
        if target.threshold is not None:
            raise InvalidInput("threshold needs a y_score in predictions.")
        position = {
            label: class_position(target.classes, label, "y_pred")
            for label in dict.fromkeys(entry.y_pred for entry in given)
            if label is not None
        }
        labels = np.array([position[entry.y_pred] for entry in given if entry.y_pred is not None], np.int32)
        return Predictions.of_one_model(values, labels)
    if not _are_probabilities(values):
        raise InvalidInput("To decide each class, predictions need y_pred, or probabilities as y_score.")
    return Predictions.of_one_model(values, target.decide(values))


def check_can_score(metric: Metric, predictions: Predictions) -> None:
    if metric.ranks and not predictions.values.shape[1]:
        raise InvalidInput(f"{metric.name} needs a y_score in predictions.")
    if metric.needs_probabilities and not _are_probabilities(predictions.values):
        raise InvalidInput(f"{metric.name} needs probabilities as y_score: from 0 to 1, and adding up to 1.")


def _are_probabilities(values: Floats) -> bool:
    return bool((values >= 0).all() and (np.abs(values.sum(axis=1) - 1) <= _ROUNDING).all())


def _in_fold_order(given: Sequence[RowPrediction], problem: Problem, folds: Folds) -> list[RowPrediction]:
    by_place: dict[tuple[int, int], RowPrediction] = {}
    for entry in given:
        if by_place.setdefault((entry.fold, entry.row), entry) is not entry:
            raise InvalidInput(f"predictions has row {entry.row} of fold {entry.fold} twice.")
    ordered = []
    for number, fold in enumerate(folds):
        for row in fold.test.tolist():
            if (number, row) not in by_place:
                raise InvalidInput(f"predictions lacks row {row}, which fold {number} tests.")
            ordered.append(by_place.pop((number, row)))
    # A split made without the target also lists rows that have none; their predictions cannot be scored.
    unusable = set(range(len(problem.y))).difference(problem.rows.tolist())
    for number, row in by_place:
        if row not in unusable:
            raise InvalidInput(f"predictions has row {row} in fold {number}, which does not test it.")
    return ordered


def _has(given: Sequence[RowPrediction], field: str) -> bool:
    lacking = [entry for entry in given if getattr(entry, field) is None]
    if 0 < len(lacking) < len(given):
        raise InvalidInput(f"predictions has no {field} for row {lacking[0].row} of fold {lacking[0].fold}.")
    return not lacking


def _scores(given: Sequence[RowPrediction], target: Target) -> Floats:
    n_classes = len(target.classes)
    values = np.empty((len(given), n_classes))
    for out, entry in zip(values, given, strict=True):
        if isinstance(entry.y_score, list) and len(entry.y_score) == n_classes:
            out[:] = entry.y_score
        elif isinstance(entry.y_score, float) and target.positive is not None:
            out[:] = 1 - entry.y_score
            out[target.positive] = entry.y_score
        else:
            raise InvalidInput(
                f"y_score of row {entry.row} needs a score for each of {quoted(target.classes)}."
            )
    return values
