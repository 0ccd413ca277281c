"""Read the true values, weights and predictions of a /metrics request."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from foldwise.domain.core.arrays import Floats
from foldwise.domain.core.errors import InvalidInput, quoted
from foldwise.domain.core.labels import match_labels
from foldwise.domain.core.limits import Limits
from foldwise.domain.core.predictions import Predictions
from foldwise.domain.core.schema import Finding, Label
from foldwise.domain.core.target import Target, classification_target, cost_matrix, named_positive
from foldwise.domain.metrics.curves.scored import Scored
from foldwise.domain.metrics.inputs.columns import InputColumns, numbers_of
from foldwise.domain.metrics.inputs.labels import EncodedLabels, collect_classes
from foldwise.domain.metrics.inputs.outputs import (
    check_can_score,
    check_default_positive,
    check_width,
    class_predictions,
    metrics_served,
    numeric_predictions,
    unnamed_score_class,
)
from foldwise.domain.metrics.inputs.requests import (
    ArraysRequest,
    ClassesRequest,
    Costs,
    DecisionsRequest,
    ModelOutput,
    ScoreArray,
)
from foldwise.domain.metrics.metric import Metric, Needs


@dataclass(frozen=True, eq=False)
class ScoringInputs:
    target: Target
    y: Floats
    weights: Floats | None
    models: dict[str, Predictions]
    """Each model's predictions, by the prefix of its fields in the request: "" or "models.name."."""
    findings: list[Finding]

    @property
    def served(self) -> set[Needs]:
        """The kinds of metric that can be computed for every model."""
        return set.intersection(*(metrics_served(model, self.target) for model in self.models.values()))

    def check_can_score(self, metrics: Sequence[Metric]) -> None:
        for prefix, predictions in self.models.items():
            check_can_score(metrics, predictions, self.target, prefix)


def read_regression(
    columns: InputColumns, outputs: Mapping[str, ModelOutput], request: ArraysRequest
) -> ScoringInputs:
    models = {}
    for prefix, output in outputs.items():
        y_pred = None if output.y_pred is None else columns.numbers(f"{prefix}y_pred", output.y_pred)
        models[prefix] = numeric_predictions(y_pred, output.y_score is not None, prefix)
    weights = columns.weights(request.sample_weight)
    return ScoringInputs(
        Target("y_true", "regression"), numbers_of(columns.first), weights, models, columns.findings
    )


def read_classification(
    columns: InputColumns, outputs: Mapping[str, ModelOutput], request: DecisionsRequest, limits: Limits
) -> ScoringInputs:
    truth = EncodedLabels.from_column(columns.first, limits)
    predicted = {
        prefix: EncodedLabels.from_column(columns.column(f"{prefix}y_pred", output.y_pred), limits)
        for prefix, output in outputs.items()
        if output.y_pred is not None
    }
    if request.threshold is not None and len(predicted) == len(outputs):
        raise InvalidInput("threshold decides from y_score, but y_pred has already decided; leave one out.")
    classes = collect_classes(truth, list(predicted.values()), request, limits)
    y = truth.positions_in(classes)
    target = classification_target(
        "y_true",
        classes,
        y,
        positive_label=request.positive_label,
        costs=request.costs,
        threshold=request.threshold,
    )
    findings = columns.findings + _without_common_label(truth, list(predicted.values()))
    models = {}
    for prefix, output in outputs.items():
        y_pred = predicted.get(prefix)
        y_score = None
        if output.y_score is not None:
            y_score = _read_scores(columns, f"{prefix}y_score", output.y_score, classes, request, findings)
        if request.positive_label is None:
            check_default_positive(target, y_pred, y_score, prefix)
        models[prefix] = class_predictions(target, y_pred, y_score, prefix)
    weights = columns.weights(request.sample_weight)
    return ScoringInputs(target, y.astype(np.float64), weights, models, findings)


def read_one_vs_rest(
    columns: InputColumns, y_score: ScoreArray, request: ClassesRequest, costs: Costs | None, limits: Limits
) -> tuple[Scored, list[Finding]]:
    """Read the input of a curve, which sets the positive class against the rest."""
    truth = EncodedLabels.from_column(columns.first, limits)
    classes = collect_classes(truth, [], request, limits)
    positive = named_positive(classes, request.positive_label)
    if positive is None:
        raise unnamed_score_class(classes, "y_score")
    findings = list(columns.findings)
    scores = _read_scores(columns, "y_score", y_score, classes, request, findings)
    if scores.ndim == 2:
        scores = scores[:, positive].copy()
    matrix = None
    if costs is not None:
        if len(classes) != 2:
            raise InvalidInput(f"On a curve, costs is for two classes, not {len(classes)}.")
        matrix = cost_matrix([classes[1 - positive], classes[positive]], costs)
    is_positive = truth.positions_in(classes) == positive
    weights = columns.weights(request.sample_weight)
    return Scored(is_positive, scores, weights, classes[positive], matrix), findings


def _read_scores(
    columns: InputColumns,
    field: str,
    array: ScoreArray,
    classes: Sequence[Label],
    request: ClassesRequest,
    findings: list[Finding],
) -> Floats:
    """Read flat scores as they are, and a matrix with its columns in the order of `classes`."""
    scores = columns.scores(field, array)
    if scores.ndim == 1:
        return scores
    try:
        check_width(scores, classes, field)
    except InvalidInput as error:
        raise InvalidInput(f"{error} Name each column in classes.") from None
    if request.classes is None:
        message = f"Without classes, the columns of {field} are taken to be the classes in sorted order."
        findings.append(Finding(code="column_order_assumed", message=message))
        return scores
    return scores[:, [request.classes.index(label) for label in classes]]


def _without_common_label(truth: EncodedLabels, predicted: Sequence[EncodedLabels]) -> list[Finding]:
    """Warn of predictions that can never be right, such as "Yes" and "No" for "yes" and "no"."""
    return [
        Finding(
            code="no_common_label",
            message=f"{y_pred.field} and y_true share no label: one has {quoted(y_pred.labels[0])}, "
            f"the other {quoted(truth.labels[0])}.",
        )
        for y_pred in predicted
        if set(match_labels(y_pred.labels, truth.labels, y_pred.field)).isdisjoint(truth.labels)
    ]
