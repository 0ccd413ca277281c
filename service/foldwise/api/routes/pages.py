"""The two pages that have an address worth sharing: the home page and a job's report."""

from typing import Annotated

from fastapi import Query, Request
from fastapi.responses import HTMLResponse

from foldwise.api.http.params import ServiceDep
from foldwise.api.http.routing import light, new_router
from foldwise.api.pages.browser import home_link, page_response, wants_page
from foldwise.api.pages.sessions import session_of
from foldwise.usecases import pages
from foldwise.usecases.pages import Visitor

router = new_router("", "pages")


def visitor_of(request: Request) -> Visitor:
    session = session_of(request)
    can_write = session is None or session.can_write
    return Visitor(home_link(request.scope), is_signed_in=session is not None, can_write=can_write)


@router.get("/", summary="Start a job or find one, in a browser", response_class=HTMLResponse)
@light
def show_index(
    request: Request,
    service: ServiceDep,
    cursor: Annotated[str | None, Query(description="Where the list of jobs goes on.")] = None,
) -> HTMLResponse:
    """A form to upload a table, the samples, and the jobs with links to their reports."""
    return page_response(pages.index_page(service, visitor_of(request), cursor))


@router.get("/cv-jobs/{id}/report", summary="Read a job's report", response_class=HTMLResponse)
@light
def show_report(
    request: Request,
    service: ServiceDep,
    id: str,
    download: Annotated[bool, Query(description="Have a browser save the report as a file.")] = False,
) -> HTMLResponse:
    """One self-contained page: how good the model is, where it fails, what drives it and how to use it.

    A browser also gets links to the rest of the server, which a saved copy leaves out.
    While the job runs, the page shows its progress, and then becomes the report.
    """
    is_copy = download or not wants_page(request.scope)
    response = page_response(pages.report_page(service, visitor_of(request), id, is_copy=is_copy))
    response.headers["Vary"] = "Accept"
    if download:
        response.headers["Content-Disposition"] = f'attachment; filename="{id}.html"'
    return response
