"""Look metrics up by name."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

from foldwise.domain.core.errors import InvalidInput, quoted, unknown
from foldwise.domain.core.target import Target
from foldwise.domain.metrics.classification import classification_metrics
from foldwise.domain.metrics.metric import Metric
from foldwise.domain.metrics.regression import regression_metrics

__all__ = ["Metric", "all_metrics", "find_metric", "resolve_metrics"]

_SHORT_NAMES = {"mean_squared_error": "mse", "root_mean_squared_error": "rmse", "mean_absolute_error": "mae"}


def all_metrics(beta: float = 1) -> list[Metric]:
    return classification_metrics(beta) + regression_metrics()


@lru_cache(maxsize=8)
def _by_name(beta: float) -> dict[str, Metric]:
    """Index the metrics. A synonym keeps the name that was asked for, and a `neg_` name loses its prefix."""
    named = {name: replace(m, name=name) for m in all_metrics(beta) for name in (m.name, *m.synonyms)}
    named |= {long: named[short] for long, short in _SHORT_NAMES.items()}
    return named | {f"neg_{name}": metric for name, metric in named.items() if not metric.higher_is_better}


def find_metric(name: str, beta: float = 1) -> Metric:
    known = _by_name(beta)
    if name not in known:
        raise unknown("metric", name, known)
    return known[name]


def resolve_metrics(names: Sequence[str], target: Target, beta: float = 1) -> list[Metric]:
    """Look up each metric once and in order, and refuse one that does not suit the target."""
    metrics = [find_metric(name, beta) for name in names]
    for metric in metrics:
        _check_fits(metric, target)
    return list({metric.name: metric for metric in metrics}.values())


def _check_fits(metric: Metric, target: Target) -> None:
    if metric.task != target.task:
        raise InvalidInput(f"The metric {quoted(metric.name)} is for {metric.task}, not {target.task}.")
    if metric.needs_positive and target.positive is None:
        average = f"{metric.name}_macro"
        advice = f"; use {quoted(average)}" if average in _by_name(1) else ""
        raise InvalidInput(
            f"The metric {quoted(metric.name)} is for two classes, not {len(target.classes)}{advice}."
        )
