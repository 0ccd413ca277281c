"""Comparisons of what a request itself holds: models' outputs, or a table of scores."""

from collections.abc import Mapping

import numpy as np

from foldwise.domain.core.arrays import Codes
from foldwise.domain.core.errors import InvalidInput, quoted
from foldwise.domain.core.limits import Limits
from foldwise.domain.core.schema import Finding
from foldwise.domain.core.table import Table
from foldwise.domain.metrics.compare.answer import Comparison, DecisionRule, TestName, choose_test
from foldwise.domain.metrics.compare.datasets import friedman, wilcoxon
from foldwise.domain.metrics.compare.gate import apply_gate, check_champion
from foldwise.domain.metrics.compare.rows import SameRows, compare_on_rows, compare_with_bound
from foldwise.domain.metrics.defaults import ALL_NEEDS, choose_metrics
from foldwise.domain.metrics.inputs.columns import InputColumns
from foldwise.domain.metrics.inputs.reading import ScoringInputs, read_classification, read_regression
from foldwise.domain.metrics.inputs.requests import CompareRequest, ModelOutput, NumberArray, refuse_unused
from foldwise.domain.metrics.outcomes import Outcomes
from foldwise.domain.metrics.registry import find_metric
from foldwise.domain.resampling.choice.subjects import find_subject, grouped_by_subject

# Wilcoxon's shift takes every pair of datasets.
MAX_DATASETS = 1_000
MAX_INFERRED_CLASSES = 20

_ANY_MODELS = {"dataset_id", "y_true", "models", "metric", "test", "alpha", "ci"}
GATE_FIELDS = {"champion", "margin"}
_BETWEEN_MODELS = _ANY_MODELS | GATE_FIELDS | {"sample_weight", "group_by"}
_OF_CLASSES = {"positive_label", "classes", "costs", "threshold", "beta"}


def compare_scores(
    scores: Mapping[str, NumberArray], request: CompareRequest, table: Table | None
) -> Comparison:
    used = {"dataset_id", "scores", "metric", "higher_is_better", "test", "alpha"}
    refuse_unused(request, used | GATE_FIELDS, "for scores")
    check_champion(request.champion, scores)
    first = next(iter(scores))
    columns = InputColumns(table, f"scores.{first}", scores[first])
    if not 2 <= columns.n_rows <= MAX_DATASETS:
        raise InvalidInput(f"scores needs from 2 to {MAX_DATASETS:,} datasets, not {columns.n_rows:,}.")
    by_model = {name: columns.numbers(f"scores.{name}", array) for name, array in scores.items()}
    higher = request.higher_is_better
    if higher is None and request.metric is None:
        message = "Without metric or higher_is_better, a higher score is taken to be better."
        columns.findings.append(Finding(code="direction_assumed", message=message))
    if higher is None:
        higher = request.metric is None or _is_higher_better(request.metric)
    criterion = DecisionRule(request.metric or "score", higher, request.alpha)
    suitable: list[TestName] = ["wilcoxon", "friedman"] if len(scores) == 2 else ["friedman"]
    test = choose_test(request.test, suitable, f"{len(scores)} models on several datasets")
    if test == "friedman" and request.champion is not None:
        raise InvalidInput("Friedman's test compares ranks, which have no margin; gate two models at a time.")
    comparison = (friedman if test == "friedman" else wilcoxon)(by_model, criterion, columns.findings)
    return apply_gate(comparison, request)


def _is_higher_better(name: str) -> bool:
    # The table holds the user's own figures, and those of a `neg_` scorer are already negated.
    return find_metric(name).higher_is_better or name.startswith("neg_")


