"""Compare cross-validation jobs on the folds that they share, or on different rows."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from foldwise.domain.core.arrays import Codes
from foldwise.domain.core.errors import InvalidInput, quoted
from foldwise.domain.core.figures import number
from foldwise.domain.core.limits import Limits
from foldwise.domain.core.schema import Finding, Label
from foldwise.domain.core.table import Table
from foldwise.domain.core.target import class_position
from foldwise.domain.evaluation.estimates.held_out import held_out_estimate
from foldwise.domain.evaluation.estimates.out_of_fold import OutOfFold
from foldwise.domain.metrics.compare.answer import (
    Comparison,
    DecisionRule,
    PairResult,
    choose_test,
    compare_pairs,
)
from foldwise.domain.metrics.compare.folds import compare_on_folds
from foldwise.domain.metrics.compare.gate import apply_gate
from foldwise.domain.metrics.compare.rows import SameRows, compare_on_rows
from foldwise.domain.metrics.compare.unpaired import IntervalEstimate, unpaired_difference
from foldwise.domain.metrics.compare.unseen_errors import outlier_size
from foldwise.domain.metrics.inputs.outputs import metrics_served
from foldwise.domain.metrics.inputs.requests import CompareRequest
from foldwise.domain.metrics.metric import Metric
from foldwise.domain.metrics.outcomes import Outcomes
from foldwise.domain.metrics.registry import find_metric, resolve_metrics
from foldwise.domain.metrics.sample import Sample

_ONE_FOLD = Finding(
    code="single_fold",
    message="With one fold this compares two fitted models; other training rows could change the outcome.",
)


def compare_jobs(
    jobs: Mapping[str, OutOfFold],
    table: Table,
    metric_name: str,
    request: CompareRequest,
    findings: Sequence[Finding],
    limits: Limits,
    threads: int,
) -> Comparison:
    """Compare the jobs' scores, each less the optimism of its search. `table` is that of the first job."""
    _check_same_folds(jobs)
    as_run = jobs
    jobs = {id: _with_positive(job, request.positive_label) for id, job in jobs.items()}
    first = next(iter(jobs.values()))
    (metric,) = resolve_metrics([metric_name], first.target, request.beta)
    _check_same_meaning(jobs, metric)
    optimism = {
        id: _optimism(metric, job, as_run[id], table, request.beta)
        for id, job in jobs.items()
        if job.optimism
    }
    findings = [*findings, *(_correction_finding(id, metric, amount) for id, amount in optimism.items())]
    if len(first.fold_index.n_test) > 1 and not first.fold_index.one_row_folds:
        by_fold = {id: job.fold_scores(metric) for id, job in jobs.items()}
        design, outliers = first.fold_index.design, _outlier_sizes(jobs, metric, request.champion)
        return compare_on_folds(by_fold, metric, design, request, findings, optimism, outliers)
    rows = replace(_pooled(jobs, table, metric, findings), optimism=optimism)
    return compare_on_rows(rows, request, limits, threads)


def compare_unpaired_jobs(
    jobs: Mapping[str, OutOfFold],
    tables: Mapping[str, Table],
    metric_name: str,
    request: CompareRequest,
    findings: Sequence[Finding],
) -> Comparison:
    """Compare the estimates of jobs that were scored on different rows, each with its own table."""
    test = choose_test(request.test, ["unpaired_z"], "jobs on different rows")
    as_run = jobs
    jobs = {id: _with_positive(job, request.positive_label) for id, job in jobs.items()}
    (first_id, first), *others = jobs.items()
    for id, job in others:
        if job.target.classes != first.target.classes:
            raise InvalidInput(
                f"The jobs {quoted(first_id)} and {quoted(id)} differ in their task or classes."
            )
    (metric,) = resolve_metrics([metric_name], first.target, request.beta)
    _check_same_meaning(jobs, metric)
    estimates = {}
    for id, job in jobs.items():
        optimism = _optimism(metric, job, as_run[id], tables[id], request.beta) if job.optimism else 0
        value, ci = held_out_estimate(metric, job, job.fold_index.groups(tables[id]), optimism=optimism)
        if value is None or ci is None:
            raise InvalidInput(f"{metric.name} has no value with an interval for the job {quoted(id)}.")
        estimates[id] = IntervalEstimate(value, ci)

    def test_pair(a: str, b: str) -> PairResult:
        return unpaired_difference(estimates[a], estimates[b], request.confidence.level)

    criterion = DecisionRule(metric.name, metric.higher_is_better, request.alpha)
    scores = {id: estimate.value for id, estimate in estimates.items()}
    return apply_gate(compare_pairs(test, criterion, scores, test_pair, findings), request)


