"""Models' outputs as a request gives them, settled into a target and predictions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from foldwise.domain.core.arrays import Codes, Floats
from foldwise.domain.core.errors import InvalidInput, quoted
from foldwise.domain.core.limits import Limits
from foldwise.domain.core.predictions import Predictions
from foldwise.domain.core.schema import Finding, Label
from foldwise.domain.core.target import Target, cost_matrix, rarer_class
from foldwise.domain.metrics.curves.scored import Scored
from foldwise.domain.metrics.inputs.columns import Given
from foldwise.domain.metrics.inputs.labels import Labelled, positive_class, settle_classes
from foldwise.domain.metrics.inputs.requests import ClassesRequest, Costs, DecisionsRequest, Output, Scores
from foldwise.domain.metrics.metric import Metric, Needs

# Probabilities that were rounded for a file add up to 1 only roughly.
_SUM_TOLERANCE = 0.05
_LACKS: dict[Needs, str] = {
    "labels": "{0}y_pred, or a {0}y_score that decides: probabilities, or two classes and a threshold",
    "scores": "{0}y_score",
    "probabilities": "probabilities in {0}y_score: from 0 to 1, and adding up to 1 in a row of a matrix",
}


class Said(NamedTuple):
    """One model's predictions, and the kinds of metric that they can serve."""

    predictions: Predictions
    known: set[Needs]


@dataclass(frozen=True, eq=False)
class Outputs:
    target: Target
    y: Floats
    weights: Floats | None
    models: dict[str, Said]
    """By the prefix of their fields in the request: "" or "models.name."."""
    findings: list[Finding]

    def check_serves(self, metrics: Sequence[Metric]) -> None:
        for prefix, said in self.models.items():
            for metric in metrics:
                if metric.needs not in said.known:
                    lack = _LACKS[metric.needs].format(prefix)
                    raise InvalidInput(f"The metric {quoted(metric.name)} needs {lack}.")


def read_numbers(given: Given, predicted: Mapping[str, Floats], weights: Floats | None) -> Outputs:
    models = {
        prefix: Said(Predictions.of_one_model(numbers[:, None]), {"numbers"})
        for prefix, numbers in predicted.items()
    }
    return Outputs(
        Target("y_true", "regression"), given.as_numbers(given.first), weights, models, given.findings
    )


def read_classes(
    given: Given, outputs: Mapping[str, Output], request: DecisionsRequest, limits: Limits
) -> Outputs:
    for prefix, output in outputs.items():
        if output.y_pred is None and output.y_score is None:
            raise InvalidInput(f"Give {prefix}y_pred, {prefix}y_score or both.")
    truth = Labelled.of(given.first, limits)
    predicted = {
        prefix: Labelled.of(given.column(f"{prefix}y_pred", output.y_pred), limits)
        for prefix, output in outputs.items()
        if output.y_pred is not None
    }
    if request.threshold is not None and len(predicted) == len(outputs):
        raise InvalidInput("threshold decides from y_score, but y_pred has already decided; leave one out.")
    classes = settle_classes(truth, list(predicted.values()), request, limits)
    y = truth.among(classes)
    target = _target(classes, y, request)
    findings = given.findings + _strangers(truth, list(predicted.values()))
    models = {}
    for prefix, output in outputs.items():
        values = np.empty((len(y), 0))
        if output.y_score is not None:
            values = _class_scores(given, f"{prefix}y_score", output.y_score, classes, request, findings)
        models[prefix] = _said(
            values, predicted[prefix].among(classes) if prefix in predicted else None, target
        )
    return Outputs(target, y.astype(np.float64), given.weights(request.sample_weight), models, findings)


def read_scored(
    given: Given, y_score: Scores, request: ClassesRequest, costs: Costs | None, limits: Limits
) -> tuple[Scored, list[Finding]]:
    """The positive class against the rest."""
    truth = Labelled.of(given.first, limits)
    classes = settle_classes(truth, [], request, limits)
    positive = _scored_class(classes, request, "y_score")
    findings = list(given.findings)
    scores = given.scores("y_score", y_score)
    if scores.ndim == 2:
        scores = _in_class_order(scores, "y_score", classes, request, findings)[:, positive].copy()
    matrix = None
    if costs is not None:
        _check_two_classes(classes, "On a curve, costs")
        matrix = cost_matrix([classes[1 - positive], classes[positive]], costs)
    weights = given.weights(request.sample_weight)
    return Scored(truth.among(classes) == positive, scores, weights, classes[positive], matrix), findings


