"""Routes that explain a result: where a model fails, and what drives it."""

from typing import Annotated

from fastapi import Query, Response

from foldwise.api.http.images import IMAGES, image_response
from foldwise.api.http.params import ServiceDep
from foldwise.api.http.routing import new_router
from foldwise.api.routes.plots import Format
from foldwise.domain.inspection.partial_dependence import Effect
from foldwise.usecases.models import drift, effects
from foldwise.usecases.models.drift import DriftQuery, DriftReport
from foldwise.usecases.models.effects import EffectQuery
from foldwise.usecases.searches import slices
from foldwise.usecases.searches.slices import SliceQuery, SliceReport

router = new_router("", "inspection")


@router.get("/cv-jobs/{id}/slices", summary="Score a job on slices of its rows")
def get_cv_job_slices(service: ServiceDep, id: str, query: Annotated[SliceQuery, Query()]) -> SliceReport:
    """With `by`, the out-of-fold predictions are scored for each value or quantile bin of that column.

    Each category is a slice; past 100, the rarest share one. Up to 12 different numbers or dates are a slice
    each, and more are cut at quantiles into 5 bins, or `bins`. Missing cells are one more slice.

    Without `by`, the answer is the weakest slices, worst first. They are found on one half of the rows and
    scored on the other, so a model that is equally good everywhere has none.
    """
    return slices.get_slices(service, id, query)


@router.get("/models/{id}/effects", summary="Get a feature's partial dependence")
def get_model_effects(service: ServiceDep, id: str, query: Annotated[EffectQuery, Query()]) -> Effect:
    """It shows how the model answers, not what would happen if the feature were changed in the world.

    `values` are the 50 commonest categories, or `points` quantiles from the 5th to the 95th percentile. The
    mean is over up to 2,000 of the training rows, with their weights, or over those of `dataset_id`.
    """
    return effects.get_effect(service, id, query)


@router.get(
    "/models/{id}/effects.{format}",
    summary="Draw a feature's partial dependence",
    response_class=Response,
    responses=IMAGES,
)
def plot_model_effects(
    service: ServiceDep, id: str, format: Format, query: Annotated[EffectQuery, Query()]
) -> Response:
    """A line for a number or a date, and a dot for each category."""
    return image_response(effects.draw_effect(service, id, query, format), format)


@router.get("/models/{id}/drift", summary="Test whether new rows have drifted")
def get_model_drift(service: ServiceDep, id: str, query: Annotated[DriftQuery, Query()]) -> DriftReport:
    """Each feature, and the predictions, are compared with the training rows. No labels are needed.

    `drifted` allows for the sizes of both samples and for the number of features.
    """
    return drift.get_drift(service, id, query)
