"""Score predictions that were made anywhere. Nothing is stored."""

from typing import TypeVar

from foldwise.domain.core.errors import InvalidInput
from foldwise.domain.core.schema import Finding, Schema, TaskType
from foldwise.domain.core.table import Table
from foldwise.domain.metrics.curves.calibration import CalibrationCurve, calibration_curve
from foldwise.domain.metrics.curves.cost import CostCurve, cost_curve
from foldwise.domain.metrics.curves.precision_recall import PrecisionRecallCurve, precision_recall_curve
from foldwise.domain.metrics.curves.roc import RocCurve, roc_curve, roc_of_points
from foldwise.domain.metrics.curves.scored import Curve, Scored
from foldwise.domain.metrics.inputs import requests
from foldwise.domain.metrics.inputs.columns import Given
from foldwise.domain.metrics.inputs.outputs import Outputs, read_classes, read_numbers, read_scored
from foldwise.domain.metrics.metric import Needs
from foldwise.domain.metrics.registry import all_metrics, resolve_metrics
from foldwise.domain.metrics.report import MetricsReport, report, usual_metrics
from foldwise.usecases.paging import Page, Window
from foldwise.usecases.service import Service

AnyCurve = TypeVar("AnyCurve", bound=Curve)


class MetricDescription(Schema):
    name: str
    task: TaskType
    formula: str
    higher_is_better: bool
    needs: Needs
    """What a model must give: decided labels, scores that rank, probabilities, or numbers."""
    two_classes_only: bool
    synonyms: list[str]


def list_metrics(window: Window) -> Page[MetricDescription]:
    metrics = all_metrics()
    span, next_cursor = window.of(len(metrics))
    items = [
        MetricDescription(
            name=metric.name,
            task=metric.task,
            formula=metric.formula,
            higher_is_better=metric.higher_is_better,
            needs=metric.needs,
            two_classes_only=metric.needs_positive,
            synonyms=list(metric.synonyms),
        )
        for metric in metrics[span.start : span.stop]
    ]
    return Page(items=items, next_cursor=next_cursor)


def score_classes(service: Service, request: requests.ClassificationRequest) -> MetricsReport:
    given = _rows_to_resample(service, request, request.y_true)
    outputs = read_classes(given, {"": request}, request, service.settings)
    names = request.metrics
    if names is None and request.beta != 1:
        usual = usual_metrics(outputs.target, outputs.models[""].known)
        names = [
            *(metric.name for metric in usual),
            "fbeta_macro" if outputs.target.positive is None else "fbeta",
        ]
    return _report(service, request, outputs, names, request.beta)


def score_numbers(service: Service, request: requests.RegressionRequest) -> MetricsReport:
    given = _rows_to_resample(service, request, request.y_true)
    predicted = {"": given.numbers("y_pred", request.y_pred)}
    outputs = read_numbers(given, predicted, given.weights(request.sample_weight))
    return _report(service, request, outputs, request.metrics)


def trace_roc(service: Service, request: requests.RocRequest) -> RocCurve:
    table = table_of(service, request)
    if request.fpr is not None and request.tpr is not None:
        requests.refuse_unused(request, {"dataset_id", "fpr", "tpr"}, "beside fpr and tpr")
        given = Given(table, "fpr", request.fpr)
        curve = roc_of_points(given.shares("fpr", request.fpr), given.shares("tpr", request.tpr))
        return _with_findings(curve, given.findings)
    if request.y_true is None or request.y_score is None or request.fpr or request.tpr:
        raise InvalidInput("Give y_true and y_score, or else fpr and tpr.")
    given = Given(table, "y_true", request.y_true)
    scored, findings = read_scored(given, request.y_score, request, request.costs, service.settings)
    return _with_findings(roc_curve(scored, request.ci, request.max_points), findings)


def trace_precision_recall(
    service: Service, request: requests.PrecisionRecallRequest
) -> PrecisionRecallCurve:
    scored, findings = _scored(service, request)
    curve = precision_recall_curve(scored, request.ci, request.max_points, service.settings.threads)
    return _with_findings(curve, findings)


def trace_cost(service: Service, request: requests.CostCurveRequest) -> CostCurve:
    scored, findings = _scored(service, request, request.costs)
    return _with_findings(cost_curve(scored, request.ci, service.settings.threads), findings)


def trace_calibration(service: Service, request: requests.CalibrationRequest) -> CalibrationCurve:
    scored, findings = _scored(service, request)
    curve = calibration_curve(scored, request.bins, request.strategy, request.ci, service.settings.threads)
    return _with_findings(curve, findings)


def table_of(service: Service, request: requests.ArraysRequest) -> Table | None:
    return None if request.dataset_id is None else service.table(request.dataset_id)


def _rows_to_resample(service: Service, request: requests.ArraysRequest, y_true: requests.Labels) -> Given:
    given = Given(table_of(service, request), "y_true", y_true)
    if request.ci is not None:
        request.ci.check(given.n_rows, service.settings)
    return given


def _report(
    service: Service,
    request: requests.ArraysRequest,
    outputs: Outputs,
    names: list[str] | None,
    beta: float = 1,
) -> MetricsReport:
    target, (predictions, known) = outputs.target, outputs.models[""]
    metrics = resolve_metrics(names, target, beta) if names else usual_metrics(target, known)
    outputs.check_serves(metrics)
    return report(
        metrics,
        target,
        outputs.y,
        predictions,
        outputs.weights,
        request.ci,
        findings=outputs.findings,
        decides="labels" in known,
        threads=service.settings.threads,
    )


def _scored(
    service: Service, request: requests.CurveRequest, costs: requests.Costs | None = None
) -> tuple[Scored, list[Finding]]:
    given = _rows_to_resample(service, request, request.y_true)
    return read_scored(given, request.y_score, request, costs, service.settings)


def _with_findings(curve: AnyCurve, findings: list[Finding]) -> AnyCurve:
    return curve.model_copy(update={"warnings": findings + curve.warnings})
