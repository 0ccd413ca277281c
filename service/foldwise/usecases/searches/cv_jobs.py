"""Start and describe a cross-validation job."""

from foldwise.domain.evaluation.request import Search, SearchRequest
from foldwise.domain.evaluation.result import SearchResult
from foldwise.domain.evaluation.setup.duration import check_search_duration
from foldwise.domain.evaluation.setup.settle import settle_search
from foldwise.jobs.kinds.cv_job import request_blobs, stored_split
from foldwise.storage.jobs import Job
from foldwise.storage.resources import Status
from foldwise.usecases import jobs
from foldwise.usecases.paging import Page, Window
from foldwise.usecases.service import Service


class CvJob(Search, jobs.JobState):
    """The state of the job, the request with its defaults filled in, and the result once there is one."""

    result: SearchResult | None


def start_job(service: Service, request: SearchRequest, key: str | None) -> str:
    table = service.table(request.dataset_id)
    settled = settle_search(table, request, stored_split(service, request), service.settings)
    likely_seconds = check_search_duration(settled.study, service.settings.job_cores)
    return jobs.submit_search(
        service,
        settled.study.request.model_dump(mode="json", exclude={"predictions"}),
        key,
        dataset_id=request.dataset_id,
        split_id=request.split_id,
        blobs=request_blobs(settled),
        likely_seconds=likely_seconds,
    )


def describe(job: Job) -> CvJob:
    return CvJob.model_validate(jobs.state_of(job) | job.request | {"result": job.result})


def get_job(service: Service, id: str) -> CvJob:
    return describe(jobs.get(service, jobs.SEARCHES, id))


def list_jobs(
    service: Service, window: Window, dataset_id: str | None = None, status: Status | None = None
) -> Page[CvJob]:
    return jobs.page(service, jobs.SEARCHES, window, dataset_id, status).map(describe)
