from typing import Annotated, Any

from fastapi import Body, Query, Request, Response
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
from foldwise.api.http.uploads import read_file
from foldwise.api.routes import prediction
from foldwise.api.routes.trees import EVALUATE_EXAMPLES, EXPORT_RESPONSES, exported, import_body
from foldwise.render.exports.document import TreeDocument
from foldwise.render.exports.model_document import ModelDocument
from foldwise.storage.models import ModelRow
from foldwise.usecases import jobs, resources
from foldwise.usecases.models import evaluation, exports, training
from foldwise.usecases.models.evaluation import EvaluateRequest, ImportanceQuery, Importances
from foldwise.usecases.models.exports import ModelFormat
from foldwise.usecases.models.predictor import load_predictor
from foldwise.usecases.models.records import StoredModel, describe_model
from foldwise.usecases.models.training import ModelRequest
from foldwise.usecases.paging import Page

router = new_router("/models", "models")

_IRIS = {"dataset_id": "iris", "target": "target"}
_EXAMPLES: dict[str, Any] = {
    "Logistic regression": {"value": _IRIS | {"algorithm": "logistic_regression", "name": "Iris species"}},
    "Random forest": {"value": _IRIS | {"algorithm": "random_forest", "params": {"n_estimators": 50}}},
}


@router.post(
    "", status_code=201, response_model=StoredModel, responses=accepted(StoredModel), summary="Fit a model"
)
@light
def fit_model(
    request: Annotated[ModelRequest, Body(openapi_examples=_EXAMPLES)],
    service: ServiceDep,
    key: Key = None,
    wait: Wait = 60,
) -> Response:
    """Any algorithm, on all rows or on one fold of a split. To learn how good it is, use /cv-jobs."""
    return JobResponse(jobs.MODELS, training.start_fit(service, request, key), wait, describe_model)


@router.post("/{id}/predict", summary="Predict with a model", **prediction.ROUTE)
@light
async def predict_with_model(id: str, request: Request, query: prediction.PredictQueryDep) -> Response:
    """Send rows or a dataset's id as JSON, or a file in any form that /datasets takes. A file gives CSV.

    An unseen category counts as missing. Every column that the model reads must be present.
    """
    return await prediction.predict(
        await load_predictor(service_of(request), jobs.MODELS, id), request, query
    )


@router.post(
    "/import",
    status_code=201,
    summary="Import a model",
    openapi_extra=import_body(ModelDocument, TreeDocument),
)
@light
async def import_model(
    request: Request, response: Response, service: ServiceDep, key: Key = None
) -> StoredModel:
    """Takes what `export?format=json` gives, as the body or as the form field `file`."""
    file = await read_file(request)

    # FastAPI would check a large document in the event loop, and other requests would wait.
    def store() -> ModelRow:
        content = parse_json(file.data, service.settings)
        if isinstance(content, dict) and content.get("format") == "foldwise-tree":
            return exports.import_model(service, validated(TreeDocument, content), key)
        return exports.import_model(service, validated(ModelDocument, content), key)

    row = await run_in_threadpool(store)
    created(response, f"/models/{row.id}")
    return describe_model(row)


@router.get("", summary="List models, newest first")
@light
def list_models(
    service: ServiceDep, window: WindowDep, dataset_id: DatasetFilter = None, status: StatusFilter = None
) -> Page[StoredModel]:
    """Trees are among them."""
    return jobs.page(service, jobs.MODELS, window, dataset_id, status).map(describe_model)


@router.get("/{id}", summary="Get a model")
@light
async def get_model(id: str, service: ServiceDep, wait: Wait = 0) -> StoredModel:
    return describe_model(await jobs.wait(service, jobs.MODELS, id, wait))


@router.delete("/{id}", status_code=204, summary="Delete a model")
@light
def delete_model(id: str, service: ServiceDep, cascade: Cascade = False) -> None:
    resources.delete(service, "model", id, cascade)


@router.post("/{id}/cancel", summary="Stop fitting a model")
@light
def cancel_model(id: str, service: ServiceDep) -> StoredModel:
    return describe_model(jobs.cancel(service, jobs.MODELS, id))


@router.get("/{id}/importances", summary="Get a model's permutation importances")
def get_model_importances(
    id: str, query: Annotated[ImportanceQuery, Query()], service: ServiceDep
) -> Importances:
    """Permutation importance is measured only on rows that the model did not learn from."""
    return evaluation.model_importances(service, jobs.MODELS, id, query)


@router.post("/{id}/evaluate", summary="Score a model on a dataset")
@light
def evaluate_model(
    id: str,
    request: Annotated[EvaluateRequest, Body(openapi_examples=EVALUATE_EXAMPLES)],
    service: ServiceDep,
) -> evaluation.Evaluation:
    """The answer is that of /metrics. On the rows that the model learned from, it is too optimistic."""
    return evaluation.evaluate_model(service, jobs.MODELS, id, request)


@router.get(
    "/{id}/export",
    response_model=ModelDocument | TreeDocument,
    responses=EXPORT_RESPONSES,
    summary="Export a model",
)
@light
def export_model(id: str, service: ServiceDep, format: ModelFormat = "json") -> Response:
    """`json` is the whole model with its preprocessing, never pickle.

    `lightgbm` is LightGBM's own text, with the order and codes of its columns. The rest are for trees.
    """
    return exported(exports.export_model(service, jobs.MODELS, id, format), format)
