from fastapi.responses import HTMLResponse

from foldwise.api.http.params import ServiceDep
from foldwise.api.http.routing import light, new_router
from foldwise.render.pages.html import POLICY
from foldwise.usecases import pages

router = new_router("", "pages")

_HEADERS = {"Content-Security-Policy": f"{POLICY}; frame-ancestors 'none'"}


@router.get("/", summary="List recent jobs on a page", response_class=HTMLResponse)
@light
def show_index(service: ServiceDep) -> HTMLResponse:
    """With links to their reports and to /docs."""
    return HTMLResponse(pages.index_page(service), headers=_HEADERS)


@router.get("/cv-jobs/{id}/report", summary="Read a job's report", response_class=HTMLResponse)
@light
def show_report(service: ServiceDep, id: str) -> HTMLResponse:
    """One self-contained page: the estimate, warnings, plots, best candidates, tree, rules and request.

    While the job runs, the page shows a progress bar and reloads itself.
    """
    return HTMLResponse(pages.report_page(service, id), headers=_HEADERS)