def compare_models(
    models: Mapping[str, ModelOutput],
    request: CompareRequest,
    table: Table | None,
    limits: Limits,
    threads: int,
) -> Comparison:
    if request.y_true is None:
        raise InvalidInput("models needs y_true.")
    _check_request(request, len(models))
    check_champion(request.champion, models)
    name = request.metric_name
    columns = InputColumns(table, "y_true", request.y_true)
    inputs = _read(columns, models, name, request, limits)
    metrics, findings = choose_metrics(
        [name] if name else _metric_for_scores_alone(models, request),
        inputs.target,
        inputs.y,
        inputs.weights,
        beta=request.beta,
        undo='"metric": "accuracy"',
        served=inputs.served or ALL_NEEDS,
    )
    inputs.check_can_score(metrics[:1])
    outcomes = {
        model: Outcomes(inputs.target, inputs.y, predictions)
        for model, predictions in zip(models, inputs.models.values(), strict=True)
    }
    groups = _groups(columns, request, table, findings)
    rows = SameRows(outcomes, inputs.weights, metrics[0], [*inputs.findings, *findings], groups=groups)
    if request.bound is not None:
        return compare_with_bound(rows, request.bound, request)
    return compare_on_rows(rows, request, limits, threads)


def _groups(
    columns: InputColumns, request: CompareRequest, table: Table | None, findings: list[Finding]
) -> Codes | None:
    if request.group_by is not None:
        return columns.groups("group_by", request.group_by)
    is_left_open = "group_by" not in request.model_fields_set and request.test in (None, "bootstrap")
    if table is None or request.champion is None or not is_left_open or not isinstance(request.y_true, str):
        return None
    subject = find_subject(table, columns.names_read)
    if subject is None:
        return None
    findings.append(grouped_by_subject(subject, "the intervals treat the rows of each as one unit"))
    return columns.groups("group_by", subject.column.name)


def _check_request(request: CompareRequest, n_models: int) -> None:
    if request.bound is not None:
        refuse_unused(request, _ANY_MODELS | _OF_CLASSES | {"bound", "alternative"}, "beside bound")
        choose_test(request.test, ["binomial"], "an error rate with a bound")
        if request.metric not in (None, "error_rate"):
            raise InvalidInput(f"bound is for the error rate, not for the metric {quoted(request.metric)}.")
    elif request.test == "binomial" or n_models == 1:
        raise InvalidInput("Give bound, the error rate to test against; or two models and another test.")
    else:
        refuse_unused(request, _BETWEEN_MODELS | _OF_CLASSES, "between models")


def _read(
    columns: InputColumns,
    models: Mapping[str, ModelOutput],
    metric: str | None,
    request: CompareRequest,
    limits: Limits,
) -> ScoringInputs:
    outputs = {f"models.{name}.": output for name, output in models.items()}
    if not (find_metric(metric).task == "regression" if metric else _are_quantities(columns, outputs)):
        return read_classification(columns, outputs, request, limits)
    refuse_unused(request, _BETWEEN_MODELS, "for regression")
    return read_regression(columns, outputs, request)


def _are_quantities(columns: InputColumns, outputs: Mapping[str, ModelOutput]) -> bool:
    """Classes are text, booleans, a few whole numbers, or anything that has scores."""
    if columns.first.type != "numeric" or any(output.y_score is not None for output in outputs.values()):
        return False
    distinct = np.unique(columns.first.values)
    if len(distinct) <= 2:
        return False
    predicted = [
        columns.column(f"{prefix}y_pred", o.y_pred).values for prefix, o in outputs.items() if o.y_pred
    ]
    if len(distinct) > MAX_INFERRED_CLASSES or any((values % 1).any() for values in (distinct, *predicted)):
        return True
    # A few prices are whole numbers too, but they hardly repeat, and models predict others.
    return 2 * len(distinct) > columns.n_rows and not np.isin(predicted, distinct).all()


def _metric_for_scores_alone(models: Mapping[str, ModelOutput], request: CompareRequest) -> list[str]:
    """Choose AUC for scores that come with no rule to turn them into classes, and otherwise nothing."""
    has_rule = request.threshold is not None or request.costs is not None
    all_have_labels = all(output.y_pred for output in models.values())
    all_have_scores = all(output.y_score for output in models.values())
    return ["roc_auc"] if all_have_scores and not all_have_labels and not has_rule else []
