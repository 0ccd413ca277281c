from typing import Annotated, Any, Literal

from fastapi import Body, Query, Request, Response

from foldwise.api.http.params import Cascade, DatasetFilter, Key, ServiceDep, StatusFilter, Wait, WindowDep
from foldwise.api.http.responses import FastJSON, JobResponse, accepted
from foldwise.api.http.routing import light, new_router
from foldwise.api.routes import prediction
from foldwise.domain.evaluation.request import RowPrediction, SearchRequest
from foldwise.domain.evaluation.result import CandidateResult
from foldwise.usecases import jobs, resources
from foldwise.usecases.models.predictor import load_winner
from foldwise.usecases.paging import Page
from foldwise.usecases.searches import cv_jobs, cv_results
from foldwise.usecases.searches.cv_jobs import CvJob

router = new_router("/cv-jobs", "cv-jobs")

TableFormat = Annotated[Literal["json", "csv"], Query(description="CSV is the whole list, not a page.")]
Keep = Annotated[list[str], Query(default_factory=list, description="Columns of the dataset to carry along.")]

_OR_CSV: dict[int | str, dict[str, Any]] = {200: {"content": {"text/csv": {"schema": {"type": "string"}}}}}
_EXAMPLES: dict[str, Any] = {
    "Search a grid": {
        "value": {
            "dataset_id": "iris",
            "target": "target",
            "grid": {"max_depth": [1, 2, 3, 5], "min_samples_leaf": [1, 5, 10]},
        }
    },
    "Compare algorithms, with nested cross-validation": {
        "value": {
            "dataset_id": "wine",
            "target": "target",
            "grid": [{"algorithm": ["id3", "c45", "cart"]}, {"algorithm": ["knn"], "n_neighbors": [3, 9]}],
            "split": {"method": "kfold", "k": 5},
            "nested": {"method": "kfold", "k": 5},
        }
    },
    "Regression, with a test part and a requirement": {
        "value": {
            "dataset_id": "diabetes_progression",
            "target": "target",
            "grid": {"max_depth": [2, 3, 4]},
            "test": {"test_size": 0.25},
            "require": [{"metric": "r2", "min": 0.1}],
        }
    },
}


@router.post(
    "",
    status_code=201,
    response_model=CvJob,
    summary="Evaluate a model, or search a grid",
    responses=accepted(CvJob),
)
@light
def create_cv_job(
    service: ServiceDep,
    body: Annotated[SearchRequest, Body(openapi_examples=_EXAMPLES)],
    wait: Wait = 0,
    key: Key = None,
) -> Response:
    """Only `dataset_id` and `target` are needed. The job runs in the background; `wait` waits for it.

    Quote `result.estimate`: unlike `result.best`, it is not flattered by the search.
    """
    return JobResponse(jobs.SEARCHES, cv_jobs.start_job(service, body, key), wait, cv_jobs.describe)


@router.get("", summary="List jobs")
@light
def list_cv_jobs(
    service: ServiceDep, window: WindowDep, dataset_id: DatasetFilter = None, status: StatusFilter = None
) -> Page[CvJob]:
    """Newest first."""
    return cv_jobs.list_jobs(service, window, dataset_id, status)


@router.get("/{id}", summary="Get a job's progress or result")
@light
async def get_cv_job(service: ServiceDep, id: str, wait: Wait = 0) -> CvJob:
    return cv_jobs.describe(await jobs.wait(service, jobs.SEARCHES, id, wait))


@router.post("/{id}/cancel", summary="Cancel a job")
@light
def cancel_cv_job(service: ServiceDep, id: str) -> CvJob:
    """Cancelling a job that has already ended changes nothing."""
    return cv_jobs.describe(jobs.cancel(service, jobs.SEARCHES, id))


@router.delete("/{id}", status_code=204, summary="Delete a job")
@light
def delete_cv_job(service: ServiceDep, id: str, cascade: Cascade = False) -> None:
    """A running job is cancelled first. The winning model stays."""
    resources.delete(service, "cv_job", id, cascade)


@router.get(
    "/{id}/candidates", summary="List the candidates", response_model=Page[CandidateResult], responses=_OR_CSV
)
@light
def list_cv_job_candidates(
    service: ServiceDep, id: str, window: WindowDep, format: TableFormat = "json"
) -> Response:
    """The winner, then the others from the best down. Those that failed are last."""
    if format == "csv":
        return Response(cv_results.export_candidates(service, id), media_type="text/csv")
    return FastJSON(dict(cv_results.list_candidates(service, id, window)))


@router.get(
    "/{id}/predictions",
    summary="List the out-of-fold predictions",
    response_model=Page[RowPrediction],
    responses=_OR_CSV,
)
@light
def list_cv_job_predictions(
    service: ServiceDep, id: str, window: WindowDep, keep: Keep, format: TableFormat = "json"
) -> Response:
    """The winner's, beside the true values, in the form that the algorithm `external` takes."""
    if format == "csv":
        return Response(cv_results.export_predictions(service, id, keep), media_type="text/csv")
    return FastJSON(dict(cv_results.list_predictions(service, id, window, keep)))


@router.post("/{id}/predict", summary="Predict with the winner", **prediction.ROUTE)
@light
async def predict_with_cv_job(
    service: ServiceDep, id: str, request: Request, query: prediction.PredictQueryDep
) -> Response:
    """The same as `POST /models/{id}/predict` with the job's `result.model_id`."""
    return await prediction.predict(await load_winner(service, id), request, query)
