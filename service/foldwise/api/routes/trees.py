from typing import Annotated, Any

from fastapi import Body, Path, Query, Request, Response
from fastapi.concurrency import run_in_threadpool

from foldwise.api.http.json_body import parse_json, validated
from foldwise.api.http.params import (
    Cascade,
    DatasetFilter,
    Key,
    ServiceDep,
    StatusFilter,
    Wait,
    WindowDep,
    service_of,
)
from foldwise.api.http.responses import JobResponse, accepted, created
from foldwise.api.http.routing import light, new_router
from foldwise.api.http.uploads import FILE_PICKER, read_file
from foldwise.api.routes import prediction
from foldwise.render.exports.document import TreeDocument
from foldwise.render.exports.tree_model import TreeFormat
from foldwise.storage.models import ModelRow
from foldwise.usecases import jobs, resources
from foldwise.usecases.models import evaluation, exports, training, tree_reading
from foldwise.usecases.models.evaluation import EvaluateRequest, ImportanceQuery, Importances
from foldwise.usecases.models.exports import ModelFormat
from foldwise.usecases.models.predictor import load_predictor
from foldwise.usecases.models.records import StoredTree, describe_tree
from foldwise.usecases.models.training import TreeRequest
from foldwise.usecases.models.tree_reading import CompetingSplit, PruningPath, TreeNode
from foldwise.usecases.paging import Page

router = new_router("/trees", "trees")

_IRIS = {"dataset_id": "iris", "target": "target"}
_TRAINING_EXAMPLES: dict[str, Any] = {
    "CART": {"value": _IRIS | {"params": {"max_depth": 3}}},
    "C4.5": {"value": _IRIS | {"algorithm": "c45"}},
    "Pruned regression": {
        "value": {"dataset_id": "diabetes_progression", "target": "target", "params": {"ccp_alpha": "cv_1se"}}
    },
}
_STUMP = {
    "format": "foldwise-tree",
    "version": 1,
    "criterion": "gini",
    "target": {"name": "play", "task": "classification", "classes": ["no", "yes"], "positive_label": "yes"},
    "features": [{"name": "humidity", "type": "numeric"}],
    "nodes": [
        {"value": [0.5, 0.5], "n_samples": 4, "weight": 4, "impurity": 0.5, "children": [1, 2], "missing": 0}
        | {"rules": [{"feature": "humidity", "threshold": 75}]},
        {"value": [0, 1], "n_samples": 2, "weight": 2, "impurity": 0},
        {"value": [1, 0], "n_samples": 2, "weight": 2, "impurity": 0},
    ],
}
EVALUATE_EXAMPLES: dict[str, Any] = {"iris": {"value": {"dataset_id": "iris"}}}
EXPORT_RESPONSES: dict[int | str, dict[str, Any]] = {
    200: {"content": {"text/plain": {"schema": {"type": "string"}}}}
}


def import_body(*documents: type) -> dict[str, Any]:
    """The OpenAPI description of an import's body, which the route reads by itself."""
    schema = {"anyOf": [{"$ref": f"#/components/schemas/{document.__name__}"} for document in documents]}
    content = {"application/json": {"schema": schema, "example": _STUMP}, **FILE_PICKER}
    return {"requestBody": {"required": True, "content": content}}


def exported(text: str, format: ModelFormat) -> Response:
    return Response(text, media_type="application/json" if format in ("json", "lightgbm") else "text/plain")


@router.post(
    "", status_code=201, response_model=StoredTree, responses=accepted(StoredTree), summary="Train a tree"
)
@light
def train_tree(
    request: Annotated[TreeRequest, Body(openapi_examples=_TRAINING_EXAMPLES)],
    service: ServiceDep,
    key: Key = None,
    wait: Wait = 60,
) -> Response:
    """ID3, C4.5 or CART, on all rows or on one fold of a split. To learn how good it is, use /cv-jobs."""
    return JobResponse(jobs.TREES, training.start_fit(service, request, key), wait, describe_tree)


