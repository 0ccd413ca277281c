from typing import TYPE_CHECKING, Annotated, Any, Literal, TypeAlias

from fastapi import Body, Query, Response

from foldwise.api.http.images import IMAGES, image_response
from foldwise.api.http.params import ServiceDep, WindowDep
from foldwise.api.http.responses import FastJSON
from foldwise.api.http.routing import light, new_router
from foldwise.domain.core.workload import require_worker
from foldwise.domain.metrics.compare.answer import Comparison
from foldwise.domain.metrics.curves.calibration import CalibrationCurve
from foldwise.domain.metrics.curves.cost import CostCurve
from foldwise.domain.metrics.curves.gains import GainsCurve
from foldwise.domain.metrics.curves.precision_recall import PrecisionRecallCurve
from foldwise.domain.metrics.curves.roc import RocCurve
from foldwise.domain.metrics.inputs import requests
from foldwise.domain.metrics.report import MetricsReport
from foldwise.usecases import metrics
from foldwise.usecases.paging import Page
from foldwise.usecases.searches import comparison

if TYPE_CHECKING:
    from foldwise.render.plots.answers import Answer

router = new_router("/metrics", "metrics")

ResponseFormat: TypeAlias = Annotated[
    Literal["json", "svg", "png"], Query(description="JSON, or a plot of the result.")
]


def _examples(**bodies: dict[str, Any]) -> Any:
    return Body(
        openapi_examples={
            name: {"summary": name.replace("_", " ").capitalize(), "value": body}
            for name, body in bodies.items()
        }
    )


_TRUTH = [0, 0, 1, 0, 1, 0, 1, 1]
_SCORES = {"y_true": _TRUTH, "y_score": [0.1, 0.3, 0.35, 0.4, 0.8, 0.6, 0.7, 0.9]}
_COLUMNS = {"dataset_id": "breast_cancer", "y_true": "target", "positive_label": 0}
_STORED = _COLUMNS | {"y_score": "mean radius", "ci": {"level": 0.95}}
_CLASSIFICATION = _examples(
    labels={"y_true": _TRUTH, "y_pred": [1, 0, 1, 1, 1, 0, 1, 0], "ci": {"resamples": 1000}},
    three_classes={
        "y_true": ["cat", "dog", "bird", "dog"],
        "classes": ["dog", "cat", "bird"],
        "y_score": [[0.2, 0.7, 0.1], [0.5, 0.3, 0.2], [0.3, 0.1, 0.6], [0.4, 0.5, 0.1]],
    },
    stored_columns=_STORED | {"threshold": 15},
)
_REGRESSION = _examples(numbers={"y_true": [3, -0.5, 2, 7], "y_pred": [2.5, 0, 2, 8]})
_ROC = _examples(scores=_SCORES, stored_columns=_STORED, points={"fpr": [0, 0.2, 1], "tpr": [0, 0.8, 1]})
_PR = _examples(scores=_SCORES, stored_columns=_STORED)
_COST = _examples(costly_false_negatives=_SCORES | {"costs": [{"true": 1, "predicted": 0, "cost": 5}]})
_CALIBRATION = _examples(probabilities=_SCORES | {"bins": 4})
_GAINS = _examples(probabilities=_SCORES | {"bins": 4, "thresholds": [0.2, 0.5]}, stored_columns=_STORED)
_COMPARE = _examples(
    two_scores=_COLUMNS
    | {"models": {"radius": {"y_score": "mean radius"}, "texture": {"y_score": "mean texture"}}},
    several_datasets={
        "metric": "accuracy",
        "scores": {
            "tree": [0.81, 0.72, 0.93, 0.66, 0.88],
            "forest": [0.85, 0.78, 0.95, 0.71, 0.90],
            "knn": [0.79, 0.74, 0.90, 0.61, 0.84],
        },
    },
    error_rate_below_a_bound={"y_true": _TRUTH, "models": {"mine": {"y_pred": _TRUTH}}, "bound": 0.4},
)


