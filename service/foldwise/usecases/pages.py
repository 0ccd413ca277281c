"""Gather what each page for people shows."""

from contextlib import suppress
from typing import Any, NamedTuple

from foldwise.domain.core.errors import NotFound
from foldwise.domain.core.workload import require_worker
from foldwise.domain.evaluation.request import SearchRequest
from foldwise.domain.evaluation.result import SearchResult
from foldwise.domain.trees.tree import Tree
from foldwise.ingest.options import ReadOptions
from foldwise.ingest.samples import SAMPLE_IDS
from foldwise.render.pages import fields
from foldwise.render.pages.fields import FormValues
from foldwise.render.pages.html import HtmlPage, render_page
from foldwise.render.pages.predictions import prediction_parts
from foldwise.storage.jobs import Job
from foldwise.usecases import datasets, jobs, resources
from foldwise.usecases.datasets import Dataset
from foldwise.usecases.models.prediction import PredictionCall
from foldwise.usecases.models.predictor import Predictor
from foldwise.usecases.models.records import load_tree
from foldwise.usecases.paging import Window
from foldwise.usecases.plots import load_finished
from foldwise.usecases.searches.report_insights import report_insights
from foldwise.usecases.service import Service

JOBS_PER_PAGE = 20
_RECENT_TABLES = 5
_PREVIEW_ROWS = 5


class Visitor(NamedTuple):
    """Who asks for a page, and from where. Every template gets these fields."""

    home: str
    """The relative link from this page to the home page."""
    is_signed_in: bool
    can_write: bool


def index_page(service: Service, visitor: Visitor, cursor: str | None) -> HtmlPage:
    listed = jobs.page(service, jobs.SEARCHES, Window(JOBS_PER_PAGE, cursor))
    newest = resources.page(service, "dataset", Window(_RECENT_TABLES)).items
    return render_page(
        "index",
        **visitor._asdict(),
        jobs=listed.items,
        next_cursor=listed.next_cursor,
        is_first_page=cursor is None,
        dataset_names={id: _dataset_name(service, id) for id in {job.dataset_id for job in listed.items}},
        tables=[table for table in newest if table.id not in SAMPLE_IDS],
        samples=SAMPLE_IDS,
        values=FormValues(),
        options=fields.UPLOAD_FIELDS,
        error=None,
    )


def upload_page(visitor: Visitor, values: FormValues, error: str | None = None) -> HtmlPage:
    return render_page(
        "upload", **visitor._asdict(), values=values, options=fields.UPLOAD_FIELDS, error=error
    )


def table_page(
    service: Service, visitor: Visitor, dataset: Dataset, values: FormValues, error: str | None = None
) -> HtmlPage:
    """Show how a table was read, with the form that starts a job on it."""
    names = [column.name for column in dataset.columns]
    if dataset.id in SAMPLE_IDS:
        values.setdefault("target", [str(names.index("target"))])
    return render_page(
        "table",
        **visitor._asdict(),
        dataset=dataset,
        first_rows=datasets.rows(service, dataset.id, Window(_PREVIEW_ROWS)).items,
        target=fields.target_field(names),
        options=fields.job_fields(names),
        values=values,
        error=error,
    )


def report_page(service: Service, visitor: Visitor, id: str, *, is_copy: bool) -> HtmlPage:
    """`is_copy` leaves out the links to the server, which would lead nowhere from a saved file."""
    job = jobs.get(service, jobs.SEARCHES, id)
    shared = _job_values(service, visitor, job)
    if job.status != "succeeded":
        return render_page("unfinished", follows_job=not job.ended, **shared)
    require_worker()
    # Importing matplotlib takes long, and only a finished report needs it.
    from foldwise.render.pages.report import report_parts

    finished = load_finished(service, job)
    tree = _tree_to_show(service, finished.result)
    slices, effects = report_insights(service, job, finished.result, finished.record)
    parts = report_parts(finished, tree, effects)
    return render_page("report", is_copy=is_copy, slices=slices, **shared, **parts)


def predict_page(
    service: Service,
    visitor: Visitor,
    id: str,
    predictor: Predictor,
    values: FormValues,
    error: str | None = None,
) -> HtmlPage:
    model = predictor.model
    return render_page(
        "predict",
        **_job_values(service, visitor, jobs.get(service, jobs.SEARCHES, id)),
        needed=[model.features[position].name for position in model.used_features],
        keep=fields.KEEP_FIELD,
        options=fields.READING_FIELDS,
        values=values,
        error=error,
    )


def predictions_page(
    service: Service,
    visitor: Visitor,
    id: str,
    predictor: Predictor,
    file: bytes,
    options: ReadOptions,
    keep: str | None,
) -> HtmlPage:
    call = PredictionCall(
        file,
        options,
        (keep,) if keep else (),
        explain=False,
        contributions=False,
        interval=None,
        wants_csv=False,
    )
    batches, _ = predictor.answer(service, call)
    parts = prediction_parts(predictor.model.target.name, (batch.as_json() for batch in batches))
    shared = _job_values(service, visitor, jobs.get(service, jobs.SEARCHES, id))
    return render_page("predictions", **shared, **parts)


def _tree_to_show(service: Service, result: SearchResult) -> Tree | None:
    """Load the winner if it is a tree, or else the best tree that `auto` stored, unless it was deleted."""
    for model_id in (result.tree_id, *(row.model_id for row in (result.leaderboard or [])[1:])):
        if model_id is not None:
            with suppress(NotFound):
                return load_tree(service, model_id)
    return None


def _job_values(service: Service, visitor: Visitor, job: Job) -> dict[str, Any]:
    request = {
        field: job.request[field]
        for field in SearchRequest.model_fields
        if job.request.get(field) not in (None, [], {})
    }
    dataset_name = _dataset_name(service, job.dataset_id)
    return visitor._asdict() | {"job": job, "request": request, "dataset_name": dataset_name}


def _dataset_name(service: Service, id: str | None) -> str | None:
    with suppress(NotFound):
        return id and (resources.get(service, "dataset", id).record["name"] or id)
    return id
