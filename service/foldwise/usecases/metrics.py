"""Score predictions that were made anywhere. Nothing is stored."""

from typing import TypeVar

from foldwise.domain.core.errors import InvalidInput
from foldwise.domain.core.schema import Finding, Schema, TaskType
from foldwise.domain.core.table import Table
from foldwise.domain.metrics.curves.calibration import CalibrationCurve, calibration_curve
from foldwise.domain.metrics.curves.cost import CostCurve, cost_curve
from foldwise.domain.metrics.curves.gains import GainsCurve, gains_curve
from foldwise.domain.metrics.curves.precision_recall import PrecisionRecallCurve, precision_recall_curve
from foldwise.domain.metrics.curves.roc import RocCurve, roc_curve, roc_of_points
from foldwise.domain.metrics.curves.scored import Curve, Scored
from foldwise.domain.metrics.defaults import choose_metrics
from foldwise.domain.metrics.inputs import requests
from foldwise.domain.metrics.inputs.columns import InputColumns
from foldwise.domain.metrics.inputs.reading import (
    ScoringInputs,
    read_classification,
    read_one_vs_rest,
    read_regression,
)
from foldwise.domain.metrics.metric import Needs
from foldwise.domain.metrics.registry import all_metrics
from foldwise.domain.metrics.report import MetricsReport, report
from foldwise.usecases.paging import Page, Window
from foldwise.usecases.service import Service

AnyCurve = TypeVar("AnyCurve", bound=Curve)


class MetricDescription(Schema):
    name: str
    task: TaskType
    formula: str
    higher_is_better: bool
    needs: Needs
    """What the metric is computed from: predicted labels, ranking scores, probabilities, or numbers."""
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
    columns = _input_columns(service, request, request.y_true)
    inputs = read_classification(columns, {"": request}, request, service.settings)
    return _report(service, request, inputs, request.metrics, request.beta)


def score_numbers(service: Service, request: requests.RegressionRequest) -> MetricsReport:
    columns = _input_columns(service, request, request.y_true)
    output = requests.ModelOutput.model_construct(y_pred=request.y_pred)
    return _report(service, request, read_regression(columns, {"": output}, request), request.metrics)


def trace_roc(service: Service, request: requests.RocRequest) -> RocCurve:
    if request.fpr is not None and request.tpr is not None:
        requests.refuse_unused(request, {"dataset_id", "fpr", "tpr"}, "beside fpr and tpr")
        columns = InputColumns(table_of(service, request), "fpr", request.fpr)
        curve = roc_of_points(columns.rates("fpr", request.fpr), columns.rates("tpr", request.tpr))
        return _with_findings(curve, columns.findings)
    if request.y_true is None or request.y_score is None or request.fpr or request.tpr:
        raise InvalidInput("Give y_true and y_score, or else fpr and tpr.")
    columns = _input_columns(service, request, request.y_true)
    scored, findings = read_one_vs_rest(columns, request.y_score, request, request.costs, service.settings)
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


def trace_gains(service: Service, request: requests.GainsRequest) -> GainsCurve:
    scored, findings = _scored(service, request)
    return _with_findings(gains_curve(scored, request.bins, request.thresholds, request.ci), findings)


def table_of(service: Service, request: requests.ArraysRequest) -> Table | None:
    return None if request.dataset_id is None else service.table(request.dataset_id)


def _input_columns(
    service: Service, request: requests.ArraysRequest, y_true: requests.LabelArray
) -> InputColumns:
    columns = InputColumns(table_of(service, request), "y_true", y_true)
    if request.ci is not None:
        request.ci.check(columns.n_rows, service.settings)
    return columns


def _report(
    service: Service,
    request: requests.ArraysRequest,
    inputs: ScoringInputs,
    names: list[str] | None,
    beta: float = 1,
) -> MetricsReport:
    served = inputs.served
    metrics, findings = choose_metrics(
        names, inputs.target, inputs.y, inputs.weights, beta=beta, served=served, full_report=True
    )
    inputs.check_can_score(metrics)
    return report(
        metrics,
        inputs.target,
        inputs.y,
        inputs.models[""],
        inputs.weights,
        request.ci,
        findings=[*inputs.findings, *findings],
        decides="labels" in served,
        threads=service.settings.threads,
    )


def _scored(
    service: Service, request: requests.CurveRequest, costs: requests.Costs | None = None
) -> tuple[Scored, list[Finding]]:
    columns = _input_columns(service, request, request.y_true)
    return read_one_vs_rest(columns, request.y_score, request, costs, service.settings)


def _with_findings(curve: AnyCurve, findings: list[Finding]) -> AnyCurve:
    return curve.model_copy(update={"warnings": findings + curve.warnings})
