"""Comparisons of what a request itself holds: models' outputs, or a table of scores."""

from collections.abc import Mapping

import numpy as np

from foldwise.domain.core.errors import InvalidInput, quoted
from foldwise.domain.core.limits import Limits
from foldwise.domain.core.schema import Finding
from foldwise.domain.core.table import Table
from foldwise.domain.metrics.compare.answer import Comparison, Question, TestName, choose_test
from foldwise.domain.metrics.compare.datasets import friedman, wilcoxon
from foldwise.domain.metrics.compare.rows import SameRows, compare_on_rows, compare_with_bound
from foldwise.domain.metrics.inputs.columns import Given
from foldwise.domain.metrics.inputs.outputs import Outputs, read_classes, read_numbers
from foldwise.domain.metrics.inputs.requests import CompareRequest, Numbers, Output, refuse_unused
from foldwise.domain.metrics.outcomes import Outcomes
from foldwise.domain.metrics.registry import find_metric, resolve_metrics

# Wilcoxon's shift takes every pair of datasets.
MAX_DATASETS = 1_000
MAX_INFERRED_CLASSES = 20

_ANY_MODELS = {"dataset_id", "y_true", "models", "metric", "test", "alpha", "ci"}
_OF_CLASSES = {"positive_label", "classes", "costs", "threshold", "beta"}


def compare_scores(scores: Mapping[str, Numbers], request: CompareRequest, table: Table | None) -> Comparison:
    refuse_unused(
        request, {"dataset_id", "scores", "metric", "higher_is_better", "test", "alpha"}, "for scores"
    )
    first = next(iter(scores))
    given = Given(table, f"scores.{first}", scores[first])
    if not 2 <= given.n_rows <= MAX_DATASETS:
        raise InvalidInput(f"scores needs from 2 to {MAX_DATASETS:,} datasets, not {given.n_rows:,}.")
    by_model = {name: given.numbers(f"scores.{name}", array) for name, array in scores.items()}
    higher = request.higher_is_better
    if higher is None and request.metric is None:
        message = "Without metric or higher_is_better, a higher score is taken to be better."
        given.findings.append(Finding(code="direction_assumed", message=message))
    if higher is None:
        higher = request.metric is None or _is_higher_better(request.metric)
    question = Question(request.metric or "score", higher, request.alpha)
    suitable: list[TestName] = ["wilcoxon", "friedman"] if len(scores) == 2 else ["friedman"]
    test = choose_test(request.test, suitable, f"{len(scores)} models on several datasets")
    return (friedman if test == "friedman" else wilcoxon)(by_model, question, given.findings)


def _is_higher_better(name: str) -> bool:
    # The table holds the user's own figures, and those of a `neg_` scorer are already negated.
    return find_metric(name).higher_is_better or name.startswith("neg_")


def compare_models(
    models: Mapping[str, Output], request: CompareRequest, table: Table | None, limits: Limits, threads: int
) -> Comparison:
    if request.y_true is None:
        raise InvalidInput("models needs y_true.")
    _check_question(request, len(models))
    name = request.metric_name
    outputs = _read(Given(table, "y_true", request.y_true), models, name, request, limits)
    (metric,) = resolve_metrics(
        [name or _default_metric(outputs, models, request)], outputs.target, request.beta
    )
    outputs.check_serves([metric])
    outcomes = [Outcomes(outputs.target, outputs.y, said.predictions) for said in outputs.models.values()]
    rows = SameRows(dict(zip(models, outcomes, strict=True)), outputs.weights, metric, outputs.findings)
    if request.bound is not None:
        return compare_with_bound(rows, request.bound, request)
    return compare_on_rows(rows, request, limits, threads)


def _check_question(request: CompareRequest, n_models: int) -> None:
    if request.bound is not None:
        refuse_unused(request, _ANY_MODELS | _OF_CLASSES | {"bound", "alternative"}, "beside bound")
        choose_test(request.test, ["binomial"], "an error rate with a bound")
        if request.metric not in (None, "error_rate"):
            raise InvalidInput(f"bound is for the error rate, not for the metric {quoted(request.metric)}.")
    elif request.test == "binomial" or n_models == 1:
        raise InvalidInput("Give bound, the error rate to test against; or two models and another test.")
    else:
        refuse_unused(request, _ANY_MODELS | _OF_CLASSES | {"sample_weight"}, "between models")


def _read(
    given: Given, models: Mapping[str, Output], metric: str | None, request: CompareRequest, limits: Limits
) -> Outputs:
    outputs = {f"models.{name}.": output for name, output in models.items()}
    if not (find_metric(metric).task == "regression" if metric else _are_quantities(given, outputs)):
        return read_classes(given, outputs, request, limits)
    refuse_unused(request, _ANY_MODELS | {"sample_weight"}, "for regression")
    predicted = {}
    for prefix, output in outputs.items():
        if output.y_pred is None or output.y_score is not None:
            raise InvalidInput(f"For regression, give {prefix}y_pred alone.")
        predicted[prefix] = given.numbers(f"{prefix}y_pred", output.y_pred)
    return read_numbers(given, predicted, given.weights(request.sample_weight))


def _are_quantities(given: Given, outputs: Mapping[str, Output]) -> bool:
    """Classes are text, booleans, a few whole numbers, or anything that has scores."""
    if given.first.type != "numeric" or any(output.y_score is not None for output in outputs.values()):
        return False
    distinct = np.unique(given.first.values)
    if len(distinct) <= 2:
        return False
    predicted = [
        given.column(f"{prefix}y_pred", o.y_pred).values for prefix, o in outputs.items() if o.y_pred
    ]
    if len(distinct) > MAX_INFERRED_CLASSES or any((values % 1).any() for values in (distinct, *predicted)):
        return True
    # A few prices are whole numbers too, but they hardly repeat, and models predict others.
    return 2 * len(distinct) > given.n_rows and not np.isin(predicted, distinct).all()


def _default_metric(outputs: Outputs, models: Mapping[str, Output], request: CompareRequest) -> str:
    if outputs.target.task == "regression":
        return "rmse"
    if request.costs is not None:
        return "cost"
    all_decide = request.threshold is not None or all(output.y_pred for output in models.values())
    return "roc_auc" if not all_decide and all(output.y_score for output in models.values()) else "accuracy"