@router.get("", summary="List the metrics")
@light
def list_metrics(window: WindowDep) -> Page[metrics.MetricDescription]:
    """Every route that takes `metrics` accepts these names, and scikit-learn's scorer names too."""
    return metrics.list_metrics(window)


@router.post("/classification", summary="Score predicted classes")
@light
def score_classification(
    service: ServiceDep, request: Annotated[requests.ClassificationRequest, _CLASSIFICATION]
) -> MetricsReport:
    """Computes metrics, the confusion matrix and each class's rates from labels, scores or both."""
    return metrics.score_classes(service, request)


@router.post("/regression", summary="Score predicted numbers")
@light
def score_regression(
    service: ServiceDep, request: Annotated[requests.RegressionRequest, _REGRESSION]
) -> MetricsReport:
    """Error metrics are positive, and lower is better. R² is `null` for a constant target."""
    return metrics.score_numbers(service, request)


@router.post("/roc", summary="Compute a ROC curve", response_model=RocCurve, responses=IMAGES)
@light
def trace_roc_curve(
    service: ServiceDep, request: Annotated[requests.RocRequest, _ROC], format: ResponseFormat = "json"
) -> Response:
    """Also gives the AUC, and the best threshold by F1, Youden's index and cost. `ci` adds an interval."""
    return _json_or_plot(metrics.trace_roc(service, request), format)


@router.post(
    "/pr", summary="Compute a precision-recall curve", response_model=PrecisionRecallCurve, responses=IMAGES
)
@light
def trace_precision_recall_curve(
    service: ServiceDep,
    request: Annotated[requests.PrecisionRecallRequest, _PR],
    format: ResponseFormat = "json",
) -> Response:
    """Also gives the average precision and the break-even point."""
    return _json_or_plot(metrics.trace_precision_recall(service, request), format)


@router.post("/cost-curve", summary="Compute a cost curve", response_model=CostCurve, responses=IMAGES)
@light
def trace_cost_curve(
    service: ServiceDep, request: Annotated[requests.CostCurveRequest, _COST], format: ResponseFormat = "json"
) -> Response:
    """Gives the expected cost at the best threshold, for every ratio of class sizes and error costs."""
    return _json_or_plot(metrics.trace_cost(service, request), format)


@router.post(
    "/calibration", summary="Compute a calibration curve", response_model=CalibrationCurve, responses=IMAGES
)
@light
def trace_calibration_curve(
    service: ServiceDep,
    request: Annotated[requests.CalibrationRequest, _CALIBRATION],
    format: ResponseFormat = "json",
) -> Response:
    """Compares the mean predicted probability in each bin with the observed share of positive rows."""
    return _json_or_plot(metrics.trace_calibration(service, request), format)


@router.post("/gains", summary="Compute gains and net benefit", response_model=GainsCurve, responses=IMAGES)
@light
def trace_gains_curve(
    service: ServiceDep, request: Annotated[requests.GainsRequest, _GAINS], format: ResponseFormat = "json"
) -> Response:
    """Gives the gains and the lift by decile, KS, Gini, and the net benefit at each threshold."""
    return _json_or_plot(metrics.trace_gains(service, request), format)


@router.post(
    "/compare", summary="Test whether models really differ", response_model=Comparison, responses=IMAGES
)
@light
def compare_models(
    service: ServiceDep,
    request: Annotated[requests.CompareRequest, _COMPARE],
    format: ResponseFormat = "json",
) -> Response:
    """Compares jobs on the same folds, predictions for the same rows, or scores on several datasets.

    The test that suits the input is chosen for you, and `verdict` gives the outcome in a sentence.
    """
    return _json_or_plot(comparison.compare(service, request), format)


def _json_or_plot(answer: "Answer", format: ResponseFormat) -> Response:
    if format == "json":
        return FastJSON(answer)
    require_worker()
    from foldwise.render.plots.answers import answer_image  # matplotlib is slow to import.

    return image_response(answer_image(answer, format), format)
