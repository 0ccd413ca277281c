"""The full report on one model's predictions: metrics, confusion matrix and figures for each class."""

from collections.abc import Sequence

import numpy as np
from pydantic import Field

from foldwise.domain.core.arrays import Floats
from foldwise.domain.core.errors import listed, quoted
from foldwise.domain.core.predictions import Predictions
from foldwise.domain.core.schema import Finding, Label, Schema
from foldwise.domain.core.table import plain_number
from foldwise.domain.core.target import Target
from foldwise.domain.metrics import classification
from foldwise.domain.metrics.intervals.confidence import Confidence
from foldwise.domain.metrics.measurement import measure
from foldwise.domain.metrics.metric import Interval, Metric, Omissible, defined
from foldwise.domain.metrics.outcomes import Outcomes
from foldwise.domain.metrics.tallies import Tallies

_CLASS_RATES: dict[str, classification.Rate] = {
    "precision": classification.precision,
    "recall": classification.recall,
    "f1": classification.f_score,
    "specificity": classification.specificity,
}


class ClassReport(Schema):
    """The metrics of one class against the rest."""

    label: Label
    support: int | float
    """The number of its rows, or their total weight."""
    precision: float | None
    recall: float | None
    f1: float | None
    specificity: float | None


class MetricsReport(Schema):
    metrics: dict[str, float | None]
    """An undefined metric is `null`, and `warnings` says why."""
    intervals: Omissible[dict[str, Interval | None]] = None
    """With `ci`: each metric's confidence interval."""
    n_rows: int
    classes: Omissible[list[Label]] = None
    positive_label: Omissible[Label] = None
    confusion_matrix: Omissible[list[list[int | float]]] = None
    """Rows are the truth and columns the prediction, both in the order of `classes`."""
    per_class: Omissible[list[ClassReport]] = None
    warnings: list[Finding] = Field(default_factory=list)


def report(
    metrics: Sequence[Metric],
    target: Target,
    y: Floats,
    predictions: Predictions,
    weights: Floats | None,
    ci: Confidence | None = None,
    *,
    findings: Sequence[Finding] = (),
    decides: bool = True,
    threads: int = 1,
) -> MetricsReport:
    """`decides` is false for scores that only rank, which have no confusion matrix."""
    tallies = Tallies(Outcomes(target, y, predictions), weights)
    values, intervals, measurement_findings = measure(metrics, tallies, ci, threads)
    warnings = [*findings, *measurement_findings]
    matrix = per_class = None
    if target.task == "classification" and decides:
        matrix, per_class = _confusion_matrix(tallies), _per_class(tallies)
        warnings += _undefined_for_classes(per_class)
    return MetricsReport(
        metrics=values,
        intervals=intervals,
        n_rows=len(y),
        classes=list(target.classes) or None,
        positive_label=None if target.positive is None else target.classes[target.positive],
        confusion_matrix=matrix,
        per_class=per_class,
        warnings=warnings,
    )


def _confusion_matrix(tallies: Tallies) -> list[list[int | float]]:
    outcomes, n_classes = tallies.outcomes, len(tallies.target.classes)
    cells = outcomes.truth * n_classes + outcomes.labels.take(outcomes.index[0])
    matrix = np.bincount(cells, tallies.weights[0], n_classes**2).reshape(n_classes, n_classes)
    return [[plain_number(cell) for cell in row] for row in matrix.tolist()]


def _per_class(tallies: Tallies) -> list[ClassReport]:
    with np.errstate(all="ignore"):
        rates = {name: rate(tallies.confusion)[0] for name, rate in _CLASS_RATES.items()}
    return [
        ClassReport(
            label=label,
            support=plain_number(support),
            **{name: defined(values[position]) for name, values in rates.items()},
        )
        for position, (label, support) in enumerate(
            zip(tallies.target.classes, tallies.confusion.actual[0], strict=True)
        )
    ]


def _undefined_for_classes(per_class: Sequence[ClassReport]) -> list[Finding]:
    findings = []
    for rate, reason in [
        ("precision", "never predicted"),
        ("recall", "never true"),
        ("specificity", "the only true class"),
    ]:
        if labels := [quoted(entry.label) for entry in per_class if getattr(entry, rate) is None]:
            message = f"In per_class, {rate} is undefined for {listed(labels)}: {reason}."
            findings.append(Finding(code="undefined_metric", message=message))
    return findings
