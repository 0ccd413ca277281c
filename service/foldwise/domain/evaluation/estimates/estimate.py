"""The figure to quote, its interval, and whether it meets the user's requirements."""

from typing import NamedTuple

from foldwise.domain.core.schema import Finding
from foldwise.domain.evaluation.estimates.held_out import LEVEL, held_out_estimate
from foldwise.domain.evaluation.estimates.out_of_fold import OutOfFold
from foldwise.domain.evaluation.request import Requirement
from foldwise.domain.evaluation.result import Estimate, Method, RequirementResult
from foldwise.domain.evaluation.setup.study import Study
from foldwise.domain.metrics.measurement import Measured, interval_findings, outlier_findings
from foldwise.domain.metrics.metric import Metric
from foldwise.domain.metrics.sample import Sample
from foldwise.domain.metrics.tallies import Tallies


class Estimates(NamedTuple):
    by_metric: dict[str, Estimate]
    findings: list[Finding]


def estimate_metrics(
    study: Study, out_of_fold: OutOfFold, tested: OutOfFold | None, nested: OutOfFold | None
) -> Estimates:
    """Estimate the first metric and the required ones, from the predictions least used by the search."""
    method: Method = "bias_corrected" if out_of_fold.optimism else "resampling"
    evidence = out_of_fold
    if not study.plan.refits:
        method = "all_rows"
    elif tested is not None:
        method, evidence = "test_set", tested
    elif nested is not None:
        method, evidence = "nested_cv", nested
    groups = evidence.fold_index.groups(study.table)

    def estimate(metric: Metric) -> Measured:
        optimism = evidence.optimism.get(metric.name, 0)
        return held_out_estimate(metric, evidence, groups, optimism=optimism, is_refitted=tested is None)

    by_metric = {}
    findings = []
    scored = []
    for metric in (study.metrics[position] for position in study.estimated):
        value, ci = estimate(metric)
        by_metric[metric.name] = Estimate(metric=metric.name, value=value, ci=ci, method=method)
        if value is not None:
            findings += interval_findings(metric, ci)
            scored.append(metric)
    sample = Sample(Tallies(evidence.outcomes, evidence.weight), repeats=evidence.fold_index.tests_per_row)
    return Estimates(by_metric, findings + outlier_findings(scored, sample, estimate, LEVEL))


def check_requirement(requirement: Requirement, found: Estimate) -> RequirementResult:
    """An estimate that is undefined meets no requirement."""
    point = None if found.value is None else (found.value, found.value)
    span = found.ci if requirement.on == "ci" else point
    passed = (
        span is not None
        and (requirement.min is None or span[0] >= requirement.min)
        and (requirement.max is None or span[1] <= requirement.max)
    )
    return RequirementResult(**dict(requirement), value=found.value, ci=found.ci, passed=passed)
