"""A job's scores on parts of its rows: by a column that the user names, or wherever they are worst."""

from collections.abc import Sequence
from typing import Annotated

import numpy as np
from pydantic import Field

from foldwise.domain.core.arrays import Flags
from foldwise.domain.core.errors import InvalidInput, quoted
from foldwise.domain.core.schema import Finding, Schema, Text
from foldwise.domain.evaluation.estimates.out_of_fold import OutOfFold
from foldwise.domain.inspection.held_out_rows import dependent_groups, score_part
from foldwise.domain.inspection.slices import MAX_CATEGORY_SLICES, members, slices_of_column
from foldwise.domain.inspection.weak_slices import MIN_ROWS, find_weak_slices
from foldwise.domain.metrics.inputs.outputs import metrics_served
from foldwise.domain.metrics.metric import Interval, Metric, Omissible
from foldwise.domain.metrics.registry import resolve_metrics
from foldwise.render.slices import slice_words
from foldwise.storage.jobs import Job
from foldwise.usecases import jobs
from foldwise.usecases.searches.cv_results import fold_record
from foldwise.usecases.service import Service


class SliceQuery(Schema):
    by: Text | None = None
    """Any column of the dataset. Without it, the features are searched for the weakest slices."""
    bins: Annotated[int, Field(ge=2, le=MAX_CATEGORY_SLICES)] | None = None
    """How many quantile bins to cut numbers or dates into. Default: 5, or one for each of up to 12 values."""
    metrics: list[Text] = Field(default_factory=list)
    """Repeat it for several. Default: the job's."""


class SliceMetric(Schema):
    value: float | None
    ci: Interval | None
    """The 95% confidence interval."""


class ScoredSlice(Schema):
    slice: str
    """The rule that selects its rows."""
    n_rows: int
    """The rows that the metrics are measured on."""
    metrics: dict[str, SliceMetric]
    loss_ratio: Omissible[float] = None
    """For a weak slice: its loss, over what its mix of classes or the size of its predictions explains."""


class SliceReport(Schema):
    items: list[ScoredSlice]
    overall: ScoredSlice
    """All the rows that the slices are measured on. After a search, that is the half which it did not see."""
    warnings: list[Finding]


def get_slices(service: Service, job_id: str, query: SliceQuery) -> SliceReport:
    job = jobs.succeeded(service, jobs.SEARCHES, job_id)
    return job_slices(service, job, fold_record(service, job_id), query)


def job_slices(service: Service, job: Job, record: OutOfFold, query: SliceQuery) -> SliceReport:
    if query.bins is not None and query.by is None:
        raise InvalidInput("bins cuts the column that by names, so give by too.")
    table = service.table(job.request["dataset_id"])
    metrics = _metrics_of(query.metrics or job.request["metrics"], record, job.request["beta"])
    groups = dependent_groups(record, table)
    rows = record.fold_index.rows

    def scored(words: str, where: Flags, loss_ratio: float | None = None) -> ScoredSlice:
        measured = score_part(record, groups, where, metrics)
        return ScoredSlice(
            slice=words,
            n_rows=int(np.count_nonzero(np.bincount(rows[where]))),
            metrics={name: SliceMetric(value=value, ci=ci) for name, (value, ci) in measured.items()},
            loss_ratio=loss_ratio,
        )

    if query.by is not None:
        filters = slices_of_column(table.column(query.by), rows, query.bins)
        items = [scored(slice_words([one]), one.holds(rows)) for one in filters]
        overall = scored("all rows", np.ones(len(rows), np.bool_))
        return SliceReport(items=items, overall=overall, warnings=_undefined(metrics, items))

    weak, is_scored = find_weak_slices(record, table, job.request["features"] or (), metrics[0])
    items = [
        scored(slice_words(filters), is_scored & members(filters, rows), ratio) for filters, ratio in weak
    ]
    findings = _undefined(metrics, items)
    if (n_rows := np.count_nonzero(np.bincount(rows))) < MIN_ROWS:
        message = f"The search for weak slices needs {MIN_ROWS} held-out rows, and this job has {n_rows}."
        findings.append(Finding(code="too_few_rows", message=message))
    return SliceReport(items=items, overall=scored("all scored rows", is_scored), warnings=findings)


def _metrics_of(names: Sequence[str], record: OutOfFold, beta: float) -> list[Metric]:
    metrics = resolve_metrics(names, record.target, beta)
    served = metrics_served(record.predictions, record.target)
    for metric in metrics:
        if metric.needs not in served:
            raise InvalidInput(f"{quoted(metric.name)} needs {metric.needs}, and this job has none.")
    return metrics


def _undefined(metrics: Sequence[Metric], items: Sequence[ScoredSlice]) -> list[Finding]:
    findings = []
    for metric in metrics:
        if count := sum(item.metrics[metric.name].value is None for item in items):
            findings.append(metric.undefined(f" in {count:,} of {len(items):,} slices"))
    return findings
