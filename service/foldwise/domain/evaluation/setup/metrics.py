"""Choose the metrics of a search, and the metric on which finished searches are compared."""

from collections.abc import Iterator, Sequence

import numpy as np

from foldwise.domain.core.arrays import Rows
from foldwise.domain.core.errors import InvalidInput
from foldwise.domain.core.predictions import Predictions
from foldwise.domain.core.schema import Finding
from foldwise.domain.evaluation.estimates.out_of_fold import OutOfFold
from foldwise.domain.evaluation.request import SearchRequest
from foldwise.domain.evaluation.setup.grid import grids_of
from foldwise.domain.metrics.defaults import ALL_NEEDS, MetricChoice, choose_metrics
from foldwise.domain.metrics.inputs.outputs import check_can_score, metrics_served
from foldwise.domain.metrics.registry import resolve_metrics
from foldwise.domain.resampling.fold import Counts, Folds
from foldwise.domain.tasks.task import Task


def search_metrics(
    request: SearchRequest,
    task: Task,
    folds: Folds,
    outer_folds: Folds | None,
    test_rows: Rows | None,
    external: Predictions | None,
) -> MetricChoice:
    """Give the metrics that the request names, or the defaults, followed by those that it requires."""
    target = task.target
    plans = [folds] if outer_folds is None else [folds, outer_folds]
    chosen = choose_metrics(
        request.metrics,
        target,
        task.y[task.rows],
        task.weights_at(task.rows),
        beta=request.beta,
        served=ALL_NEEDS if external is None else metrics_served(external, target),
        varies_threshold=request.tunes_threshold or any("threshold" in grid for grid in grids_of(request)),
        test_counts=_test_counts(task, plans, test_rows),
    )
    names = [metric.name for metric in chosen.metrics]
    names += [requirement.metric for requirement in request.require]
    metrics = resolve_metrics(names, target, request.beta)
    if external is not None:
        check_can_score(metrics, external, target)
    if metrics[0].ranks and len(folds) > 1 and folds.sizes()[:, 1].max() == 1:
        raise InvalidInput(
            f"{metrics[0].name} needs folds of several rows; use kfold, or put another metric first."
        )
    return MetricChoice(metrics, chosen.findings)


def _test_counts(task: Task, plans: Sequence[Folds], test_rows: Rows | None) -> Iterator[Counts]:
    """Yield the test rows of each plan, counted by (fold, class)."""
    n_classes = len(task.target.classes)
    codes = np.zeros(len(task.y), np.int32)
    codes[task.rows] = task.y[task.rows]
    for folds in plans:
        yield folds.class_counts(codes, n_classes)[:, 1]
    if test_rows is not None:
        yield np.bincount(codes[test_rows], minlength=n_classes)[None]


def default_metric_of_jobs(jobs: Sequence[OutOfFold]) -> tuple[str, list[Finding]]:
    """Choose the metric that one search over all these jobs' models would have put first."""
    first = jobs[0]
    served = set.intersection(*(metrics_served(job.predictions, job.target) for job in jobs))
    n_classes = len(first.target.classes)
    counts = []
    if first.target.positive is not None:
        cells = first.fold_index.fold_numbers * n_classes + first.y.astype(np.intp)
        n_cells = len(first.fold_index.n_test) * n_classes
        counts.append(np.bincount(cells, minlength=n_cells).reshape(-1, n_classes))
    metrics, findings = choose_metrics(
        None,
        first.target,
        first.y,
        first.weight,
        # If no metric suits every job, the comparison goes on to say what a job lacks.
        served=served or ALL_NEEDS,
        varies_threshold=any(job.target.threshold is not None for job in jobs),
        test_counts=counts,
        undo='"metric": "accuracy"',
    )
    return metrics[0].name, findings
