"""The registry of resampling plans. A new plan is a subclass of `BasePlan` and one entry in `PLAN_TYPES`."""

from collections.abc import Sequence
from functools import reduce
from operator import or_
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import Discriminator, Tag, TypeAdapter

from foldwise.domain.core.schema import Schema
from foldwise.domain.resampling.plans.all_rows import AllRows
from foldwise.domain.resampling.plans.base import BasePlan, Positive
from foldwise.domain.resampling.plans.bootstrap import Bootstrap
from foldwise.domain.resampling.plans.holdout import Holdout
from foldwise.domain.resampling.plans.kfold import KFold
from foldwise.domain.resampling.plans.leave_one_out import LeaveOneOut
from foldwise.domain.resampling.plans.predefined import Predefined
from foldwise.domain.resampling.plans.time_series import TimeSeries

__all__ = [
    "JOB_PLANS",
    "PLANS",
    "PLAN_TYPES",
    "Holdout",
    "JobPlan",
    "KFold",
    "Plan",
    "Positive",
    "plan_columns",
    "union_of",
]

# The first is the default.
PLAN_TYPES: tuple[type[BasePlan], ...] = (
    KFold,
    Holdout,
    Bootstrap,
    LeaveOneOut,
    TimeSeries,
    Predefined,
)


def _method_name(plan_type: type[Schema]) -> str:
    return str(plan_type.model_fields["method"].default)


def _method_of(plan: Any) -> str:
    """Return the method that a plan names, or else the one that its fields imply."""
    if isinstance(plan, BasePlan):
        return plan.method
    fields = plan if isinstance(plan, dict) else {}
    if "method" in fields:
        return str(fields["method"])
    implied = (plan_type for plan_type in PLAN_TYPES if plan_type.implied_by & fields.keys())
    return _method_name(next(implied, PLAN_TYPES[0]))


def union_of(plan_types: Sequence[type[Schema]]) -> Any:
    """Build the type of a field that takes any of these plans, told apart by `method`."""
    *others, last = names = [_method_name(plan_type) for plan_type in plan_types]
    members = [Annotated[plan_type, Tag(name)] for plan_type, name in zip(plan_types, names, strict=True)]
    by_method = Discriminator(
        _method_of,
        custom_error_type="unknown_method",
        custom_error_message=f"method must be {', '.join(others)} or {last}",
    )
    return Annotated[reduce(or_, members), by_method]


if TYPE_CHECKING:
    Plan = BasePlan
    JobPlan = BasePlan
else:
    Plan = union_of(PLAN_TYPES)
    # A job may also score a frozen model, which has no folds to store or to nest.
    JobPlan = union_of((*PLAN_TYPES, AllRows))

PLANS: TypeAdapter[Plan] = TypeAdapter(Plan)
JOB_PLANS: TypeAdapter[JobPlan] = TypeAdapter(JobPlan)


def plan_columns(*plans: Plan | None) -> list[str]:
    """List the columns that these plans read, which are therefore not features by default."""
    return [name for plan in plans if plan is not None for name in plan.columns]