def _outlier_sizes(jobs: Mapping[str, OutOfFold], metric: Metric, champion: str | None) -> dict[str, float]:
    if champion is None:
        return {}
    samples = {}
    for id, job in jobs.items():
        # A row that several folds tested counts once.
        firsts = np.unique(job.fold_index.rows, return_index=True)[1].astype(np.int32)
        weights = None if job.weight is None else job.weight[firsts]
        samples[id] = Sample.of(job.target, job.y[firsts], job.predictions.at(firsts), weights)
    return {id: outlier_size(metric, samples[champion], sample) for id, sample in samples.items()}


def _optimism(metric: Metric, job: OutOfFold, as_run: OutOfFold, table: Table, beta: float) -> float:
    """Return what to subtract from the job's score. `as_run` is the job with its own positive class."""
    is_redefined = metric.depends_on_positive and job.target.positive != as_run.target.positive
    if metric.name in job.optimism and not is_redefined:
        size = _unfavourable(metric, job.optimism[metric.name])
    else:
        # The candidates were not scored by this metric. Measured in standard errors, its optimism is
        # at most that of the deciding metric, which is reached if the two always agree.
        name, amount = next(iter(job.optimism.items()))
        deciding = find_metric(name, beta)
        groups = job.fold_index.groups(table)
        unit = _interval_width(deciding, as_run, groups)
        size = _unfavourable(deciding, amount) / unit * _interval_width(metric, job, groups) if unit else 0
    return size if metric.higher_is_better else -size


def _unfavourable(metric: Metric, optimism: float) -> float:
    return max(optimism if metric.higher_is_better else -optimism, 0)


def _interval_width(metric: Metric, job: OutOfFold, groups: Codes | None) -> float:
    low, high = held_out_estimate(metric, job, groups).ci or (0, 0)
    return high - low


def _correction_finding(id: str, metric: Metric, optimism: float) -> Finding:
    message = (
        f"The job {quoted(id)} picked its winner on these same folds, so its {metric.name} is corrected by "
        f"the search's optimism, {number(abs(optimism))}. A nested plan with the other jobs' folds needs no "
        "correction."
    )
    return Finding(code="selected_on_these_folds", message=message)


def _pooled(
    jobs: Mapping[str, OutOfFold], table: Table, metric: Metric, findings: Sequence[Finding]
) -> SameRows:
    models = {}
    for id, job in jobs.items():
        # Two jobs may list the same rows in different orders.
        order = np.argsort(job.fold_index.rows, kind="stable").astype(np.int32)
        models[id] = Outcomes(job.target, job.y[order], job.predictions.at(order))
        weights = None if job.weight is None else job.weight[order]
    fold_index = next(iter(jobs.values())).fold_index
    if not fold_index.one_row_folds:
        groups = replace(fold_index, rows=np.sort(fold_index.rows)).groups(table)
        caveats = [_ONE_FOLD] if fold_index.plan.refits else []
        return SameRows(models, weights, metric, [*findings, *caveats], groups=groups)
    if metric.ranks:
        raise InvalidInput(
            f"{metric.name} cannot be compared on one-row folds, since pooling them biases it."
        )
    # This is the corrected t's variance over that of independent rows.
    return SameRows(models, weights, metric, findings, variance_factor=1 + fold_index.tested_per_trained)


def _with_positive(job: OutOfFold, label: Label | None) -> OutOfFold:
    target, predictions = job.target, job.predictions
    if label is None:
        return job
    if target.positive is None:
        raise InvalidInput("positive_label is for jobs with two classes.")
    # The decisions stay as the job made them, although its threshold was for its own positive class.
    if predictions.labels is None and job.decides:
        predictions = replace(predictions, labels=target.decide(predictions.values))
    target = replace(target, positive=class_position(target.classes, label, "positive_label"))
    return replace(job, target=target, predictions=predictions)


def _check_same_folds(jobs: Mapping[str, OutOfFold]) -> None:
    (first_id, first), *others = jobs.items()
    fingerprint = first.fingerprint
    for id, job in others:
        if job.fingerprint != fingerprint or job.target.classes != first.target.classes:
            raise InvalidInput(
                f"The jobs {quoted(first_id)} and {quoted(id)} differ in their folds, target or weights; "
                "run them with the same split_id, target and weight. "
                'To compare jobs on different rows, give "paired": false.'
            )


def _check_same_meaning(jobs: Mapping[str, OutOfFold], metric: Metric) -> None:
    first = next(iter(jobs.values())).target
    for id, job in jobs.items():
        target = job.target
        if metric.needs not in metrics_served(job.predictions, target):
            raise InvalidInput(
                f"{metric.name} needs {metric.needs}, which the job {quoted(id)} did not give."
            )
        if target.positive != first.positive and metric.depends_on_positive:
            raise InvalidInput(
                f"The jobs differ in their positive class, so {metric.name} needs positive_label."
            )
        if metric.depends_on_costs and np.any(target.costs != first.costs):
            raise InvalidInput("The jobs have different costs, so compare them on another metric.")
