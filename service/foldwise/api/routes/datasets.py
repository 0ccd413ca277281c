from typing import Annotated, Any

from fastapi import Path, Query, Request, Response
from fastapi.concurrency import run_in_threadpool

from foldwise.api.http.params import Cascade, Key, ServiceDep, WindowDep
from foldwise.api.http.responses import FastJSON, created
from foldwise.api.http.routing import light, new_router
from foldwise.api.http.uploads import FILE_PICKER, FILE_SCHEMA, read_file
from foldwise.ingest.options import UploadOptions
from foldwise.usecases import datasets
from foldwise.usecases.datasets import Dataset, ExportFormat, Row
from foldwise.usecases.paging import Page

router = new_router("/datasets", "datasets")

DatasetId = Annotated[str, Path(openapi_examples={"iris": {"value": "iris"}})]

_MEDIA_TYPES = {"csv": "text/csv", "parquet": "application/vnd.apache.parquet"}
_CELL = {"type": ["number", "string", "boolean", "null"]}
_UPLOAD: dict[str, Any] = {
    **FILE_PICKER,
    "text/csv": {
        "schema": {"type": "string"},
        "example": "outlook,wind,play\nsunny,3.5,no\novercast,12,yes\n",
    },
    "application/json": {
        "schema": {
            "type": "object",
            "properties": {
                "name": {"type": ["string", "null"], "maxLength": 1000},
                "rows": {
                    "type": "array",
                    "minItems": 1,
                    "items": {"type": "object", "additionalProperties": _CELL},
                },
            },
            "required": ["rows"],
            "additionalProperties": False,
        },
        "example": {"name": "weather", "rows": [{"wind": 3.5, "play": "no"}, {"wind": None, "play": "yes"}]},
    },
}


@router.post(
    "",
    status_code=201,
    summary="Upload a table",
    openapi_extra={"requestBody": {"required": True, "content": _UPLOAD}},
)
@light
async def create_dataset(
    request: Request,
    response: Response,
    service: ServiceDep,
    options: Annotated[UploadOptions, Query()],
    key: Key = None,
) -> Dataset:
    """CSV, TSV, xlsx, Parquet, JSON or JSON Lines, gzipped or not, as the form field `file` or as the body.

    Most files need no options. `read_as` and `warnings` say how yours was read, and an ambiguous file is
    refused with the option that settles it.
    """
    file = await read_file(request)
    dataset = await run_in_threadpool(datasets.upload, service, file.content, file.name, options, key)
    created(response, f"/datasets/{dataset.id}")
    return dataset


@router.get("", summary="List datasets")
@light
def list_datasets(service: ServiceDep, window: WindowDep) -> Page[Dataset]:
    """Newest first, so the built-in samples are last."""
    return datasets.page(service, window)


@router.get("/{id}", summary="Describe a dataset")
@light
def get_dataset(service: ServiceDep, id: DatasetId) -> Dataset:
    return datasets.get(service, id)


@router.delete("/{id}", status_code=204, summary="Delete a dataset")
@light
def delete_dataset(service: ServiceDep, id: str, cascade: Cascade = False) -> None:
    """A 409 names the splits, models and jobs that use it. The samples cannot be deleted."""
    datasets.delete(service, id, cascade)


@router.get("/{id}/rows", summary="Read rows", response_model=Page[Row])
@light
def list_dataset_rows(service: ServiceDep, id: DatasetId, window: WindowDep) -> Response:
    """In the order of the upload. A missing cell is null."""
    return FastJSON(dict(datasets.rows(service, id, window)))


@router.get(
    "/{id}/export",
    summary="Download the whole table",
    response_class=Response,
    responses={
        200: {"content": {media_type: {"schema": FILE_SCHEMA} for media_type in _MEDIA_TYPES.values()}}
    },
)
@light
def export_dataset(service: ServiceDep, id: DatasetId, format: ExportFormat = "csv") -> Response:
    """In CSV, text that a spreadsheet would run as a formula gets an apostrophe, which an upload removes."""
    content = datasets.export(service, id, format)
    disposition = f'attachment; filename="{id}.{format}"'
    return Response(content, media_type=_MEDIA_TYPES[format], headers={"Content-Disposition": disposition})
