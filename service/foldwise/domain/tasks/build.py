"""Build a task from a request and its table, and refuse a request that cannot be learned."""

from collections.abc import Collection

import numpy as np

from foldwise.domain.core.arrays import Floats, Rows
from foldwise.domain.core.classes import read_classes
from foldwise.domain.core.errors import InvalidInput, quoted
from foldwise.domain.core.limits import Limits
from foldwise.domain.core.schema import Finding
from foldwise.domain.core.table import Column, Table
from foldwise.domain.core.target import Target, classification_target
from foldwise.domain.core.weights import check_magnitude, checked_weights
from foldwise.domain.tasks.features import choose_features
from foldwise.domain.tasks.inner_splits import INDEPENDENT, RowDependence
from foldwise.domain.tasks.preprocess import fixed_fill, with_category
from foldwise.domain.tasks.spec import Preprocess, TaskSpec
from foldwise.domain.tasks.task import Task, infer_task, task_findings
from foldwise.domain.tasks.transformation import plan_transformation, settle_orders


def build_task(
    table: Table,
    spec: TaskSpec,
    limits: Limits,
    reserved: Collection[str] = (),
    needs_features: bool = True,
    dependence: RowDependence = INDEPENDENT,
) -> Task:
    """Fill in the request's defaults. `reserved` names the columns that a resampling plan uses."""
    if spec.threshold_metric is not None and not spec.tunes_threshold:
        raise InvalidInput('threshold_metric is for "threshold": "auto".')
    column = table.column(spec.target)
    features, findings = choose_features(table, spec, reserved)
    if needs_features and not features:
        reason = findings[0].message if findings else "Every column but the target is excluded or in use."
        raise InvalidInput(f"There are no features to learn from. {reason}")
    features = _with_fills(table, features, spec)
    rows = _usable_rows(column, features, spec.preprocess, findings)
    findings += task_findings(column, spec.task)
    if (spec.task or infer_task(column)) == "classification":
        target, y = _class_target(column, rows, spec, limits)
    else:
        target = _numeric_target(column, rows, spec)
        y = column.values
    preprocess = spec.preprocess.model_copy(update={"order": settle_orders(table, features, spec)})
    defaults = {
        "preprocess": preprocess,
        "features": [feature.name for feature in features] or None,
        "task": target.task,
        "positive_label": None if target.positive is None else target.classes[target.positive],
    }
    weight = None if spec.weight is None else checked_weights(table.column(spec.weight), rows)
    time_column = _time_column(dependence, features, spec)
    transformation = plan_transformation(features, time_column, preprocess, target, y, rows)
    if time_column is not None and transformation is not None and transformation.reads(time_column):
        features.append(time_column)
    spec = spec.model_copy(update=defaults)
    return Task(spec, tuple(features), target, y, weight, rows, tuple(findings), dependence, transformation)


def _time_column(dependence: RowDependence, features: list[Column], spec: TaskSpec) -> Column | None:
    """Give `order_by`, if it is neither a feature nor kept from the model."""
    column = dependence.order_by
    taken = {spec.target, *spec.exclude, *(feature.name for feature in features)}
    return None if column is None or column.name in taken else column


def _with_fills(table: Table, features: list[Column], spec: TaskSpec) -> list[Column]:
    """Check the fixed fill values, and add each to the categories of its column."""
    fill = spec.preprocess.fill
    impute = spec.preprocess.impute
    for name in (*fill, *(impute.keys() - {"*"} if isinstance(impute, dict) else ())):
        if table.column(name).name in (spec.target, spec.weight):
            raise InvalidInput(f"preprocess fills features only, and {quoted(name)} is not one.")
    features = [
        with_category(column, fill[column.name])
        if column.name in fill and column.type == "categorical"
        else column
        for column in features
    ]
    for column in features:
        if column.name in fill:
            fixed_fill(column, fill[column.name])
    return features


def _usable_rows(
    target: Column, features: list[Column], preprocess: Preprocess, findings: list[Finding]
) -> Rows:
    usable = ~target.missing
    if not usable.any():
        raise InvalidInput(f"The target {quoted(target.name)} is missing in every row.")
    if target.n_missing:
        message = f"Rows left out because they have no {quoted(target.name)}: {target.n_missing:,}."
        findings.append(Finding(code="missing_target", message=message))
    for column in features:
        if column.name not in preprocess.fill and preprocess.imputation(column.name) == "drop_rows":
            usable &= ~column.missing
    rows = np.flatnonzero(usable).astype(np.int32)
    if not len(rows):
        raise InvalidInput("Every row has a missing cell, so drop_rows leaves none; impute them instead.")
    if n_dropped := len(usable) - target.n_missing - len(rows):
        message = f"Rows dropped because they have a missing cell: {n_dropped:,}."
        findings.append(Finding(code="rows_dropped", message=message))
    return rows


def _numeric_target(column: Column, rows: Rows, spec: TaskSpec) -> Target:
    if column.type != "numeric":
        raise InvalidInput(f"Regression needs a numeric target, and {quoted(column.name)} is {column.type}.")
    for field in ("costs", "threshold", "positive_label"):
        if getattr(spec, field) is not None:
            raise InvalidInput(f"{field} is for classification, and the task is regression.")
    if spec.calibrate:
        raise InvalidInput("calibrate is for classification, and the task is regression.")
    check_magnitude(column.values[rows], quoted(column.name))
    return Target(column.name, "regression")


def _class_target(column: Column, rows: Rows, spec: TaskSpec, limits: Limits) -> tuple[Target, Floats]:
    classes, codes = read_classes(column, rows, limits)
    if len(classes) == 1:
        raise InvalidInput(f"The target {quoted(column.name)} has only one class, {quoted(classes[0])}.")
    if spec.tunes_threshold and len(classes) > 2:
        raise InvalidInput(f"threshold is for two classes, not {len(classes)}.")
    if spec.costs is not None and spec.fixed_threshold is not None:
        raise InvalidInput("Give costs or threshold, not both: each decides the predicted class.")
    target = classification_target(
        column.name,
        classes,
        codes,
        positive_label=spec.positive_label,
        costs=spec.costs,
        threshold=spec.fixed_threshold,
    )
    y = np.full(len(column.values), np.nan)
    y[rows] = codes
    return target, y
