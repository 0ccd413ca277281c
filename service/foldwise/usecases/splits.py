"""Make a split, and read its folds."""

from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

import numpy as np

from foldwise.domain.core.arrays import Rows
from foldwise.domain.core.classes import read_classes
from foldwise.domain.core.errors import InvalidInput, NotFound, quoted
from foldwise.domain.core.schema import Finding, Schema, TaskType, Text
from foldwise.domain.core.table import Column, Table
from foldwise.domain.resampling.choice.choose import Choice, Plans, settle_plans
from foldwise.domain.resampling.fold import Fold, Folds, check_listing
from foldwise.domain.resampling.plans import PLANS, Plan
from foldwise.domain.resampling.split_data import SplitData
from foldwise.domain.resampling.summary import summarise
from foldwise.domain.tasks.task import infer_task, task_findings
from foldwise.render.csv import write_csv
from foldwise.storage.resources import Stored
from foldwise.usecases import resources
from foldwise.usecases.service import Service


class SplitSource(Schema):
    dataset_id: Text
    target: Text | None = None
    """The column to stratify by. Rows where it is missing are in no fold."""
    task: TaskType | None = None
    """Whether `target` holds classes or numbers. Default: inferred as for a job."""


def create_split(service: Service, request: SplitSource, key: str | None) -> dict[str, Any]:
    """Make and store the folds. The route's request class adds a plan's fields to those of `SplitSource`."""
    source_fields = set(SplitSource.model_fields)
    plan: Plan = PLANS.validate_python(request.model_dump(exclude=source_fields, exclude_unset=True))
    table = service.table(request.dataset_id)
    target, task, rows, findings = _read_target(table, request)
    classes, codes = None, np.zeros(table.n_rows, dtype=np.int32)
    if target is not None and task == "classification":
        classes, codes[rows] = read_classes(target, rows, service.settings)
    data = SplitData(table, rows, target, task)

    def divide(choice: Choice) -> tuple[Plan, Folds, tuple[Finding, ...]]:
        resolved = choice.plans.split.resolve(data, 0, service.settings, only_stored=True)
        return resolved, resolved.make_folds(data), choice.findings

    plan, folds, chosen = settle_plans(Plans(plan), table, [target.name] if target else [], (), divide)
    summary = summarise(folds, classes, codes, [*findings, *chosen])
    record = request.model_dump(include=source_fields) | {
        "task": task,
        "plan": plan.model_dump(mode="json"),
        **summary.model_dump(mode="json"),
    }
    return describe(resources.add_split(service, request.dataset_id, record, folds.to_bytes(), key))


def _read_target(
    table: Table, source: SplitSource
) -> tuple[Column | None, TaskType | None, Rows, list[Finding]]:
    if source.target is None:
        if source.task is not None:
            raise InvalidInput("task describes the target, and no target is given.")
        return None, None, np.arange(table.n_rows, dtype=np.int32), []
    target = table.column(source.target)
    name = quoted(target.name)
    task = source.task or infer_task(target)
    if task == "regression" and target.type == "categorical":
        raise InvalidInput(f"Regression needs a numeric target, and {name} is categorical.")
    rows = np.flatnonzero(~target.missing).astype(np.int32)
    findings = task_findings(target, source.task)
    if target.n_missing:
        message = f"Rows in no fold because they have no {name}: {target.n_missing:,}."
        findings.append(Finding(code="missing_target", message=message))
    return target, task, rows, findings


def describe(stored: Stored) -> dict[str, Any]:
    fields = dict(stored.record)
    plan = fields.pop("plan")
    return {"id": stored.id, "created_at": datetime.fromtimestamp(stored.created_at, UTC), **plan, **fields}


def get_fold(service: Service, id: str, number: int) -> Fold:
    folds = Folds.from_bytes(resources.split_blob(service, id))
    if not 0 <= number < len(folds):
        raise NotFound(f"The split {quoted(id)} has no fold {number}; they run from 0 to {len(folds) - 1}.")
    return folds[number]


def export_folds(service: Service, id: str) -> Iterator[bytes]:
    """Stream the CSV one fold at a time, since the folds together can be far larger than the table."""
    folds = Folds.from_bytes(resources.split_blob(service, id))
    check_listing(len(folds), sum(map(len, folds[0])), service.settings)
    return (_fold_csv(number, fold) for number, fold in enumerate(folds))


def _fold_csv(number: int, fold: Fold) -> bytes:
    rows = np.concatenate(fold)
    part = Column(
        "part", "categorical", np.repeat([0.0, 1.0], [len(fold.train), len(fold.test)]), Fold._fields
    )
    csv = write_csv({"fold": np.full(len(rows), number), "row": rows, "part": part})
    return csv.partition(b"\n")[2] if number else csv
