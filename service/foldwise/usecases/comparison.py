"""Say whether one model is really better than another."""

from foldwise.domain.errors import InvalidInput
from foldwise.domain.metrics.compare.answer import Comparison
from foldwise.domain.metrics.compare.arrays import compare_models, compare_scores
from foldwise.domain.metrics.requests import CompareRequest
from foldwise.usecases.metrics import table_of
from foldwise.usecases.service import Service


def compare(service: Service, request: CompareRequest) -> Comparison:
    settings = service.settings
    if request.scores is not None:
        return compare_scores(request.scores, request, table_of(service, request))
    if request.models is not None:
        return compare_models(request.models, request, table_of(service, request), settings, settings.threads)
    raise InvalidInput("Give what to compare: job_ids, or y_true and models, or scores.")
