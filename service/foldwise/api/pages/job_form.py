"""Translate between the form that starts a job and a request to /cv-jobs.

The form names a column by its position, because a browser rewrites the line breaks in a field's value.
"""

import json
from collections.abc import Mapping
from typing import Any

from foldwise.api.http.json_body import parse_json, validated
from foldwise.domain.core.errors import InvalidInput, quoted
from foldwise.domain.core.limits import Limits
from foldwise.domain.evaluation.request import Search, SearchRequest
from foldwise.domain.resampling.plans import PLAN_TYPES, plan_columns
from foldwise.render.pages.fields import NO_COLUMN, PLAN_METHODS, FormValues
from foldwise.usecases.datasets import Dataset

_PLAN_FIELDS = {plan.model_fields["method"].default: plan.model_fields.keys() for plan in PLAN_TYPES}
_TASK_FIELDS_IN_FORM = {"dataset_id", "target", "name", "features", "exclude", "task", "metrics"}
_PLAN_FIELDS_IN_FORM = ("method", "k", "repeats", "group_by", "order_by", "allow_missing")


def request_from_form(dataset: Dataset, values: FormValues, limits: Limits) -> SearchRequest:
    if "target" not in values:
        raise InvalidInput("Choose the column to predict.")
    request: dict[str, Any] = {
        "dataset_id": dataset.id,
        "target": _column_name(dataset, values.one("target")),
        "exclude": [_column_name(dataset, position) for position in values.get("exclude", [])],
    }
    request |= {name: values.one(name) for name in ("name", "task") if name in values}
    if "metric" in values:
        request["metrics"] = [values.one("metric")]
    more = _more_fields(values, limits)
    if "algorithm" not in more:
        request["algorithm"] = "auto"
        request["params"] = {"effort": values.one("effort") or "normal"}
    if plan := _plan(dataset, values):
        more_of_plan = more.pop("split", {})
        request["split"] = plan | more_of_plan if isinstance(more_of_plan, dict) else more_of_plan
    return validated(SearchRequest, request | more)


def form_from_request(dataset: Dataset, echo: Mapping[str, Any]) -> FormValues:
    """Fill in the form as an earlier job ran. What the form has no field for goes into "Other fields"."""
    positions = {column.name: str(position) for position, column in enumerate(dataset.columns)}
    earlier = Search.model_validate(echo)
    plan = earlier.split
    chosen: dict[str, Any] = {
        "target": positions[earlier.target],
        "task": earlier.task,
        "metric": earlier.metrics and earlier.metrics[0],
    }
    more = earlier.model_dump(mode="json", exclude=_TASK_FIELDS_IN_FORM | {"split"}, exclude_defaults=True)
    if earlier.is_auto:
        del more["algorithm"]
        chosen["effort"] = more.pop("params", {}).get("effort")
    else:
        more["algorithm"] = earlier.algorithm

    if plan is not None and earlier.split_id is None:
        plan_fields = plan.model_dump(mode="json")
        if plan.method in PLAN_METHODS:
            chosen |= {name: plan_fields.get(name) for name in _PLAN_FIELDS_IN_FORM}
            for name in {"group_by", "order_by"} & plan_fields.keys():
                chosen[name] = positions.get(plan_fields[name], NO_COLUMN)
            changed = plan.model_dump(mode="json", exclude_defaults=True)
            plan_fields = {name: changed[name] for name in ("test_size", "gap", "shuffle") if name in changed}
        if plan_fields:
            more["split"] = plan_fields

    values = FormValues({name: [str(value)] for name, value in chosen.items() if value})
    in_use = {earlier.target, earlier.weight, *plan_columns(plan), *(earlier.features or positions)}
    values["exclude"] = [position for name, position in positions.items() if name not in in_use]
    if more:
        values["more"] = [json.dumps(more, ensure_ascii=False)]
    return values


def _plan(dataset: Dataset, values: FormValues) -> dict[str, Any]:
    plan: dict[str, Any] = {
        name: _whole_number(values.one(name)) for name in ("k", "repeats") if name in values
    }
    for name in ("group_by", "order_by"):
        if name in values:
            position = values.one(name)
            plan[name] = None if position == NO_COLUMN else _column_name(dataset, position)
    if "allow_missing" in values:
        plan["allow_missing"] = True
    if "method" not in values:
        return plan
    # The form shows the fields of all plans at once, and says to which plans each applies.
    method = values.one("method")
    return {"method": method} | {name: plan[name] for name in plan if name in _PLAN_FIELDS.get(method, ())}


def _more_fields(values: FormValues, limits: Limits) -> dict[str, Any]:
    try:
        more = parse_json(values.one("more").encode() or b"{}", limits)
    except InvalidInput as error:
        raise InvalidInput(str(error).replace("The body", '"Other fields"', 1)) from error
    if not isinstance(more, dict):
        raise InvalidInput('"Other fields" must be a JSON object, such as {"seed": 1}.')
    return more


def _whole_number(text: str) -> int | str:
    """Other text is passed on, so that the request's own check explains what is wrong with it."""
    return int(text) if text.isdecimal() and len(text) < 19 else text


def _column_name(dataset: Dataset, position: str) -> str:
    index = _whole_number(position)
    if isinstance(index, str) or index >= len(dataset.columns):
        raise InvalidInput(f"The table has no column at position {quoted(position)}.")
    return dataset.columns[index].name
