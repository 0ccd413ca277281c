"""Resolve a request into its task, folds, candidates and metrics. Errors are raised here, before any fit."""

from dataclasses import dataclass, replace
from typing import NamedTuple, cast

from foldwise.domain.core.arrays import Rows
from foldwise.domain.core.errors import InvalidInput
from foldwise.domain.core.limits import Limits
from foldwise.domain.core.predictions import Predictions
from foldwise.domain.core.table import Table
from foldwise.domain.evaluation.request import BiasVariancePlan, LearningCurvePlan, SearchRequest
from foldwise.domain.evaluation.setup.external import check_score_class, external_predictions
from foldwise.domain.evaluation.setup.frozen import check_frozen_request, frozen_predictions
from foldwise.domain.evaluation.setup.grid import Candidate, count_candidates, list_candidates
from foldwise.domain.evaluation.setup.metrics import search_metrics
from foldwise.domain.learners.portfolio import plan_portfolio, resolve_effort, with_auto_defaults
from foldwise.domain.learners.tuning.threshold import with_threshold_metric
from foldwise.domain.metrics.metric import Metric
from foldwise.domain.metrics.registry import find_metric
from foldwise.domain.resampling.fold import Folds, check_listing, over_rows
from foldwise.domain.resampling.nesting import resolve_nested, resolve_test, set_aside
from foldwise.domain.resampling.plans import KFold, Plan, plan_columns
from foldwise.domain.resampling.split_data import SplitData
from foldwise.domain.tasks.build import build_task
from foldwise.domain.tasks.task import Task

# More folds than this would take longer, and would not visibly change a learning curve.
_CURVE_FOLDS = 10
# `auto` fits far more than a search of trees does, so by default it takes half the folds.
_AUTO_FOLDS = 5


class StoredSplit(NamedTuple):
    plan: Plan
    folds: Folds


@dataclass(frozen=True, eq=False)
class Study:
    """Everything that one search needs in order to run."""

    request: SearchRequest
    """The request with its defaults filled in."""
    table: Table
    task: Task
    limits: Limits
    metrics: list[Metric]
    candidates: list[Candidate]
    plan: Plan
    folds: Folds
    rows: Rows
    """What the search sees: the usable rows less `test_rows`."""
    test_rows: Rows | None
    outer_folds: Folds | None
    external: Predictions | None
    """The predictions that came with the request, fold after fold."""
    n_fits: int

    @property
    def split_data(self) -> SplitData:
        return SplitData(self.table, self.rows, self.table.column(self.request.target), self.task.target.task)

    @property
    def estimated(self) -> list[int]:
        """The positions of the metrics that get an estimate: the first, and those that are required."""
        required = {find_metric(requirement.metric).name for requirement in self.request.require}
        return [at for at, metric in enumerate(self.metrics) if at == 0 or metric.name in required]


def pose_task(table: Table, request: SearchRequest, stored: StoredSplit | None, limits: Limits) -> Task:
    """Check that the request's fields go together, and build its task."""
    _check_combination(request)
    if request.is_auto:
        request = with_auto_defaults(request)
    plan = stored.plan if stored else request.split or KFold()
    reserved = [*plan_columns(plan, request.test, request.nested), *request.prediction_columns]
    task = build_task(table, request, limits, reserved, not request.is_external, plan.dependence(table))
    if request.predictions is not None and request.positive_label is None:
        check_score_class(request.predictions, task)
    if request.prediction_columns:
        # This is done now, because the task's request no longer shows whether positive_label was given.
        frozen_predictions(table, request, task, limits)
    return with_threshold_metric(task, request.metrics)


