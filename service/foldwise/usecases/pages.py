"""The pages for people: a job's report, and the list of recent jobs."""

from contextlib import suppress

from foldwise.domain.core.errors import NotFound
from foldwise.domain.core.workload import require_worker
from foldwise.domain.evaluation.request import SearchRequest
from foldwise.render.pages.html import page
from foldwise.storage.jobs import Job
from foldwise.usecases import jobs, resources
from foldwise.usecases.models.records import load_tree
from foldwise.usecases.paging import Window
from foldwise.usecases.plots import load_finished
from foldwise.usecases.service import Service

_RECENT_JOBS = 30


def index_page(service: Service) -> str:
    recent = jobs.page(service, jobs.SEARCHES, Window(_RECENT_JOBS, None)).items
    names = {id: _dataset_name(service, id) for id in {job.dataset_id for job in recent}}
    return page("index", jobs=recent, dataset_names=names, refresh=not all(job.ended for job in recent))


def report_page(service: Service, id: str) -> str:
    job = jobs.get(service, jobs.SEARCHES, id)
    request = {
        field: job.request[field]
        for field in SearchRequest.model_fields
        if job.request.get(field) not in (None, [], {})
    }
    shared = {"job": job, "request": request, "dataset_name": _dataset_name(service, job.dataset_id)}
    if job.status != "succeeded":
        return page("unfinished", refresh=not job.ended, **shared)
    require_worker()
    return _finished_report(service, job, shared)


def _finished_report(service: Service, job: Job, shared: dict[str, object]) -> str:
    from foldwise.render.pages.report import report_parts

    finished = load_finished(service, job)
    tree = None if finished.result.tree_id is None else load_tree(service, finished.result.tree_id)
    # `auto` stores its best single tree too, which a user may since have deleted.
    for row in (finished.result.leaderboard or [])[1:]:
        if row.model_id is not None:
            with suppress(NotFound):
                tree = load_tree(service, row.model_id)
    return page("report", **shared, **report_parts(finished, tree))


def _dataset_name(service: Service, id: str | None) -> str | None:
    with suppress(NotFound):
        return id and (resources.get(service, "dataset", id).record["name"] or id)
    return id
