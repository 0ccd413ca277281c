"""Choose the metrics of a request that names none. Every route uses this one rule."""

from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray

from foldwise.domain.core.arrays import Floats
from foldwise.domain.core.errors import quoted
from foldwise.domain.core.figures import percent
from foldwise.domain.core.schema import Finding
from foldwise.domain.core.target import Target
from foldwise.domain.metrics.metric import Metric, Needs
from foldwise.domain.metrics.registry import resolve_metrics

ALL_NEEDS: frozenset[Needs] = frozenset(get_args(Needs))
# Classes are imbalanced where the commonest holds more than this share of the rows.
_IMBALANCED_SHARE = 0.7
# Sums of weights are rounded, which must not carry a share of exactly 70% over the line.
_ROUNDING = 1e-9


class MetricChoice(NamedTuple):
    metrics: list[Metric]
    """The first is the one that decides."""
    findings: list[Finding]


def choose_metrics(
    names: Sequence[str] | None,
    target: Target,
    y: Floats,
    weights: Floats | None,
    *,
    beta: float = 1,
    served: Collection[Needs] = ALL_NEEDS,
    full_report: bool = False,
    varies_threshold: bool = False,
    test_counts: Iterable[NDArray[np.int64]] = (),
    undo: str = '"metrics": ["accuracy"]',
) -> MetricChoice:
    """Give the metrics that are named, or else the defaults for the true values `y`.

    `served` holds the kinds of metric that the predictions allow. `full_report` asks for the longer list
    of /metrics. `varies_threshold` says that the models to be told apart have thresholds of their own.
    `test_counts` has, for each plan that will be scored, its test rows counted by (fold, class); it is read
    only if it matters. `undo` is the field that the warning advises.
    """
    if names:
        return MetricChoice(resolve_metrics(names, target, beta), [])
    listed = _report_names(target, beta) if full_report else _short_names(target)
    findings = []
    if target.task == "classification" and target.costs is None and "labels" in served:
        totals = np.bincount(y.astype(np.intp), weights, len(target.classes))
        if totals.max() > (_IMBALANCED_SHARE + _ROUNDING) * totals.sum() and len(totals) > 1:
            obstacle = _obstacle_to_auc(target, served, varies_threshold, test_counts, int(totals.argmin()))
            first = "balanced_accuracy" if obstacle else "roc_auc"
            listed = [first, *listed]
            findings.append(_imbalance_finding(target, totals, weights is not None, first, obstacle, undo))
    metrics = [metric for metric in resolve_metrics(listed, target, beta) if metric.needs in served]
    return MetricChoice(metrics, findings)


def _short_names(target: Target) -> list[str]:
    if target.task == "regression":
        return ["rmse", "mae", "r2"]
    cost = [] if target.costs is None else ["cost"]
    return [*cost, "accuracy", "f1_macro" if target.positive is None else "f1", "roc_auc"]


def _report_names(target: Target, beta: float) -> list[str]:
    if target.task == "regression":
        return ["mse", "rmse", "mae", "r2", "explained_variance", "median_absolute_error", "max_error"]
    names = [] if target.costs is None else ["cost"]
    names += ["accuracy", "error_rate"]
    if target.positive is None:
        names += ["precision_macro", "recall_macro", "f1_macro"]
    else:
        names += ["precision", "recall", "f1", "specificity"]
    names += ["balanced_accuracy", "matthews_corrcoef", "kappa"]
    names += ["roc_auc", "average_precision", "log_loss", "brier_score"]
    if beta != 1:
        names.append("fbeta_macro" if target.positive is None else "fbeta")
    return names


def _obstacle_to_auc(
    target: Target,
    served: Collection[Needs],
    varies_threshold: bool,
    test_counts: Iterable[NDArray[np.int64]],
    rare_class: int,
) -> str | None:
    """Say why AUC cannot be the first metric, if it cannot."""
    if len(target.classes) > 2:
        return "there are more than two classes"
    if "scores" not in served:
        return "there are no scores to rank"
    if varies_threshold or target.threshold is not None:
        return "AUC ignores the threshold"
    for counts in test_counts:
        if counts.sum(axis=1).max() == 1:
            return "each fold tests one row"
        # A fold that lacks the rare class only drops out of the mean AUC. But where folds are subjects
        # with one class each, most of the rare rows would never be ranked against the other class.
        n_ranked = counts[counts.all(axis=1), rare_class].sum()
        if 2 * n_ranked < counts[:, rare_class].sum():
            return "most folds that test the rare class test no other"
    return None


def _imbalance_finding(
    target: Target, totals: NDArray[np.number], is_weighted: bool, first: str, obstacle: str | None, undo: str
) -> Finding:
    commonest = quoted(target.classes[totals.argmax()])
    share = percent(float(totals.max() / totals.sum()))
    reason = f" (not roc_auc, because {obstacle})" if obstacle and len(totals) == 2 else ""
    message = (
        f"The class {commonest} holds {share} of the {'weight' if is_weighted else 'rows'}, so always "
        f"predicting it has a high accuracy. The first metric is therefore {first}{reason}. "
        f"To judge by accuracy, give {undo}."
    )
    return Finding(code="imbalanced_classes", message=message)