def plan_study(table: Table, task: Task, stored: StoredSplit | None, limits: Limits) -> Study:
    """Make the folds and the candidates. `task` must come from `pose_task`, so that it holds the request."""
    request = cast(SearchRequest, task.spec)
    plan = stored.plan if stored else request.split or KFold()
    data = SplitData(table, task.rows, table.column(request.target), task.target.task)
    seed = request.seed

    rows, test, test_rows = task.rows, request.test, None
    if test is not None:
        test = resolve_test(test, plan, data, seed, limits)
        rows, test_rows = set_aside(test, plan, data)
        data = data.at(rows)
    if stored:
        folds = over_rows(stored.folds, rows, table.n_rows)
    else:
        takes_fewer_folds = request.is_auto and plan.leaves_open("k")
        plan = plan.resolve(data, seed, limits)
        if takes_fewer_folds:
            plan = plan.model_copy(update={"k": min(plan.model_dump()["k"], _AUTO_FOLDS)})
        folds = plan.make_folds(data)
    nested, outer_folds = request.nested, None
    if nested is not None:
        nested = resolve_nested(nested, plan, data, seed, limits)
        outer_folds = nested.make_folds(data)

    curve = LearningCurvePlan() if request.learning_curve is True else request.learning_curve
    decomposition = BiasVariancePlan() if request.bias_variance is True else request.bias_variance
    searched = request
    if request.is_auto:
        portfolio = plan_portfolio(task, resolve_effort(request.params), limits)
        searched = request.model_copy(update={"grid": portfolio.grids, "params": {}})
        task = replace(task, findings=(*task.findings, *portfolio.findings))
    n_candidates, n_outer = count_candidates(searched), len(outer_folds or ())
    n_fits = n_candidates * len(folds) * (1 + n_outer) + n_outer
    n_fits += len(curve.shares) * count_curve_folds(plan, folds) if curve else 0
    n_fits += decomposition.rounds if decomposition else 0
    importances = request.is_auto if request.importances is None else request.importances
    n_fits += count_curve_folds(plan, folds) if importances else 0
    limits.check(
        "max_fits", n_fits, f"{n_candidates:,} candidates on {len(folds):,} folds need {n_fits:,} fits"
    )
    check_listing(len(folds), len(rows), limits)

    external = None
    if request.prediction_columns:
        external = frozen_predictions(table, request, task, limits)
    elif request.is_external:
        external = external_predictions(request, task, folds)
    candidates = [] if request.is_external else list_candidates(searched, task, limits)
    if request.select == "one_se" and not all(c.learner.counts_leaves for c in candidates):
        raise InvalidInput('select "one_se" compares the sizes of trees, so every candidate must be a tree.')
    metrics, findings = search_metrics(request, task, folds, outer_folds, test_rows, external)
    task = replace(task, findings=(*task.findings, *findings))
    defaults = {
        "split": None if stored else plan,
        "test": test,
        "nested": nested,
        "metrics": [metric.name for metric in metrics],
        "learning_curve": curve,
        "bias_variance": decomposition,
        "importances": importances,
    }
    request = request.model_copy(update=defaults)
    return Study(
        request,
        table,
        task,
        limits,
        metrics,
        candidates,
        plan,
        folds,
        rows,
        test_rows,
        outer_folds,
        external,
        n_fits,
    )


def count_curve_folds(plan: Plan, folds: Folds) -> int:
    """A learning curve takes whole passes over the rows, or 10 folds in place of leave-one-out."""
    if plan.exhaustive:
        return min(len(folds), _CURVE_FOLDS)
    one_pass = len(folds) // plan.n_repeats
    return min(len(folds), max(_CURVE_FOLDS // one_pass, 1) * one_pass)


def _check_combination(request: SearchRequest) -> None:
    if request.prediction_columns:
        check_frozen_request(request)
    elif request.split is not None and not request.split.refits:
        raise InvalidInput('The method all_rows is for "external" with y_pred or y_score.')
    if request.split_id is not None:
        for field in ("split", "test"):
            if getattr(request, field) is not None:
                raise InvalidInput(f"{field} cannot go with split_id, whose folds are already fixed.")
    if request.is_auto and (request.grid or request.sample or request.select != "best"):
        field = "grid" if request.grid else "sample" if request.sample else "select"
        raise InvalidInput(f"{field} cannot go with auto, which has its own candidates and picks among them.")
    if not request.is_external:
        if request.predictions is not None:
            raise InvalidInput('predictions is for the algorithm "external".')
        return
    if not request.prediction_columns and (request.split_id is None or request.predictions is None):
        raise InvalidInput(
            "external needs split_id, and predictions for the test rows of each of its folds; or, for a "
            "frozen model, y_pred or y_score naming columns."
        )
    if request.tunes_outputs:
        raise InvalidInput('calibrate and "threshold": "auto" cannot go with external, which fits nothing.')
    for field in ("params", "grid", "sample", "learning_curve", "bias_variance", "importances"):
        if getattr(request, field):
            raise InvalidInput(f"{field} cannot go with external, which fits nothing.")
