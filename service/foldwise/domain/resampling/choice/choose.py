"""Fill in the grouping and the time order that a request's plans leave out, and say what was chosen."""

from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from typing import NamedTuple, TypeVar

from foldwise.domain.core.errors import FoldwiseError, quoted
from foldwise.domain.core.schema import Finding
from foldwise.domain.core.table import Column, Table
from foldwise.domain.resampling.choice.subjects import Subject, find_subject, grouped_by_subject
from foldwise.domain.resampling.choice.time_columns import find_only_date, find_time_order
from foldwise.domain.resampling.plans import Holdout, Plan, plan_columns
from foldwise.domain.resampling.plans.kfold import DEFAULT_K
from foldwise.domain.resampling.plans.time_series import TimeSeries

Settled = TypeVar("Settled")

# These are tried in turn where the table cannot serve a chosen plan with its default k.
_FEWER_FOLDS = (5, 3, 2)


class Plans(NamedTuple):
    split: Plan
    test: Holdout | None = None
    nested: Plan | None = None

    @property
    def given(self) -> list[Plan]:
        return [plan for plan in self if plan is not None]


class Choice(NamedTuple):
    plans: Plans
    findings: tuple[Finding, ...] = ()
    is_as_requested: bool = False


def settle_plans(
    plans: Plans,
    table: Table,
    in_use: Collection[str],
    features: Collection[str],
    settle: Callable[[Choice], Settled],
) -> Settled:
    """Return what `settle` makes of the best choice that it does not refuse.

    A choice is never the cause of a refusal: if all else fails, the plans run as they were requested.
    `in_use` names the target and the weight, and `features` the features that the request lists.
    """
    choice = _by_subject(plans, table, {*in_use, *features}) or _by_time(plans, table, in_use)
    if choice is None:
        return settle(Choice(plans, is_as_requested=True))
    refusals = []
    for attempt in _with_fewer_folds(choice.plans):
        try:
            return settle(choice._replace(plans=attempt))
        except FoldwiseError as refusal:
            refusals.append(refusal)
    # This comes first, so that a request with a fault of its own is refused for that fault.
    as_requested = settle(
        Choice(plans, (_not_applied(choice.plans.split, refusals[0]),), is_as_requested=True)
    )
    for lowered in _with_lower_k(choice, table, refusals[0]):
        with suppress(FoldwiseError):
            return settle(lowered)
    return as_requested


def _by_subject(plans: Plans, table: Table, unavailable: Collection[str]) -> Choice | None:
    if not plans.split.leaves_open("group_by"):
        return None
    effect = "the rows of each stay on one side of every fold, and it is not a feature"
    outer = [plan for plan in plans.given[1:] if "group_by" in plan.model_fields_set]
    if outer:
        # What `test` or `nested` says of the subjects holds for `split` too.
        name = outer[0].group_column
        if name is None or name in unavailable or name not in table.by_name:
            return None
        subject = Subject.of(table.column(name))
    elif plans.nested is not None and plans.nested.ordered:
        return None
    elif (found := find_subject(table, {*unavailable, *plan_columns(*plans)})) is not None:
        subject = found
    else:
        return None
    rows_per_group = table.n_rows / subject.n_groups
    grouped = (plan and plan.with_chosen_groups(subject.column, rows_per_group) for plan in plans)
    return Choice(Plans(*grouped), (grouped_by_subject(subject, effect),))  # type: ignore[arg-type]


def _by_time(plans: Plans, table: Table, in_use: Collection[str]) -> Choice | None:
    split, _, nested = plans
    if split.ordered:
        if not split.leaves_open("order_by") or (nested and "order_by" in nested.model_fields_set):
            return None
        column = find_time_order(table, in_use) or find_only_date(table, in_use)
        undo = 'To keep the order of the rows, give "order_by": null.'
    elif split.leaves_method_open and not any(plan.asks_for_shuffling for plan in plans.given[1:]):
        named = nested.time_column if nested else None
        column = table.by_name.get(named) if named else find_time_order(table, in_use)
        undo = 'To shuffle the rows, give "method": "kfold".'
    else:
        return None
    if column is None:
        return None
    message = f"The folds follow {quoted(column.name)}: each is tested on rows later than its training rows."
    ordered = plans._replace(split=_in_order(split, column), nested=nested and _in_order(nested, column))
    return Choice(ordered, (Finding(code="ordered_by_time", message=f"{message} {undo}"),))


def _in_order(plan: Plan, column: Column) -> Plan:
    if not plan.ordered:
        if not plan.leaves_method_open:
            return plan
        plan = TimeSeries(**plan.model_dump(include={"k"}, exclude_none=True))
    return plan.with_chosen_order(column)


def _with_fewer_folds(plans: Plans) -> Iterator[Plans]:
    yield plans
    open_k = [field for field, plan in plans._asdict().items() if plan and plan.leaves_open("k")]
    for k in _FEWER_FOLDS if open_k else ():
        yield plans._replace(**{field: getattr(plans, field).model_copy(update={"k": k}) for field in open_k})


def _with_lower_k(choice: Choice, table: Table, refusal: FoldwiseError) -> Iterator[Choice]:
    """Lower a `k` that the request gave, since fewer folds cost less than folds that leak."""
    given = {
        field: k
        for field, plan in choice.plans._asdict().items()
        if plan and "k" in plan.model_fields_set and (k := plan.k)
    }
    group_by = choice.plans.split.group_column
    limits = {DEFAULT_K, *_FEWER_FOLDS}
    if group_by is not None:
        limits.add(Subject.of(table.column(group_by)).n_groups)
    for limit in sorted(limits, reverse=True):
        lowered = {
            field: getattr(choice.plans, field).model_copy(update={"k": limit})
            for field, k in given.items()
            if k > limit
        }
        if lowered:
            message = f"k was lowered to {limit:,}, which is what the chosen plan allows: {refusal}"
            findings = (*choice.findings, Finding(code="k_lowered", message=message))
            yield Choice(choice.plans._replace(**lowered), findings)


def _not_applied(chosen: Plan, refusal: FoldwiseError) -> Finding:
    if chosen.group_column is not None:
        code = "subject_not_grouped"
        ignored = f"that {quoted(chosen.group_column)} seems to name repeated subjects"
    else:
        code = "time_order_not_kept"
        ignored = f"the time order of {quoted(chosen.time_column)}"
    message = f"The scores may be too good, because the folds ignore {ignored}. Using it failed: {refusal}"
    return Finding(code=code, message=message)
