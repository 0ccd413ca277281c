"""What is stored of a model, whether it was fitted on request, won a search or was imported."""

import json
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from pydantic import Field

from foldwise.domain.core.archive import from_archive, to_archive
from foldwise.domain.core.arrays import Rows
from foldwise.domain.core.schema import Finding, Label, Name, Schema, Text
from foldwise.domain.core.table import Table
from foldwise.domain.evaluation.result import Importance
from foldwise.domain.inspection.training_ranges import training_ranges
from foldwise.domain.learners.base import Learner
from foldwise.domain.learners.codec import encode_model
from foldwise.domain.learners.model import Model
from foldwise.domain.metrics.metric import Metric, defined
from foldwise.domain.metrics.scoring import score
from foldwise.domain.resampling.choice.single_fit import FitSpec
from foldwise.domain.resampling.fold import Fold
from foldwise.domain.tasks.inner_splits import RowDependence
from foldwise.domain.tasks.spec import TaskSpec
from foldwise.domain.tasks.task import Task
from foldwise.storage.models import MODEL, RANGES, ROWS, FittedModel


class ModelSetup(FitSpec):
    """The request with its defaults filled in. An imported model has no dataset."""

    name: Name | None = None
    dataset_id: Text | None = None  # type: ignore[assignment]
    algorithm: str | None = None
    params: dict[str, Any] | None = None
    split_id: str | None = None
    fold: int | None = None
    classes: list[Label] | None = None
    warnings: list[Finding] = Field(default_factory=list)


class FitSetup(ModelSetup):
    metric_names: list[str] = Field(default_factory=list)
    ordered: bool = False
    """With `gap`, what the plan of a split or a search adds to `order_by`."""
    gap: int = 0

    def dependence(self, table: Table) -> RowDependence:
        return replace(super().dependence(table), ordered=self.ordered, gap=self.gap)


class ModelScores(Schema):
    train: dict[str, float | None]
    """On the rows that the model learned from, so they are too optimistic."""
    test: dict[str, float | None] | None = None
    """On the test part of the fold or of the search, if there is one."""


class Intercept(Schema):
    label: Label | None
    """The class that a higher value favours: the positive one of two, or each of several in turn."""
    value: float


class Coefficient(Intercept):
    """What one unit of a number, one second of a date, or the presence of a category adds."""

    feature: str
    category: Label | None = None
    missing: bool = False
    """True for the term of a categorical feature's missing cells."""


class ModelResult(Schema):
    """Every field is null until the model is fitted. One that does not apply to its algorithm stays null."""

    feature_importances: list[Importance] | None = None
    """Shares that add up to 1, largest first: of the decrease in impurity for trees and their ensembles,
    and of the standard deviation of each feature's term for linear models."""
    metrics: ModelScores | None = None
    n_nodes: int | None = None
    n_leaves: int | None = None
    """The number of leaves, including those that no training row reached."""
    depth: int | None = None
    leaves_before_pruning: int | None = None
    ccp_alpha: float | None = None
    """The alpha that a tree was pruned at, whether given or chosen by inner cross-validation."""
    n_estimators: int | None = None
    """The trees of a forest; or the rounds of a `lightgbm` model, given or chosen by early stopping."""
    intercepts: list[Intercept] | None = None
    coefficients: list[Coefficient] | None = None
    """Of a linear model, in the columns' own units. Past 20,000 they are only in the export."""
    warnings: list[Finding] = Field(default_factory=list)


def setup_of(
    task: Task, algorithm: str, params: dict[str, Any], metrics: Sequence[Metric], **fields: Any
) -> dict[str, Any]:
    spec = {field: getattr(task.spec, field) for field in TaskSpec.model_fields}
    dependence = task.dependence
    setup = FitSetup(
        **spec | {"threshold": "auto" if task.spec.tunes_threshold else task.target.threshold},
        **fields,
        name=getattr(task.spec, "name", None),
        group_by=None if dependence.group_by is None else dependence.group_by.name,
        order_by=None if dependence.order_by is None else dependence.order_by.name,
        ordered=dependence.ordered,
        gap=dependence.gap,
        algorithm=algorithm,
        params=params,
        classes=list(task.target.classes) or None,
        warnings=list(task.findings),
        metric_names=[metric.name for metric in metrics],
    )
    return setup.model_dump(mode="json")


def ranked_importances(model: Model) -> list[Importance] | None:
    if (shares := model.importances()) is None:
        return None
    importances = [
        Importance(feature=feature.name, importance=share)
        for feature, share in zip(model.features, shares.tolist(), strict=True)
    ]
    return sorted(importances, key=lambda entry: -entry.importance)


def result_of(
    model: Model, scores: ModelScores | None = None, findings: Sequence[Finding] = ()
) -> dict[str, Any]:
    result = ModelResult(
        **model.summary(),
        feature_importances=ranked_importances(model),
        metrics=scores,
        warnings=list(findings),
    )
    return result.model_dump(mode="json")


def fitted_model(
    id: str,
    model: Model,
    learner: Learner[Any],
    params: Any,
    task: Task,
    fold: Fold,
    metrics: Sequence[Metric],
    threads: int,
) -> FittedModel:
    """The record of a model that was fitted on `fold.train`. `fold.test` may be empty."""
    parts = {"train": fold.train, "test": fold.test}
    scores = {name: _scores(model, task, rows, metrics, threads) for name, rows in parts.items() if len(rows)}
    findings = [
        metric.undefined(f" on the {name} rows")
        for name, values in scores.items()
        for metric in metrics
        if values[metric.name] is None
    ]
    result = result_of(model, ModelScores(**scores), findings + learner.findings(model, params))
    if task.spec.tunes_threshold:
        # The model's record shows the threshold that was chosen, in place of the request's "auto".
        result["threshold"] = model.target.threshold
    # Every new row is later than the training rows, which is no fault in an `order_by` that is not a feature.
    named = set(task.spec.features or ())
    ranges = training_ranges([column for column in task.features if column.name in named], fold.train)
    blobs = {MODEL: encode_model(model), ROWS: to_archive({}, parts), RANGES: json.dumps(ranges).encode()}
    setup = setup_of(task, learner.name, learner.describe(params), metrics)
    return FittedModel(id, model.kind, setup, result, blobs)


def read_rows(blob: bytes) -> Fold:
    _, arrays = from_archive(blob)
    return Fold(arrays["train"], arrays["test"])


def _scores(
    model: Model, task: Task, rows: Rows, metrics: Sequence[Metric], threads: int
) -> dict[str, float | None]:
    predictions = model.predict(Table(task.features, len(task.y)), rows, threads)
    values = score(metrics, model.target, task.y[rows], predictions, task.weights_at(rows))[:, 0]
    return {metric.name: defined(value) for metric, value in zip(metrics, values, strict=True)}
