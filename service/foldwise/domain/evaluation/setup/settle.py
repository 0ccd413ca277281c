"""Complete a new search's plans with defaults chosen from the table, and check that it can run."""

from typing import NamedTuple

from foldwise.domain.core.limits import Limits
from foldwise.domain.core.row_keys import row_times
from foldwise.domain.core.schema import Finding
from foldwise.domain.core.table import Table
from foldwise.domain.evaluation.request import SearchRequest
from foldwise.domain.evaluation.setup.feasibility import check_feasibility
from foldwise.domain.evaluation.setup.frozen import choose_frozen_plan
from foldwise.domain.evaluation.setup.study import StoredSplit, Study, plan_study, pose_task
from foldwise.domain.resampling.choice.choose import Choice, Plans, settle_plans
from foldwise.domain.resampling.plans import KFold, plan_columns
from foldwise.domain.tasks.features import features_despite


class SettledSearch(NamedTuple):
    study: Study
    request: SearchRequest
    """The request as it was sent, with the choices added, so that a worker need not choose again."""
    findings: tuple[Finding, ...]
    """What was chosen, and how to undo it."""


def settle_search(
    table: Table, request: SearchRequest, stored: StoredSplit | None, limits: Limits
) -> SettledSearch:
    def settle(choice: Choice) -> SettledSearch:
        chosen = request if choice.is_as_requested else _with_plans(table, request, choice.plans)
        study = plan_study(table, pose_task(table, chosen, stored, limits), stored, limits)
        check_feasibility(study)
        return SettledSearch(study, chosen, choice.findings)

    if request.prediction_columns:
        plan, findings = choose_frozen_plan(table, request)
        request = request.model_copy(update={"split": plan})
        return settle(Choice(Plans(plan), findings, is_as_requested=True))
    plans = Plans(request.split or KFold(), request.test, request.nested)
    if stored is not None:
        if stored.plan.time_column is not None:
            # An earlier release sorted any text alphabetically. This raises if that order is in doubt.
            row_times(table.column(stored.plan.time_column))
        return settle(Choice(plans, is_as_requested=True))
    in_use = [name for name in (request.target, request.weight) if name is not None]
    return settle_plans(plans, table, in_use, request.features or (), settle)


def _with_plans(table: Table, request: SearchRequest, plans: Plans) -> SearchRequest:
    features = features_despite(table, request, plan_columns(*plans))
    return request.model_copy(update={**plans._asdict(), "features": features})
