"""The routes of /splits."""

from datetime import datetime
from typing import TYPE_CHECKING, Annotated, Any

from fastapi import Body, Path, Response
from fastapi.responses import StreamingResponse

from foldwise.api.http.params import Cascade, DatasetFilter, Key, ServiceDep, WindowDep
from foldwise.api.http.responses import FastJSON, created
from foldwise.api.http.routing import light, new_router
from foldwise.domain.core.schema import Schema, joined_schema
from foldwise.domain.resampling.plans import PLAN_TYPES, union_of
from foldwise.domain.resampling.summary import SplitSummary
from foldwise.usecases import resources, splits
from foldwise.usecases.paging import Page
from foldwise.usecases.splits import SplitSource

router = new_router("/splits", "splits")


class _Stored(SplitSummary, SplitSource):
    id: str
    created_at: datetime


def _any_plan_with(fields: type[Schema], suffix: str) -> Any:
    """A split's request and answer have the plan's fields beside their own."""
    widened = (joined_schema(plan.__name__ + suffix, (plan, fields), plan.__doc__) for plan in PLAN_TYPES)
    return union_of(tuple(widened))


if TYPE_CHECKING:
    SplitRequest = SplitSource
    Split = _Stored
else:
    SplitRequest = _any_plan_with(SplitSource, "Request")
    Split = _any_plan_with(_Stored, "Split")


class SplitPage(Page[Split]):
    pass


class FoldRows(Schema):
    """Row numbers of the uploaded table. A bootstrap sample repeats them."""

    train: list[int]
    test: list[int]


_EXAMPLES: dict[str, Any] = {
    "Stratified 5-fold": {"value": {"dataset_id": "iris", "target": "target", "k": 5}},
    "Hold-out": {"value": {"dataset_id": "wine", "target": "target", "method": "holdout", "test_size": 0.3}},
    "Bootstrap": {"value": {"dataset_id": "diabetes_progression", "method": "bootstrap", "repeats": 20}},
}


@router.post("", status_code=201, response_model=Split, summary="Divide a dataset into folds")
@light
def create_split(
    request: Annotated[SplitRequest, Body(openapi_examples=_EXAMPLES)], service: ServiceDep, key: Key = None
) -> Response:
    """The folds are stored and never change, so that several models can be scored on the same ones."""
    split = splits.create_split(service, request, key)
    response = FastJSON(split)
    created(response, f"/splits/{split['id']}")
    return response


@router.get("", response_model=SplitPage, summary="List splits, newest first")
@light
def list_splits(service: ServiceDep, window: WindowDep, dataset_id: DatasetFilter = None) -> Response:
    return FastJSON(resources.page(service, "split", window, dataset_id).map(splits.describe))


@router.get("/{id}", response_model=Split, summary="Get a split")
@light
def get_split(id: str, service: ServiceDep) -> Response:
    return FastJSON(splits.describe(resources.get(service, "split", id)))


@router.delete("/{id}", status_code=204, summary="Delete a split")
@light
def delete_split(id: str, service: ServiceDep, cascade: Cascade = False) -> None:
    resources.delete(service, "split", id, cascade)


@router.get("/{id}/folds/{fold}", response_model=FoldRows, summary="Get the rows of one fold")
@light
def get_fold(
    id: str, fold: Annotated[int, Path(openapi_examples={"first": {"value": 0}})], service: ServiceDep
) -> Response:
    """Folds count from 0."""
    return FastJSON(splits.get_fold(service, id, fold)._asdict())


@router.get(
    "/{id}/export",
    response_class=StreamingResponse,
    responses={200: {"content": {"text/csv": {"schema": {"type": "string"}}}}},
    summary="Export every fold as CSV",
)
def export_split(id: str, service: ServiceDep) -> Response:
    """The columns are `fold`, `row` and `part`, which is `train` or `test`."""
    return StreamingResponse(splits.export_folds(service, id), media_type="text/csv")
