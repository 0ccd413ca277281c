"""Match predictions that were made elsewhere to the folds of a stored split."""

from collections.abc import Sequence

import numpy as np

from foldwise.domain.core.arrays import Floats
from foldwise.domain.core.errors import InvalidInput
from foldwise.domain.core.predictions import Predictions
from foldwise.domain.evaluation.request import RowPrediction, SearchRequest
from foldwise.domain.metrics.inputs.labels import EncodedLabels
from foldwise.domain.metrics.inputs.outputs import (
    check_default_positive,
    class_predictions,
    numeric_predictions,
)
from foldwise.domain.resampling.fold import Folds
from foldwise.domain.tasks.task import Task


def external_predictions(request: SearchRequest, task: Task, folds: Folds) -> Predictions:
    """Read the request's predictions for the test rows, fold after fold."""
    entries = _in_fold_order(request.predictions or [], task, folds)
    y_score = _scores(entries)
    if task.target.task == "regression":
        return numeric_predictions(_numbers(entries), y_score is not None)
    if task.target.threshold is None:
        return class_predictions(task.target, _labels(entries), y_score)
    if y_score is None:
        raise InvalidInput("threshold needs a y_score in predictions.")
    # The threshold replaces y_pred, so that a job's own predictions can be sent back with another one.
    return class_predictions(task.target, None, y_score)


def check_score_class(entries: Sequence[RowPrediction], task: Task) -> None:
    """Refuse a flat score whose class is in doubt, in a request that has no `positive_label`."""
    usable = set(task.rows.tolist())
    entries = [entry for entry in entries if entry.row in usable]
    if entries and task.target.positive is not None:
        check_default_positive(task.target, _labels(entries), _scores(entries))


def _in_fold_order(entries: Sequence[RowPrediction], task: Task, folds: Folds) -> list[RowPrediction]:
    by_place: dict[tuple[int, int], RowPrediction] = {}
    for entry in entries:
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


def _all_have(entries: Sequence[RowPrediction], field: str) -> bool:
    """Say whether the entries have this field, and refuse them if only some do."""
    lacking = [entry for entry in entries if getattr(entry, field) is None]
    if 0 < len(lacking) < len(entries):
        raise InvalidInput(f"predictions has no {field} for row {lacking[0].row} of fold {lacking[0].fold}.")
    return not lacking


def _numbers(entries: Sequence[RowPrediction]) -> Floats | None:
    if not _all_have(entries, "y_pred") or any(isinstance(entry.y_pred, str | bool) for entry in entries):
        return None
    return np.array([entry.y_pred for entry in entries], dtype=np.float64)


def _labels(entries: Sequence[RowPrediction]) -> EncodedLabels | None:
    if not _all_have(entries, "y_pred"):
        return None
    return EncodedLabels.from_list("y_pred", [entry.y_pred for entry in entries if entry.y_pred is not None])


def _scores(entries: Sequence[RowPrediction]) -> Floats | None:
    if not _all_have(entries, "y_score"):
        return None
    widths = [len(entry.y_score) if isinstance(entry.y_score, list) else None for entry in entries]
    for entry, width in zip(entries, widths, strict=True):
        if width != widths[0]:
            raise InvalidInput(
                f"y_score differs in length between row {entries[0].row} and row {entry.row}; "
                "give every row one score, or every row a score for each class."
            )
    return np.array([entry.y_score for entry in entries], dtype=np.float64)
