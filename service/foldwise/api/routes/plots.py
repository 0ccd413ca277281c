from typing import Annotated, Any, TypeAlias

from fastapi import Path, Query, Response

from foldwise.api.http.images import IMAGES, image_response
from foldwise.api.http.params import ServiceDep
from foldwise.api.http.routing import new_router
from foldwise.render.plots import ImageFormat, JobPlot
from foldwise.usecases import plots

router = new_router("", "plots")

Format: TypeAlias = Annotated[ImageFormat, Path(openapi_examples={"svg": {"value": "svg"}})]
PlotName: TypeAlias = Annotated[JobPlot, Path(openapi_examples={"grid": {"value": "grid"}})]
Depth: TypeAlias = Annotated[
    int | None,
    Query(ge=0, description="Fold what is deeper. Default: as many levels as fit in 24 boxes."),
]

_IMAGE: dict[str, Any] = {"response_class": Response, "responses": IMAGES}


@router.get("/trees/{id}/plot.{format}", summary="Draw a tree", **_IMAGE)
def plot_tree(service: ServiceDep, id: str, format: Format, max_depth: Depth = None) -> Response:
    """Each box has its split, prediction, rows and impurity.

    The picture shows as many whole levels as fit in 24 boxes, or as `max_depth` asks, up to 300 boxes and 20
    levels. Dashed boxes fold the rest. A split with over 16 branches shows its 15 largest.
    """
    return image_response(plots.draw_tree(service, id, max_depth, format), format)


@router.get("/trees/{id}/importance.{format}", summary="Draw a tree's importances", **_IMAGE)
def plot_tree_importance(service: ServiceDep, id: str, format: Format) -> Response:
    """Each column's share of the decrease in impurity."""
    return image_response(plots.draw_importance(service, id, format), format)


@router.get("/trees/{id}/pruning-path.{format}", summary="Draw a tree's pruning path", **_IMAGE)
def plot_pruning_path(service: ServiceDep, id: str, format: Format) -> Response:
    """The leaves that are left, and their impurity, as `ccp_alpha` rises."""
    return image_response(plots.draw_pruning_path(service, id, format), format)


@router.get("/cv-jobs/{id}/plots/{name}.{format}", summary="Draw a job's results", **_IMAGE)
def plot_cv_job(service: ServiceDep, id: str, name: PlotName, format: Format) -> Response:
    """Curves, `confusion` and `residuals` pool the winner's out-of-fold predictions.

    A plot that does not apply to the job, such as `roc` for regression, is a 422 that says why.

    Large results are shortened:

    - `grid` shows the first 6 parameters, and `importance` the first 15 features.
    - `roc` and `pr` draw at most 1,000 points a curve. Past 4 classes, the 3 hardest are named.
    - Past 24 classes, those with the fewest errors share a row and a column of `confusion`.
    - Past 5,000 points, `residuals` draws a sample and the 200 largest.
    """
    return image_response(plots.draw_job(service, id, name, format), format)