def _target(classes: tuple[Label, ...], y: Codes, request: DecisionsRequest) -> Target:
    if request.threshold is not None:
        _check_two_classes(classes, "threshold")
    if request.positive_label is not None and len(classes) > 2:
        raise InvalidInput(
            f"positive_label is for two classes, not {len(classes)}; per_class has each class."
        )
    positive = positive_class(classes, request.positive_label)
    if positive is None and len(classes) == 2:
        positive = rarer_class(y)
    costs = None if request.costs is None else cost_matrix(classes, request.costs)
    return Target("y_true", "classification", classes, positive, costs, request.threshold)


def _check_two_classes(classes: Sequence[Label], what: str) -> None:
    if len(classes) != 2:
        raise InvalidInput(f"{what} is for two classes, not {len(classes)}.")


def _scored_class(classes: Sequence[Label], request: ClassesRequest, field: str) -> int:
    positive = positive_class(classes, request.positive_label)
    if positive is None:
        choices = " or ".join(map(quoted, classes[:2])) + (" or another" if len(classes) > 2 else "")
        raise InvalidInput(f"Say with positive_label which class {field} is the score of: {choices}.")
    return positive


def _class_scores(
    given: Given,
    field: str,
    array: Scores,
    classes: Sequence[Label],
    request: ClassesRequest,
    findings: list[Finding],
) -> Floats:
    scores = given.scores(field, array)
    if scores.ndim == 2:
        return _in_class_order(scores, field, classes, request, findings)
    if len(classes) > 2:
        raise InvalidInput(f"With {len(classes)} classes, {field} must be a matrix with a column for each.")
    positive = _scored_class(classes, request, field)
    return np.stack([scores if position == positive else 1 - scores for position in range(len(classes))]).T


def _in_class_order(
    matrix: Floats, field: str, classes: Sequence[Label], request: ClassesRequest, findings: list[Finding]
) -> Floats:
    if matrix.shape[1] != len(classes):
        raise InvalidInput(
            f"{field} has {matrix.shape[1]} columns for {len(classes)} classes; name each column in classes."
        )
    if request.classes is None:
        message = f"Without classes, the columns of {field} are taken to be the classes in sorted order."
        findings.append(Finding(code="column_order_assumed", message=message))
        return matrix
    return matrix[:, [request.classes.index(label) for label in classes]]


def metrics_served(predictions: Predictions, target: Target) -> set[Needs]:
    if target.task == "regression":
        return {"numbers"}
    values = predictions.values
    known: set[Needs] = {"scores"} if values.size else set()
    if (
        known
        and values.min() >= 0
        and values.max() <= 1
        and np.abs(values.sum(axis=1) - 1).max() <= _SUM_TOLERANCE
    ):
        known.add("probabilities")
    # Of raw scores for many classes the highest decides; for two, nothing says where the line lies.
    highest_decides = len(target.classes) > 2 and target.costs is None
    scores_decide = "probabilities" in known or target.threshold is not None or highest_decides
    if predictions.labels is not None or scores_decide:
        known.add("labels")
    return known


def _said(values: Floats, labels: Codes | None, target: Target) -> Said:
    predictions = Predictions.of_one_model(values, labels)
    return Said(predictions, metrics_served(predictions, target))


def _strangers(truth: Labelled, predicted: Sequence[Labelled]) -> list[Finding]:
    """Such as "Yes" beside "yes"."""
    return [
        Finding(
            code="no_common_label",
            message=f"{other.field} and y_true share no label: one has {quoted(other.labels[0])}, "
            f"the other {quoted(truth.labels[0])}.",
        )
        for other in predicted
        if set(other.labels).isdisjoint(truth.labels)
    ]
