"""What a report computes beyond its job's result: where the model fails, and what drives it."""

from contextlib import suppress

from foldwise.domain.core.errors import InvalidInput, NotFound
from foldwise.domain.evaluation.estimates.out_of_fold import OutOfFold
from foldwise.domain.evaluation.result import SearchResult
from foldwise.domain.inspection.partial_dependence import Effect
from foldwise.storage.jobs import Job
from foldwise.usecases import jobs
from foldwise.usecases.models.effects import EffectQuery, model_effect
from foldwise.usecases.models.records import load_model
from foldwise.usecases.searches.slices import SliceQuery, SliceReport, job_slices
from foldwise.usecases.service import Service

# These are few enough that a large ensemble does not hold up the report.
_EFFECT_ROWS = 300


def report_insights(
    service: Service, job: Job, result: SearchResult, record: OutOfFold
) -> tuple[SliceReport, list[Effect]]:
    """Return the weakest slices, and the effect of the most important feature if the job names one."""
    slices = job_slices(service, job, record, SliceQuery(metrics=[result.estimate.metric]))
    ranked = result.permutation_importances or result.feature_importances
    effects = []
    if result.model_id is not None and ranked and (ranked[0].importance or 0) > 0:
        query = EffectQuery(feature=ranked[0].feature)
        # The feature may be missing in all the sampled rows, or the model may have been deleted.
        with suppress(InvalidInput, NotFound):
            row = jobs.succeeded(service, jobs.MODELS, result.model_id)
            effects.append(model_effect(service, row, load_model(service, row), query, _EFFECT_ROWS))
    return slices, effects
