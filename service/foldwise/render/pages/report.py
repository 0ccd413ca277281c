"""Prepare the values that the template of a finished job's report needs."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from foldwise.domain.evaluation.result import SearchResult
from foldwise.domain.inspection.partial_dependence import Effect
from foldwise.domain.metrics.registry import find_metric
from foldwise.domain.trees.tree import Tree
from foldwise.render.confusion import out_of_fold_confusion
from foldwise.render.importances import job_importances, top_importances
from foldwise.render.pages.pictures import pictures_by_section
from foldwise.render.pages.tree_section import tree_section
from foldwise.render.plots.of_job import FinishedJob

_MAX_CANDIDATES = 10
# This percentage at each end of the gauge stays free for the labels.
_GAUGE_MARGIN = 14


class Gauge(NamedTuple):
    """Where the estimate, its interval and the baseline lie on one scale, in percent of its width."""

    low: float
    value: float
    high: float
    baseline: float
    verdict: Literal["better", "worse", "unclear"]


def report_parts(job: FinishedJob, tree: Tree | None, effects: Sequence[Effect]) -> dict[str, Any]:
    result = job.result
    n_candidates = min(_MAX_CANDIDATES, len(job.cv_results.params))
    importances = job_importances(result)
    return {
        "result": result.model_dump(),
        "gauge": _gauge(result),
        "higher_is_better": find_metric(result.estimate.metric).higher_is_better,
        "pictures": pictures_by_section(job, effects),
        "candidates": [job.cv_results.at(position) for position in range(n_candidates)],
        "confusion": out_of_fold_confusion(job.record) if result.classes and job.record.decides else None,
        "importances": importances and top_importances(*importances),
        "tree_section": tree and tree_section(tree),
    }


def _gauge(result: SearchResult) -> Gauge | None:
    estimate = result.estimate
    baseline = result.baseline.metrics[estimate.metric]
    if estimate.value is None or estimate.ci is None or baseline is None:
        return None
    low, high = estimate.ci
    values = np.array([low, estimate.value, high, baseline])
    shares = (values - values.min()) / np.ptp(values) if np.ptp(values) else np.full(4, 0.5)
    positions = _GAUGE_MARGIN + (100 - 2 * _GAUGE_MARGIN) * shares
    is_better = (low > baseline) == find_metric(estimate.metric).higher_is_better
    verdict = "unclear" if low <= baseline <= high else "better" if is_better else "worse"
    return Gauge._make([*positions.round(1).tolist(), verdict])
