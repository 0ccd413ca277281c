"""Say whether one model is really better than another."""

import json
import re
from collections import Counter

from foldwise.domain.core.errors import InvalidInput, quoted
from foldwise.domain.core.schema import Finding
from foldwise.domain.evaluation.estimates.comparison import compare_jobs, compare_unpaired_jobs
from foldwise.domain.evaluation.setup.metrics import default_metric_of_jobs
from foldwise.domain.metrics.compare.answer import Comparison
from foldwise.domain.metrics.compare.arrays import GATE_FIELDS, compare_models, compare_scores
from foldwise.domain.metrics.compare.gate import check_champion
from foldwise.domain.metrics.inputs.requests import CompareRequest, refuse_unused
from foldwise.jobs.kinds.cv_job import REQUEST
from foldwise.usecases import jobs
from foldwise.usecases.metrics import table_of
from foldwise.usecases.searches.cv_results import record_to_compare
from foldwise.usecases.service import Service


def compare(service: Service, request: CompareRequest) -> Comparison:
    settings = service.settings
    if request.ci is not None and request.ci.method is not None:
        raise InvalidInput("ci.method has no meaning in a comparison, whose intervals follow from test.")
    if request.bound is None and request.alternative is not None:
        if request.alternative != "two_sided":
            raise InvalidInput(
                f"alternative {quoted(request.alternative)} is only for a test against bound. Tests between "
                "models are two-sided: leave it out, and read which model is the winner."
            )
        request = request.model_copy(update={"alternative": None})
    if request.job_ids is not None:
        return _compare_jobs(service, request.job_ids, request)
    if request.scores is not None:
        return compare_scores(request.scores, request, table_of(service, request))
    if request.models is not None:
        return compare_models(request.models, request, table_of(service, request), settings, settings.threads)
    raise InvalidInput("Give what to compare: job_ids, or y_true and models, or scores.")


def _compare_jobs(service: Service, ids: list[str], request: CompareRequest) -> Comparison:
    used = {"job_ids", "metric", "beta", "positive_label", "test", "alpha", "ci", "paired"}
    refuse_unused(request, used | GATE_FIELDS, "for job_ids")
    if len(set(ids)) < len(ids):
        raise InvalidInput("job_ids lists a job twice.")
    records = {id: record_to_compare(service, id) for id in ids}
    requests = {id: jobs.succeeded(service, jobs.SEARCHES, id).request for id in ids}
    names = {id: asked.get("name") for id, asked in requests.items()}
    request = request.model_copy(update={"champion": _champion_id(request.champion, names)})
    first = requests[ids[0]]
    if "beta" not in request.model_fields_set:
        request = request.model_copy(update={"beta": first["beta"]})
    findings: list[Finding] = []
    metric = request.metric_name
    if metric is None and _names_metrics(service, ids[0]):
        metric = first["metrics"][0]
    if metric is None:
        metric, findings = default_metric_of_jobs(list(records.values()))
    settings = service.settings
    if request.paired:
        table = service.table(first["dataset_id"])
        comparison = compare_jobs(records, table, metric, request, findings, settings, settings.threads)
    else:
        tables = {id: service.table(asked["dataset_id"]) for id, asked in requests.items()}
        comparison = compare_unpaired_jobs(records, tables, metric, request, findings)
    return comparison.model_copy(update={"verdict": _with_job_names(comparison.verdict, names)})


def _champion_id(champion: str | None, names: dict[str, str | None]) -> str | None:
    if champion is None or champion in names:
        return champion
    check_champion(champion, [*filter(None, names.values()), *names])
    matches = [id for id, name in names.items() if name == champion]
    if len(matches) > 1:
        raise InvalidInput(
            f"{len(matches)} of the jobs are named {quoted(champion)}; give champion as an id."
        )
    return matches[0]


def _with_job_names(verdict: str, names: dict[str, str | None]) -> str:
    """Put each job's name in place of its id, unless it has none or shares it with another of the jobs."""
    uses = Counter(names.values())
    shown = {quoted(id): quoted(name if name and uses[name] == 1 else id) for id, name in names.items()}
    return re.sub("|".join(map(re.escape, shown)), lambda found: shown[found[0]], verdict)


def _names_metrics(service: Service, job_id: str) -> bool:
    """Say whether the user chose the job's metrics. Its echo cannot tell a choice from a default."""
    return bool(json.loads(service.blob(job_id, REQUEST)).get("metrics"))
