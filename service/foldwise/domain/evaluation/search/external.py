"""Predictions that were made elsewhere, matched to the folds of a stored split."""

from collections.abc import Sequence

import numpy as np

from foldwise.domain.core.arrays import Floats
from foldwise.domain.core.errors import InvalidInput, quoted
from foldwise.domain.core.predictions import Predictions
from foldwise.domain.core.target import Target, class_position, conventional_positive
from foldwise.domain.evaluation.request import RowPrediction, SearchRequest
from foldwise.domain.metrics.inputs.outputs import metrics_served
from foldwise.domain.metrics.metric import Metric, Needs
from foldwise.domain.resampling.fold import Folds
from foldwise.domain.tasks.task import Task

_LACKS: dict[Needs, str] = {
    "labels": "y_pred, or a y_score that decides: probabilities, or two classes and a threshold",
    "scores": "a y_score",
    "probabilities": "probabilities as y_score: from 0 to 1, and adding up to 1",
}


def external_predictions(request: SearchRequest, task: Task, folds: Folds) -> Predictions:
    given, target = _in_fold_order(request.predictions or [], task, folds), task.target
    has_labels, has_scores = _has(given, "y_pred"), _has(given, "y_score")
    if target.task == "regression":
        if has_scores or not has_labels or any(isinstance(entry.y_pred, str | bool) for entry in given):
            raise InvalidInput("For regression, predictions need a number as y_pred, and no y_score.")
        return Predictions.of_one_model(np.array([[entry.y_pred] for entry in given], dtype=np.float64))
    if not has_scores and (target.threshold is not None or not has_labels):
        raise InvalidInput(
            "threshold needs a y_score in predictions."
            if has_labels
            else "predictions need y_pred, y_score or both."
        )
    values = _scores(given, target) if has_scores else np.empty((len(given), 0))
    if not has_labels or target.threshold is not None:
        return Predictions.of_one_model(values)
    labels = [entry.y_pred for entry in given if entry.y_pred is not None]
    position = {label: class_position(target.classes, label, "y_pred") for label in dict.fromkeys(labels)}
    return Predictions.of_one_model(values, np.array([position[label] for label in labels], np.int32))


def check_can_score(metrics: Sequence[Metric], predictions: Predictions, target: Target) -> None:
    served = metrics_served(predictions, target)
    for metric in metrics:
        if metric.needs not in served:
            raise InvalidInput(f"For {metric.name}, predictions need {_LACKS[metric.needs]}.")


def check_whose_score(given: Sequence[RowPrediction], target: Target) -> None:
    """A flat score is taken for that of the rarer class only where `y_pred` bears this out."""
    if target.positive is None or conventional_positive(target.classes) is not None:
        return
    called, spared = (
        [entry.y_score for entry in given if entry.y_pred == label and isinstance(entry.y_score, float)]
        for label in (target.classes[target.positive], target.classes[1 - target.positive])
    )
    is_borne_out = np.mean(called or 0.5) >= np.mean(spared or 0.5) if called or spared else False
    if not is_borne_out and any(isinstance(entry.y_score, float) for entry in given):
        choices = " or ".join(map(quoted, target.classes))
        raise InvalidInput(f"Say with positive_label which class y_score is the score of: {choices}.")


def _in_fold_order(given: Sequence[RowPrediction], task: Task, folds: Folds) -> list[RowPrediction]:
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
    unusable = set(range(len(task.y))).difference(task.rows.tolist())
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