@router.post("/{id}/predict", summary="Predict with a tree", **prediction.ROUTE)
@light
async def predict_with_tree(id: str, request: Request, query: prediction.PredictQueryDep) -> Response:
    """Send rows or a dataset's id as JSON, or a file in any form that /datasets takes. A file gives CSV.

    An unseen category counts as missing. Every column that the tree tests must be present.
    """
    return await prediction.predict(await load_predictor(service_of(request), jobs.TREES, id), request, query)


@router.post("/import", status_code=201, summary="Import a tree", openapi_extra=import_body(TreeDocument))
@light
async def import_tree(
    request: Request, response: Response, service: ServiceDep, key: Key = None
) -> StoredTree:
    """Takes what `export?format=json` gives, as the body or as the form field `file`."""
    file = await read_file(request)

    # FastAPI would check a large document in the event loop, and other requests would wait.
    def store() -> ModelRow:
        return exports.import_model(
            service, validated(TreeDocument, parse_json(file.data, service.settings)), key
        )

    row = await run_in_threadpool(store)
    created(response, f"/trees/{row.id}")
    return describe_tree(row)


@router.get("", summary="List trees, newest first")
@light
def list_trees(
    service: ServiceDep, window: WindowDep, dataset_id: DatasetFilter = None, status: StatusFilter = None
) -> Page[StoredTree]:
    return jobs.page(service, jobs.TREES, window, dataset_id, status).map(describe_tree)


@router.get("/{id}", summary="Get a tree")
@light
async def get_tree(id: str, service: ServiceDep, wait: Wait = 0) -> StoredTree:
    return describe_tree(await jobs.wait(service, jobs.TREES, id, wait))


@router.delete("/{id}", status_code=204, summary="Delete a tree")
@light
def delete_tree(id: str, service: ServiceDep, cascade: Cascade = False) -> None:
    resources.delete(service, "tree", id, cascade)


@router.post("/{id}/cancel", summary="Stop training a tree")
@light
def cancel_tree(id: str, service: ServiceDep) -> StoredTree:
    return describe_tree(jobs.cancel(service, jobs.TREES, id))


@router.get("/{id}/nodes", summary="List a tree's nodes")
@light
def list_nodes(id: str, service: ServiceDep, window: WindowDep) -> Page[TreeNode]:
    """The root comes first, then level by level."""
    return tree_reading.list_nodes(service, id, window)


@router.get("/{id}/nodes/{node}/splits", summary="List the splits that competed at a node")
def list_competing_splits(
    id: str,
    node: Annotated[int, Path(openapi_examples={"root": {"value": 0}})],
    service: ServiceDep,
    window: WindowDep,
) -> Page[CompetingSplit]:
    """The best split of each feature on the node's training rows, best first."""
    return tree_reading.list_competing_splits(service, id, node, window)


@router.get("/{id}/pruning-path", summary="Get a tree's cost-complexity pruning path")
@light
def get_pruning_path(id: str, service: ServiceDep) -> PruningPath:
    return tree_reading.pruning_path_of(service, id)


@router.get("/{id}/importances", summary="Get permutation importance beside impurity importance")
def get_importances(id: str, query: Annotated[ImportanceQuery, Query()], service: ServiceDep) -> Importances:
    """Permutation importance is measured only on rows that the tree did not learn from."""
    return evaluation.model_importances(service, jobs.TREES, id, query)


@router.post("/{id}/evaluate", summary="Score a tree on a dataset")
@light
def evaluate_tree(
    id: str,
    request: Annotated[EvaluateRequest, Body(openapi_examples=EVALUATE_EXAMPLES)],
    service: ServiceDep,
) -> evaluation.Evaluation:
    """The answer is that of /metrics. On the rows that the tree learned from, it is too optimistic."""
    return evaluation.evaluate_model(service, jobs.TREES, id, request)


@router.get(
    "/{id}/export",
    response_model=TreeDocument,
    responses=EXPORT_RESPONSES,
    summary="Export a tree",
)
@light
def export_tree(id: str, service: ServiceDep, format: TreeFormat = "json") -> Response:
    """`json`, `sql` and `python` predict as the service does; `text`, `rules` and `dot` are for reading."""
    return exported(exports.export_model(service, jobs.TREES, id, format), format)
