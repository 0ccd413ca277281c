"""Train, import, describe and export a tree."""

from collections.abc import Callable
from typing import Literal, TypeAlias

from foldwise.domain.core.errors import InvalidInput
from foldwise.domain.core.target import Cost
from foldwise.domain.metrics.registry import resolve_metrics
from foldwise.domain.resampling.plans import plan_columns
from foldwise.domain.tasks.build import build_task
from foldwise.domain.trees.data.training import weigh_rows
from foldwise.domain.trees.fit import check_validation_rows
from foldwise.domain.trees.params import resolve_params
from foldwise.domain.trees.tree import Tree
from foldwise.jobs.kinds.tree_job import pick_fold
from foldwise.jobs.stored_split import load_split
from foldwise.jobs.tree_record import TREE_BLOB, TreeRequest, TreeResult, TreeSetup, result_of, setup_of
from foldwise.render.exports.document import TreeDocument, as_json
from foldwise.render.exports.dot import as_dot
from foldwise.render.exports.importing import read_document
from foldwise.render.exports.python import as_python
from foldwise.render.exports.sql import as_sql
from foldwise.render.exports.text import as_rules, as_text
from foldwise.storage.jobs import Job
from foldwise.usecases import jobs
from foldwise.usecases.service import Service

ExportFormat: TypeAlias = Literal["json", "text", "rules", "dot", "sql", "python"]

_EXPORTERS: dict[ExportFormat, Callable[[Tree], str]] = {
    "json": as_json,
    "text": as_text,
    "rules": as_rules,
    "dot": as_dot,
    "sql": as_sql,
    "python": as_python,
}


class StoredTree(TreeResult, TreeSetup, jobs.JobState):
    """The state of the job, the request with its defaults filled in, and the tree once it is trained."""


def train_tree(service: Service, request: TreeRequest, key: str | None) -> Job:
    table = service.table(request.dataset_id)
    plan, folds, number = None, None, request.fold
    if request.split_id is not None:
        plan, folds = load_split(service, request.split_id, request.dataset_id)
    elif number is not None:
        raise InvalidInput("fold needs a split_id to be a fold of.")
    task = build_task(table, request, service.settings, plan_columns(plan))
    params = resolve_params(request.algorithm, request.params, task.target)
    train = task.rows
    if folds is not None:
        train, number = pick_fold(folds, number, task).train, number or 0
    check_validation_rows(task, params, train)
    if task.weight is not None or params.class_weight is not None:
        # It refuses a training part that is left with no weight.
        weigh_rows(task, train, params)
    metrics = resolve_metrics(request.metrics, task.target)
    setup = setup_of(task, params, metrics, split_id=request.split_id, fold=number).model_dump(mode="json")
    return jobs.submit(service, "tree", setup, key, dataset_id=request.dataset_id, split_id=request.split_id)


def import_tree(service: Service, document: TreeDocument, key: str | None) -> Job:
    tree, target = read_document(document, service.settings), document.target
    costs = [
        Cost(true=true, predicted=predicted, cost=cost)
        for true, row in zip(target.classes, target.costs or (), strict=False)
        for predicted, cost in zip(target.classes, row, strict=True)
    ]
    setup = TreeSetup(
        target=target.name,
        features=[feature.name for feature in tree.features],
        task=target.task,
        classes=list(target.classes) or None,
        positive_label=target.positive_label,
        costs=costs or None,
        threshold=target.threshold,
    )
    records = setup.model_dump(mode="json"), result_of(tree).model_dump(mode="json")
    return jobs.add_finished_tree(service, *records, {TREE_BLOB: tree.to_bytes()}, key)


def describe(job: Job) -> StoredTree:
    setup = {field: job.request[field] for field in job.request.keys() & TreeSetup.model_fields.keys()}
    result = job.result or {"warnings": []}
    warnings = [*setup["warnings"], *result["warnings"]]
    return StoredTree.model_validate(jobs.state_of(job) | setup | result | {"warnings": warnings})


def load_tree(service: Service, id: str) -> Tree:
    return Tree.from_bytes(jobs.blob(service, "tree", id, TREE_BLOB))


def export_tree(service: Service, id: str, format: ExportFormat) -> str:
    return _EXPORTERS[format](load_tree(service, id))
