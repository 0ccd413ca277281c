"""The forms of the pages. They call the API's use cases, and are no part of the API themselves.

A form that is refused is shown again with the reason, and with what was filled in.
"""

from fastapi import Request, Response
from fastapi.concurrency import run_in_threadpool

from foldwise.api.http.params import ServiceDep
from foldwise.api.http.problems import status_of
from foldwise.api.http.routing import light, new_router
from foldwise.api.pages.browser import page_response, redirect
from foldwise.api.pages.forms import picked_file, posted_form, read_options, text_values
from foldwise.api.pages.job_form import form_from_request, request_from_form
from foldwise.api.pages.sessions import FORMS_PREFIX
from foldwise.api.routes.pages import visitor_of
from foldwise.domain.core.errors import InvalidInput, LimitExceeded, quoted
from foldwise.ingest.options import ReadOptions, UploadOptions
from foldwise.render.pages.fields import FormValues
from foldwise.usecases import datasets, jobs, pages
from foldwise.usecases.models.predictor import load_winner
from foldwise.usecases.searches import cv_jobs

router = new_router(FORMS_PREFIX, "pages")
router.include_in_schema = False

_REFUSALS = (InvalidInput, LimitExceeded)


@router.get("/tables")
@light
def show_upload_form(request: Request) -> Response:
    return page_response(pages.upload_page(visitor_of(request), FormValues()))


@router.post("/tables")
@light
async def upload_from_form(request: Request, service: ServiceDep) -> Response:
    async with posted_form(request) as form:
        values = text_values(form)
        try:
            options = read_options(UploadOptions, values)
            file = await picked_file(form)
            dataset = await run_in_threadpool(
                datasets.upload, service, file.content, file.name, options, None
            )
        except _REFUSALS as error:
            return page_response(pages.upload_page(visitor_of(request), values, str(error)), status_of(error))
    return redirect(request.scope, f"ui/tables/{dataset.id}")


@router.get("/tables/{id}")
@light
def show_job_form(request: Request, service: ServiceDep, id: str, like: str | None = None) -> Response:
    """`like` is the id of an earlier job, whose settings fill in the form."""
    dataset = datasets.get(service, id)
    values = FormValues()
    if like is not None:
        earlier = jobs.get(service, jobs.SEARCHES, like)
        if earlier.dataset_id != id:
            raise InvalidInput(f"The job {quoted(like)} ran on another table.")
        values = form_from_request(dataset, earlier.request)
    return page_response(pages.table_page(service, visitor_of(request), dataset, values))


@router.post("/tables/{id}")
@light
async def start_job_from_form(request: Request, service: ServiceDep, id: str) -> Response:
    async with posted_form(request) as form:
        values = text_values(form)

    def start() -> Response:
        dataset = datasets.get(service, id)
        try:
            job_id = cv_jobs.start_job(service, request_from_form(dataset, values, service.settings), None)
        except _REFUSALS as error:
            page = pages.table_page(service, visitor_of(request), dataset, values, str(error))
            return page_response(page, status_of(error))
        return redirect(request.scope, f"cv-jobs/{job_id}/report")

    return await run_in_threadpool(start)


@router.post("/jobs/{id}/cancel")
@light
def cancel_job_from_form(request: Request, service: ServiceDep, id: str) -> Response:
    job = jobs.cancel(service, jobs.SEARCHES, id)
    return redirect(request.scope, f"cv-jobs/{job.id}/report")


@router.get("/jobs/{id}/predict")
@light
async def show_predict_form(request: Request, service: ServiceDep, id: str) -> Response:
    predictor = await load_winner(service, id)
    page = await run_in_threadpool(
        pages.predict_page, service, visitor_of(request), id, predictor, FormValues()
    )
    return page_response(page)


@router.post("/jobs/{id}/predict")
@light
async def predict_from_form(request: Request, service: ServiceDep, id: str) -> Response:
    predictor = await load_winner(service, id)
    visitor = visitor_of(request)
    async with posted_form(request) as form:
        values = text_values(form)
        try:
            options = read_options(ReadOptions, values)
            file = await picked_file(form)
            keep = values.one("keep").strip() or None
            page = await run_in_threadpool(
                pages.predictions_page, service, visitor, id, predictor, file.data, options, keep
            )
        except _REFUSALS as error:
            page = await run_in_threadpool(
                pages.predict_page, service, visitor, id, predictor, values, str(error)
            )
            return page_response(page, status_of(error))
    return page_response(page)
