"""Turn the `y_pred` and `y_score` of a user's own model into predictions.

The /metrics routes and external jobs both read predictions here. A `prefix` is what stands before the
names of those two fields in the request, such as "models.forest.", and is used in messages.
"""

from collections.abc import Sequence

import numpy as np

from foldwise.domain.core.arrays import Floats
from foldwise.domain.core.errors import InvalidInput, quoted
from foldwise.domain.core.labels import conventional_positive, match_labels
from foldwise.domain.core.predictions import Predictions
from foldwise.domain.core.schema import Label
from foldwise.domain.core.target import Target
from foldwise.domain.metrics.inputs.columns import checked_numbers
from foldwise.domain.metrics.inputs.labels import EncodedLabels, check_not_scores
from foldwise.domain.metrics.metric import Metric, Needs

# Probabilities that were rounded for a file add up to 1 only roughly.
_SUM_TOLERANCE = 0.05
_REQUIRED_INPUT: dict[Needs, str] = {
    "labels": "{0}y_pred, or a {0}y_score that implies a class: probabilities, or scores and a threshold",
    "scores": "{0}y_score",
    "probabilities": "probabilities in {0}y_score: from 0 to 1, and adding up to 1 in a row of a matrix",
}


def numeric_predictions(y_pred: Floats | None, has_scores: bool, prefix: str = "") -> Predictions:
    if y_pred is None or has_scores:
        raise InvalidInput(f"For regression, give numbers as {prefix}y_pred, and no {prefix}y_score.")
    return Predictions.of_one_model(checked_numbers(y_pred, f"{prefix}y_pred")[:, None])


def class_predictions(
    target: Target, y_pred: EncodedLabels | None, y_score: Floats | None, prefix: str = ""
) -> Predictions:
    """`y_score` holds the positive class's scores, or a column for each class in sorted order."""
    labels = None
    if y_pred is not None:
        check_not_scores(y_pred, target.classes)
        labels = y_pred.positions_in(target.classes)
    if y_score is not None:
        return Predictions.of_one_model(_score_matrix(target, y_score, f"{prefix}y_score"), labels)
    if labels is None:
        raise InvalidInput(f"Give {prefix}y_pred, {prefix}y_score or both.")
    return Predictions.of_one_model(np.empty((len(labels), 0)), labels)


def _score_matrix(target: Target, scores: Floats, field: str) -> Floats:
    n_classes = len(target.classes)
    if scores.ndim == 2:
        check_width(scores, target.classes, field)
        return checked_numbers(scores, field)
    if target.positive is None:
        raise InvalidInput(f"With {n_classes} classes, {field} must be a matrix with a column for each.")
    checked_numbers(scores, field)
    return np.stack([scores if k == target.positive else 1 - scores for k in range(n_classes)]).T


def check_width(matrix: Floats, classes: Sequence[Label], field: str) -> None:
    if matrix.shape[1] != len(classes):
        raise InvalidInput(
            f"{field} has {matrix.shape[1]} columns for {len(classes)} classes: {quoted(classes)}."
        )


def check_default_positive(
    target: Target, y_pred: EncodedLabels | None, y_score: Floats | None, prefix: str = ""
) -> None:
    """Refuse a flat score whose class is in doubt, in a request that has no `positive_label`.

    Taking it for the wrong class would turn an AUC of 0.9 into 0.1. So a class that is positive only for
    being the rarer is accepted only if the rows that `y_pred` gives that class have the higher scores.
    """
    classes = target.classes
    is_flat = y_score is not None and y_score.ndim == 1
    if not is_flat or len(classes) > 2 or conventional_positive(classes) is not None:
        return
    if y_pred is None or y_score is None or not _scores_follow_labels(target, y_pred, y_score):
        raise unnamed_score_class(classes, f"{prefix}y_score")


def _scores_follow_labels(target: Target, y_pred: EncodedLabels, y_score: Floats) -> bool:
    if target.positive is None:
        return False
    labels = match_labels(y_pred.labels, target.classes, y_pred.field)
    is_positive = np.array([label == target.classes[target.positive] for label in labels])[y_pred.codes]
    # Where one class is never predicted, the other's scores are compared with a probability of one half.
    mean_positive = y_score[is_positive].mean() if is_positive.any() else 0.5
    mean_negative = 0.5 if is_positive.all() else y_score[~is_positive].mean()
    return bool(mean_positive >= mean_negative)


def unnamed_score_class(classes: Sequence[Label], field: str) -> InvalidInput:
    choices = " or ".join(map(quoted, classes[:2])) + (" or another" if len(classes) > 2 else "")
    return InvalidInput(f"Say with positive_label which class {field} is the score of: {choices}.")


def metrics_served(predictions: Predictions, target: Target) -> set[Needs]:
    """Give the kinds of metric that can be computed from these predictions."""
    if target.task == "regression":
        return {"numbers"}
    served: set[Needs] = set()
    if predictions.values.size:
        served.add("scores")
        if _are_probabilities(predictions.values):
            served.add("probabilities")
    # With more than two classes the highest raw score wins. With two, raw scores need a threshold.
    highest_wins = len(target.classes) > 2 and target.costs is None
    scores_imply_class = "probabilities" in served or target.threshold is not None or highest_wins
    if predictions.labels is not None or scores_imply_class:
        served.add("labels")
    return served


def _are_probabilities(scores: Floats) -> bool:
    if scores.min() < 0 or scores.max() > 1:
        return False
    return bool(np.abs(scores.sum(axis=1) - 1).max() <= _SUM_TOLERANCE)


def check_can_score(
    metrics: Sequence[Metric], predictions: Predictions, target: Target, prefix: str = ""
) -> None:
    served = metrics_served(predictions, target)
    for metric in metrics:
        if metric.needs not in served:
            required = _REQUIRED_INPUT[metric.needs].format(prefix)
            raise InvalidInput(f"The metric {quoted(metric.name)} needs {required}.")
