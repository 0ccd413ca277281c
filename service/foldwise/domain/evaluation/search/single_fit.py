"""Choose the algorithm and the parameters of one `auto` model, by a search within its training rows."""

from dataclasses import replace

import numpy as np

from foldwise.domain.core.arrays import Rows
from foldwise.domain.core.limits import Limits
from foldwise.domain.core.table import Table
from foldwise.domain.evaluation.request import SearchRequest
from foldwise.domain.evaluation.search.executor import Executor
from foldwise.domain.evaluation.search.leaderboard import search_folds
from foldwise.domain.evaluation.search.trials import Trials
from foldwise.domain.evaluation.setup.grid import Candidate
from foldwise.domain.evaluation.setup.study import Study, plan_study
from foldwise.domain.learners.portfolio import AUTO, Effort
from foldwise.domain.resampling.plans import PLANS
from foldwise.domain.tasks.spec import TaskSpec
from foldwise.domain.tasks.task import Task


def plan_auto_fit(
    table: Table, task: Task, train: Rows, effort: Effort, metric: str, limits: Limits
) -> Study:
    """The folds keep apart what `task.dependence` does."""
    group_by, order_by = task.dependence.group_by, task.dependence.order_by
    plan: dict[str, object] = {"method": "kfold", "group_by": group_by and group_by.name}
    if task.dependence.ordered:
        plan = {"method": "time_series", "order_by": order_by and order_by.name}
        plan["allow_missing"] = order_by is not None and order_by.n_missing > 0
    request = SearchRequest(
        **{field: getattr(task.spec, field) for field in TaskSpec.model_fields},
        algorithm=AUTO,
        params={"effort": effort},
        metrics=[metric],
        importances=False,
        split=PLANS.validate_python(plan),
    )
    return plan_study(table, replace(task, spec=request, rows=np.unique(train)), None, limits)


def choose_candidate(study: Study, executor: Executor) -> Candidate:
    return study.candidates[search_folds(Trials(study, executor), study.folds).winner]
