"""Say whether one model is really better than another."""

import json

from foldwise.domain.core.errors import InvalidInput, quoted
from foldwise.domain.core.schema import Finding
from foldwise.domain.evaluation.estimates.comparison import compare_jobs
from foldwise.domain.evaluation.search.metrics import default_metric_of_jobs
from foldwise.domain.metrics.compare.answer import Comparison
from foldwise.domain.metrics.compare.arrays import compare_models, compare_scores
from foldwise.domain.metrics.inputs.requests import CompareRequest, refuse_unused
from foldwise.jobs.kinds.cv_job import REQUEST
from foldwise.usecases import jobs
from foldwise.usecases.cv_results import record_to_compare
from foldwise.usecases.metrics import table_of
from foldwise.usecases.service import Service


def compare(service: Service, request: CompareRequest) -> Comparison:
    settings = service.settings
    if request.job_ids is not None:
        return _compare_jobs(service, request.job_ids, request)
    if request.scores is not None:
        return compare_scores(request.scores, request, table_of(service, request))
    if request.models is not None:
        return compare_models(request.models, request, table_of(service, request), settings, settings.threads)
    raise InvalidInput("Give what to compare: job_ids, or y_true and models, or scores.")


def _compare_jobs(service: Service, ids: list[str], request: CompareRequest) -> Comparison:
    refuse_unused(
        request, {"job_ids", "metric", "beta", "positive_label", "test", "alpha", "ci"}, "for job_ids"
    )
    if len(set(ids)) < len(ids):
        raise InvalidInput("job_ids lists a job twice.")
    stored = {id: record_to_compare(service, id) for id in ids}
    first = jobs.succeeded(service, jobs.SEARCHES, ids[0]).request
    if "beta" not in request.model_fields_set:
        request = request.model_copy(update={"beta": first["beta"]})
    findings = [
        Finding(
            code="selected_on_these_folds",
            message=f"The job {quoted(id)} picked its winner on these same folds, which flatters it; "
            "for a fair test, give it a nested plan with the other jobs' folds.",
        )
        for id, (_, n_candidates) in stored.items()
        if n_candidates > 1
    ]
    records = {id: record for id, (record, _) in stored.items()}
    metric = request.metric_name
    if metric is None and _names_metrics(service, ids[0]):
        metric = first["metrics"][0]
    if metric is None:
        metric, metric_findings = default_metric_of_jobs(list(records.values()))
        findings += metric_findings
    settings = service.settings
    return compare_jobs(
        records, service.table(first["dataset_id"]), metric, request, findings, settings, settings.threads
    )


def _names_metrics(service: Service, job_id: str) -> bool:
    """Say whether the user chose the job's metrics. Its echo cannot tell a choice from a default."""
    return bool(json.loads(service.blob(job_id, REQUEST)).get("metrics"))
